"""`executor=ray` with no address: a Ray of the run's own."""

import ipaddress
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from hosts import network, require, until
from lab import Lab
from matesweep.runner import api
from support import TINY, assert_same_tables, matesweep, published, refusal


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "lab_model", raising=False)
    return Lab(tmp_path / "shared", tmp_path / "home")


def test_it_listens_on_loopback_only_and_contacts_nothing(lab, tmp_path):
    """On a host with a LAN address, from a folder with its own tasks.py and conf/, and by gallery block."""
    require("strace")
    trace = "strace", "--seccomp-bpf", "-f", "-qq", "-e", "trace=bind,connect,sendto,sendmsg,sendmmsg"
    run = "matesweep", "run", *TINY, "executor=ray", "search.block=50", f"out={tmp_path / 'ray'}"
    environment = {"HOME": str(lab.home), "RAY_ADDRESS": "10.99.0.1:6379"}
    before = set(lab.home.iterdir())
    with network("laptop", environment=environment) as hosts:
        laptop = hosts["laptop"]
        laptop.run(*trace, "-s", "0", "-o", tmp_path / "trace", *run, cwd=lab.home)
        until(lambda: "ray" not in laptop.run("sh", "-c", "cat /proc/[0-9]*/comm; true").stdout)
    calls = re.findall(r'(\w+)\(.*?(?:inet_addr\(|AF_INET6, )"(.*?)"', (tmp_path / "trace").read_text())
    assert {"bind", "connect"} <= {call for call, _ in calls}
    addresses = {(call, ipaddress.ip_address(text.removeprefix("::ffff:"))) for call, text in calls}
    assert [each for each in addresses if not each[1].is_loopback] == []
    assert not {file.name for file in set(lab.home.iterdir()) - before} & {".ray", "runs"}

    assert len(list((tmp_path / "ray/matches").iterdir())) == 3 * 2 * 5
    assert_same_tables(published(tmp_path / "ray"), dict(api.run(*TINY, f"out={tmp_path / 'local'}").tables))


@pytest.mark.parametrize(
    "study",
    [
        "study=pose dataset.path={0}/cmu/faces",
        "dataset=manifest dataset.path={0}/lfw/manifest.csv matchers=embeddings "
        "matchers.path={0}/lfw/embeddings galleries.policy=recent trials=1 galleries.identities=[]",
    ],
    ids=["pose", "lfw"],
)
def test_real_faces_give_the_same_tables(study, data, tmp_path):
    overrides = *(each.format(data) for each in study.split()), "report.figures=false"
    environment = dict(os.environ)
    on_ray = api.run(*overrides, "executor=ray", f"out={tmp_path / 'ray'}", quiet=True)
    assert not [key for key in os.environ if key.startswith("RAY_AUTH") and key not in environment]
    assert_same_tables(on_ray.tables, api.run(*overrides, f"out={tmp_path / 'local'}", quiet=True).tables)


def test_a_killed_worker_is_replaced_and_each_worker_loads_a_model_once(lab, tmp_path):
    def kill_one():
        try:
            _, pid = until(lab.held)[0]
            os.kill(int(pid), signal.SIGKILL)
            until(lambda: len(lab.held()) == 3)
        finally:
            lab.release()

    lab.hold()
    with ThreadPoolExecutor() as pool:
        killing = pool.submit(kill_one)
        outcome = matesweep(
            "run", *lab.sweep(), "executor=ray", "executor.cores=2", f"out={tmp_path / 'ray'}"
        )
    killing.result()
    assert outcome.status == 0, outcome.err
    assert re.search(r"Retrying the embed task of matcher a, .*: its worker died", outcome.err)
    loads = lab.loads()
    assert len(loads) == len(set(loads))
    assert {threads for *_, threads in loads} == {"1"}
    local = api.run(*lab.sweep(), f"out={tmp_path / 'local'}", quiet=True)
    assert_same_tables(published(tmp_path / "ray"), local.tables)


def test_a_task_that_keeps_crashing_is_named(lab, tmp_path):
    (lab.desk / "crash").touch()
    settings = "executor=ray", "executor.cores=1", "executor.retries=1", f"out={tmp_path / 'out'}"
    outcome = matesweep("run", *lab.sweep(), *settings)
    assert outcome.status == 1
    named = r"matcher a, quality ORG, chunk \d of \d+"
    assert re.search(f"matesweep: the embed task of {named} failed on each of 2 attempts", outcome.err)
    assert re.search(f"Failed: {named}", matesweep("status", tmp_path / "out").out)


def test_kills_for_memory_are_bounded(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_memory_usage_threshold", "0.001")
    lab.hold()
    settings = "executor=ray", "executor.cores=1", "executor.retries=1", f"out={tmp_path / 'out'}"
    outcome = matesweep("run", *lab.sweep(), *settings)
    assert outcome.status == 1
    assert "failed on each of 2 attempts; on the last, its node ran out of memory" in outcome.err


def test_resources_that_no_node_has_are_refused_before_any_work(tmp_path):
    message = refusal("run", *TINY, "executor=ray", "executor.cores=1", "executor.cpus=2", f"out={tmp_path}")
    assert "needs 2 CPU" in message
    assert "nodes have 1 CPU" in message
    assert not (tmp_path / "enrol").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["executor.address=http://localhost:8265"], "a URL is for `matesweep submit"),
        (["executor.address=auto"], "on a cluster, set out"),
        (["executor.address=auto", "executor.cores=2"], "a cluster's nodes have their own"),
    ],
)
def test_wrong_settings(settings, message):
    assert message in refusal("run", *TINY, "executor=ray", *settings)


def test_a_local_run_never_imports_ray(tmp_path):
    script = (
        "import sys; from matesweep.runner import api; api.run(*sys.argv[1:]); print('ray' in sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", script, *TINY, f"out={tmp_path}"], capture_output=True)
    assert run.stdout == b"False\n", run.stderr
