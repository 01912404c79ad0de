"""`ray up cluster.yaml` on three hosts with sshd, then a submitted sweep, then `ray down`.

It installs matesweep three times, so pytest runs it only when it is named. The hosts have no way out, and
take their packages from a folder:

    pip wheel --constraint constraints.txt --wheel-dir WHEELS .
    MATESWEEP_TEST_WHEELS=WHEELS pytest tests/runner/trial_ray_up.py
"""

import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from hosts import ended, network, require, until
from matesweep.runner import api
from support import TINY, assert_same_tables, published

ROOT = Path(__file__).parents[2]
USER = pwd.getpwuid(os.getuid())
SWEEP = *TINY, "matchers.count=12", "subsets=5", "search.block=20"


@pytest.fixture
def scratch():
    """Its name is short enough for the sockets of Ray and ssh."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


def move_in(host, home, scratch):
    """Give a host its own home and Ray folder. ssh finds the home in /etc/passwd, and not in HOME."""
    user = f"{USER.pw_name}:x:{USER.pw_uid}:{USER.pw_gid}::{scratch}/home:/bin/bash"
    (home / "passwd").write_text(f"{user}\nsshd:x:100:65534::/:/bin/false\n")
    host.run("mount", "--bind", home, scratch / "home")
    host.run("mount", "--bind", home / "passwd", "/etc/passwd")
    host.own(scratch / "ray")


def serve_ssh(host, scratch, wheels):
    """The host lets in the trial's key alone."""
    home = scratch / host.name
    (home / ".config/pip").mkdir(parents=True)
    (home / ".config/pip/pip.conf").write_text(f"[global]\nno-index = true\nfind-links = {wheels}\n")
    (home / ".bash_profile").write_text(f"PATH={sys.base_prefix}/bin:/usr/bin:/bin\n")
    (home / ".bashrc").touch()
    move_in(host, home, scratch)
    host.own("/run")
    host.run("mkdir", "/run/sshd")
    options = {
        "HostKey": scratch / "host_key",
        "AuthorizedKeysFile": scratch / "key.pub",
        "AuthenticationMethods": "publickey",
        "StrictModes": "no",
        "UsePAM": "yes",
        "SetEnv": f"RAY_TMPDIR={scratch}/ray "
        + " ".join(f"{key}={value}" for key, value in os.environ.items() if key.startswith("OPENBLAS_")),
    }
    host.run(shutil.which("sshd"), "-f", "/dev/null", *(f"-o{key}={value}" for key, value in options.items()))


def test_ray_up(scratch):
    require("sshd", "ssh", "rsync")
    wheels, project, home = (
        Path(os.environ["MATESWEEP_TEST_WHEELS"]).resolve(),
        scratch / "project",
        scratch / "laptop",
    )
    for folder in project / "dist", home / ".ssh", scratch / "home":
        folder.mkdir(parents=True)
    for key in "key", "host_key":
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", scratch / key], check=True)
    shutil.copy(scratch / "key", home / ".ssh/matesweep")
    shutil.copy(next(wheels.glob("matesweep-*.whl")), project / "dist")
    shutil.copy(ROOT / "constraints.txt", project)
    filled = (ROOT / "cluster.yaml").read_text().replace("USER", USER.pw_name)
    for number, blank in enumerate(["HEAD_ADDRESS", "WORKER_ADDRESS_1", "WORKER_ADDRESS_2"], start=1):
        filled = filled.replace(blank, f"10.99.0.{number}")
    (project / "cluster.yaml").write_text(filled)

    environment = {"HOME": f"{scratch}/home", "RAY_TMPDIR": f"{scratch}/ray", "RAY_USAGE_STATS_ENABLED": "0"}
    with network("head", "one", "two", "laptop", environment=environment) as hosts:
        laptop = hosts.pop("laptop")
        move_in(laptop, home, scratch)
        for host in hosts.values():
            serve_ssh(host, scratch, wheels)
        print(ended(laptop.start("ray", "up", "--yes", "cluster.yaml", cwd=project), seconds=900).stdout)

        def running_ray():
            return [name for name, host in hosts.items() if "raylet" in host.run("ps", "-eo", "comm").stdout]

        until(lambda: len(running_ray()) == 3, seconds=900)
        laptop.start("ray", "dashboard", "cluster.yaml", cwd=project, stdin=subprocess.PIPE)
        until(lambda: ":8265" in laptop.run("ss", "-ltn").stdout)
        out = scratch / "shared/out"
        print(
            ended(
                laptop.start(
                    "matesweep", "submit", "--address", "http://localhost:8265", *SWEEP, f"out={out}"
                )
            ).stderr
        )
        assert sorted(api.status(out)[0].journal.nodes) == ["10.99.0.1", "10.99.0.2", "10.99.0.3"]
        assert_same_tables(published(out), api.run(*SWEEP, f"out={scratch / 'local'}", quiet=True).tables)

        laptop.run("ray", "down", "--yes", "cluster.yaml", cwd=project)
        until(lambda: not running_ray(), seconds=120)
