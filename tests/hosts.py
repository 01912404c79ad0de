"""Hosts for tests: namespaces on a private switch, with no default route and so no way out.

Each has its own processes, name and mounts. They end when the process that made them does.
"""

import os
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent
_UNSHARE = "unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"
_SPACES = {"net": "net", "mount": "mnt", "uts": "uts", "pid": "pid_for_children"}
_INHERITED = "PYTHONPATH", "LANG", "TMPDIR", "OPENBLAS_", "NPY_"
"""The last two choose numerical kernels, and so the last bit of a standard error."""


def until(condition, seconds=180):
    """The condition's first true value. The limit is only there so that a failure ends."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


def require(*programs):
    """Skip unless this process may make namespaces, and these programs are there."""
    for program in "unshare", "nsenter", "ip", *programs:
        if not shutil.which(program):
            pytest.skip(f"needs {program}")
    if subprocess.run([*_UNSHARE, "ip", "link", "add", "type", "veth"], capture_output=True).returncode:
        pytest.skip("needs to make network namespaces, which takes root")


class Host:
    def __init__(self, name, address=None, environment=None):
        self.name, self.address = name, address
        kept = {key: value for key, value in os.environ.items() if key.startswith(_INHERITED)}
        self.environment = {"PATH": f"{BIN}:{os.environ['PATH']}", **kept, **(environment or {})}
        # The shell is the namespace's first process: it reaps orphans, and ends when its input closes.
        script = f"hostname {name} && ip link set lo up && echo up && cat; exit"
        self._holder = subprocess.Popen(
            [*_UNSHARE, "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self._holder.stdout.readline() == b"up\n"
        self.pid = self._holder.pid

    def start(self, *command, cwd="/", environment=None, **options):
        spaces = [f"--{kind}=/proc/{self.pid}/ns/{file}" for kind, file in _SPACES.items()]
        return subprocess.Popen(
            ["nsenter", *spaces, "env", "--default-signal", f"--chdir={cwd}", *map(str, command)],
            env=self.environment | (environment or {}),
            text=True,
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
        )

    def run(self, *command, status=0, **options):
        return ended(self.start(*command, **options), status)

    def own(self, folder):
        """Give this host an empty folder of its own at that path."""
        self.run("sh", "-c", "mkdir -p {0} && mount -t tmpfs tmpfs {0}".format(shlex.quote(str(folder))))

    def kill(self):
        """SIGKILL for every process of the host at once."""
        self._holder.kill()
        self._holder.communicate()


def ended(process, status=0, seconds=300):
    out, err = process.communicate(timeout=seconds)
    assert process.returncode == status, f"{process.args}\n{out}\n{err}"
    return subprocess.CompletedProcess(process.args, status, out, err)


@contextmanager
def network(*names, environment=None):
    """Hosts by name, at 10.99.0.1 and up."""
    require()
    with ExitStack() as stack:
        switch = Host("switch")
        stack.callback(switch.kill)
        switch.run("sh", "-c", "ip link add name switch type bridge && ip link set switch up")
        hosts = {}
        for number, name in enumerate(names, start=1):
            host = hosts[name] = Host(name, f"10.99.0.{number}", environment)
            stack.callback(host.kill)
            cable = f"name port{number} master switch up type veth peer name eth0 netns {host.pid}"
            subprocess.run(
                ["nsenter", f"--net=/proc/{switch.pid}/ns/net", "ip", "link", "add", *cable.split()],
                check=True,
            )
            host.run("sh", "-c", f"ip address add {host.address}/24 dev eth0 && ip link set eth0 up")
            assert "default" not in host.run("ip", "route").stdout
        yield hosts
