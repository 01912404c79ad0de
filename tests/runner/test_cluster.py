"""A head and two workers, each a host of its own, and a laptop that submits to them.

The nodes see the shared folder but not the user's own. The tests share a cluster; the last kills a node.
"""

import json
import os
import re
import secrets
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

from hosts import Host, ended, network, until
from lab import Lab
from matesweep.runner import api
from support import S3, TINY, assert_same_tables, published

HEAD, WORKERS, ADDRESS = "10.99.0.1", ["10.99.0.2", "10.99.0.3"], "http://10.99.0.1:8265"
POLICY = "galleries.policy=[uniform,lab_policy.oldest]"
_COMPILED_ALREADY = {"NUMBA_CACHE_DIR": ""}
"""For a process that runs the installed code. The nodes compile the shipped code into one cache."""
_QUICK_HEALTH_CHECKS = {
    "health_check_period_ms": 1000,
    "health_check_timeout_ms": 3000,
    "health_check_failure_threshold": 3,
}


class Cluster(NamedTuple):
    hosts: dict[str, Host]
    lab: Lab
    ray_folder: str

    def start(self, *arguments, host="laptop", environment=None, **options):
        """A matesweep command in the user's folder."""
        path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(self.lab.home)]))
        environment = {"PYTHONPATH": path, **(environment or {})}
        return self.hosts[host].start(
            "matesweep", *arguments, cwd=self.lab.home, environment=environment, **options
        )

    def submit(self, *arguments, **options):
        return self.start("submit", "--address", ADDRESS, *arguments, **options)

    def fresh(self, name):
        """The overrides of a run with a new `out` and a new cache beside it, and that `out`."""
        out = self.lab.shared / name / "out"
        return (*self.lab.sweep(), POLICY, f"out={out}"), out

    def release_when_both_workers_are_busy(self, process):
        def both():
            assert process.poll() is None, process.communicate()
            return {host for host, _ in self.lab.held()} == {"one", "two"}

        until(both)
        self.lab.release()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    root = tmp_path_factory.mktemp("cluster")
    lab = Lab(root / "shared", root / "home")
    # Without this file, Ray's dashboard asks cloud metadata addresses where it is.
    (root / "ray_bootstrap_config.yaml").write_text("{}")
    with tempfile.TemporaryDirectory(dir="/tmp") as ray_folder:
        environment = S3 | {
            "AWS_ENDPOINT_URL": "http://10.99.0.4:5000",
            "HOME": str(root),
            "RAY_TMPDIR": ray_folder,
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled",
            "NUMBA_CACHE_DIR": str(root / "numba"),
        }
        with network("head", "one", "two", "laptop", environment=environment) as hosts:
            head = "--head", "--num-cpus=0", f"--dashboard-host={HEAD}"
            ended(
                _ray_start(
                    hosts["head"], ray_folder, *head, f"--system-config={json.dumps(_QUICK_HEALTH_CHECKS)}"
                )
            )
            starting = []
            for name in "one", "two":
                hosts[name].own(lab.home)
                starting.append(
                    _ray_start(
                        hosts[name], ray_folder, f"--address={HEAD}:6379", "--num-cpus=1", "--num-gpus=1"
                    )
                )
            for each in starting:
                ended(each)
            hosts["head"].own(lab.home)
            yield Cluster(hosts, lab, ray_folder)


def _ray_start(host, folder, *options):
    host.own(folder)
    common = f"--node-ip-address={host.address}", '--resources={"TPU": 0}', f"--object-store-memory={2**27}"
    return host.start("ray", "start", *common, *options)


@pytest.fixture(scope="module")
def expected(cluster):
    """The tables of an undisturbed run in one process."""
    overrides, out = cluster.fresh("local")
    ended(cluster.start("run", *overrides, f"cache={out.parent}/cache", environment=_COMPILED_ALREADY))
    cluster.lab.loads()
    return published(out)


def test_a_submitted_sweep_on_a_shared_folder(cluster, expected):
    overrides, out = cluster.fresh("folder")
    cluster.lab.hold()
    submitting = cluster.submit(
        *overrides, "matchers.device=cuda", environment={"RAY_ADDRESS": "10.99.0.4:1"}
    )
    cluster.release_when_both_workers_are_busy(submitting)
    shown = ended(submitting)
    assert_same_tables(published(out), expected)
    assert sorted(api.status(out)[0].journal.nodes) == WORKERS
    assert f"Tables: {out}/tables" in shown.stdout
    assert "tasks to run" in shown.stderr
    assert "tasks to run" not in shown.stdout
    assert [file.name for file in (out.parent / "cache").iterdir()] == ["embeddings"]

    # A GPU's worker outlives its task, and keeps its model.
    assert sorted((host, model) for host, _, model, _ in cluster.lab.loads() if model == "a") == [
        ("one", "a"),
        ("two", "a"),
    ]

    listing = f"cd {cluster.ray_folder}/ray/session_*_*/runtime_resources/working_dir_files/*/ && ls -A"
    shipped = set(cluster.hosts["one"].run("sh", "-c", listing).stdout.split()) - {"__pycache__"}
    assert shipped == {"lab_model.py", "lab_policy.py", "matesweep-job.json", "matesweep.dist-info"}


def test_a_submitted_sweep_on_s3(cluster, expected, tmp_path):
    laptop = cluster.hosts["laptop"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    laptop.start("moto_server", "--host", laptop.address, "--port", "5000", **quiet)
    until(lambda: ":5000" in laptop.run("ss", "-ltn").stdout)
    copy = "import sys, pyarrow.fs; pyarrow.fs.copy_files(*sys.argv[1:])"
    upload = (
        "import sys; from pyarrow import fs; "
        "fs.FileSystem.from_uri('s3://lab?allow_bucket_creation=true')[0].create_dir('lab'); "
        "fs.copy_files(sys.argv[1] + '/faces', 's3://lab/faces'); fs.copy_files(sys.argv[1] + '/models', 's3://lab/models')"
    )
    laptop.run("python", "-c", upload, cluster.lab.shared)
    cluster.lab.hold()
    submitting = cluster.submit(*cluster.lab.sweep("s3://lab"), POLICY, "out=s3://lab/runs/out")
    cluster.release_when_both_workers_are_busy(submitting)
    assert all(worker in ended(submitting).stderr for worker in WORKERS)
    assert "s3://lab/runs/out: finished" in ended(cluster.start("status", "s3://lab/runs/out")).stdout
    (tmp_path / "runs").mkdir()
    laptop.run("python", "-c", copy, "s3://lab/runs", tmp_path / "runs")
    assert_same_tables(published(tmp_path / "runs/out"), expected)
    assert list((tmp_path / "runs/cache/embeddings").iterdir())


def test_storage_that_a_node_lacks_is_refused_before_any_work(cluster):
    out = cluster.lab.shared / "unshared"
    cluster.hosts["two"].own(out)
    message = ended(cluster.submit(*TINY, f"out={out}"), status=2).stderr
    assert f"matesweep: node {WORKERS[1]} does not share {out}" in message
    assert WORKERS[0] not in message
    assert "Traceback" not in message
    assert not list(out.glob("enrol")) + list(out.glob(".matesweep-check*"))


def test_a_wrong_token_is_refused(cluster):
    submitting = cluster.submit(
        *TINY, f"out={cluster.lab.shared}/no", environment={"RAY_AUTH_TOKEN": "wrong"}
    )
    assert f"cannot sign in to {ADDRESS}" in ended(submitting, status=2).stderr


def test_ctrl_c_leaves_the_job_running_and_says_how_to_stop_it(cluster):
    overrides, out = cluster.fresh("stopped")
    cluster.lab.hold()
    submitting = cluster.submit(*overrides)
    until(cluster.lab.held)
    (child,) = Path(f"/proc/{submitting.pid}/task/{submitting.pid}/children").read_text().split()
    os.kill(int(child), signal.SIGINT)
    message = ended(submitting, status=1).stderr
    assert re.search(r"Job matesweep-\w+ goes on running", message)
    until(lambda: api.status(out)[0].stages[0].running)
    assert api.status(out)[0].state == "running"

    cluster.hosts["laptop"].run(*re.search("stop it: +(.*)", message)[1].split())
    until(lambda: api.status(out)[0].state != "running")
    assert api.status(out)[0].state == "interrupted"
    cluster.lab.release()


def test_no_wait_prints_the_id_of_a_job_that_finishes(cluster):
    overrides, out = cluster.fresh("sweep")
    shown = ended(cluster.submit("--no-wait", "-m", *overrides, "seed=1,2"))
    assert re.fullmatch(r"matesweep-\w+\n", shown.stdout)
    assert f"ray job logs --follow --address {ADDRESS} {shown.stdout}" in shown.stderr
    until(
        lambda: (out / "results.json").exists() and json.loads((out / "results.json").read_text())["finished"]
    )
    assert set(api.open_sweep(out).tables["eer"]["seed"]) == {1, 2}


def test_a_driver_on_the_head_survives_the_loss_of_a_node(cluster, expected):
    overrides, out = cluster.fresh("lost")
    cluster.hosts["head"].run("umount", cluster.lab.home)
    cluster.lab.release()
    cluster.lab.hold()
    joining = "executor=ray", f"executor.address={HEAD}:6379"
    running = cluster.start("run", *overrides, *joining, host="head", environment=_COMPILED_ALREADY)
    until(lambda: len(cluster.lab.held()) == 2 or running.poll() is not None)
    cluster.hosts["two"].kill()
    cluster.lab.release()
    assert "Retrying the embed task" in ended(running).stderr
    assert list(api.status(out)[0].journal.nodes) == WORKERS[:1]
    assert_same_tables(published(out), expected)
