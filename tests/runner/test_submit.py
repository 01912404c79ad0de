"""What `submit` does before it reaches a cluster, and the cluster's file."""

import socket
from pathlib import Path

import pytest
import yaml

from matesweep.runner import api
from matesweep.runner.cluster import shipping
from matesweep.runner.cluster.job import Order
from matesweep.runner.needs import needs_of
from matesweep.tasks import storage
from support import TINY, refusal

ROOT = Path(__file__).parents[2]


@pytest.fixture
def closed_port(monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "test")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unheard.getsockname()[1]}"


def test_only_what_the_config_names_is_shipped(tmp_path, monkeypatch):
    files = {
        "shipped_lab/__init__.py": "",
        "shipped_lab/steps.py": "def dim(image):\n    return image",
        "shipped_lab/unpublished.py": "",
        "shipped_rule.py": "def rule(case):\n    pass",
        "helpers/net.py": "",
        "helpers/.env": "",
        "faces.csv": "",
    }
    for name, text in files.items():
        storage.write(str(tmp_path / name), text.encode())
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    named = "quality.DIM.steps=[{name:shipped_lab.steps.dim}]", "analysis.method.own.name=shipped_rule.rule"
    (config,) = Order.of([*named, "executor.sources=[helpers]", "out=/shared/out"], None, False).configs
    with shipping.parcel([needs_of(config)]) as parcel:
        assert storage.files(str(parcel.home)) == [
            "helpers/net.py",
            "matesweep.dist-info/METADATA",
            "shipped_lab/__init__.py",
            "shipped_lab/steps.py",
            "shipped_rule.py",
        ]
        own = storage.files(str(parcel.package))
    assert {"conf/_base.yaml", "runner/cli.py", "analysis/report/report.css"} <= set(own)
    assert not [name for name in own if name.endswith((".pyc", ".nbi"))]


def test_every_input_is_known_to_the_storage_check():
    overrides = "dataset=manifest", "dataset.path=/a/faces.csv", "dataset.root=s3://b/images", "matchers=onnx"
    models = "matchers.path=[/c/*/best.onnx,/d/é.onnx,hf://owner/repo/e.onnx]"
    (config,) = Order.of([*overrides, models, "out=/shared/out"], None, False).configs
    assert set(needs_of(config).inputs) == {"/a/faces.csv", "s3://b/images", "/c", "/d/é.onnx"}


def test_a_saved_local_config_can_be_submitted_and_arrives_whole(tmp_path):
    api.run(*TINY, "executor.threads=1", f"out={tmp_path}", quiet=True)
    order = Order.of(["seed=1,2", "out=/shared/out"], str(tmp_path / "config.yaml"), True)
    assert Order.received(order.as_json()) == order
    assert [(each.seed, each.trials, each.executor.address) for each in order.configs] == [
        (1, 2, "auto"),
        (2, 2, "auto"),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "on a cluster, set out"),
        (["out=/shared/out", "trails=3"], "unknown key trails"),
        (["out=/shared/out", "executor=local"], "leave out executor"),
        (["out=/shared/out", "executor.sources=/no/such.py"], "/no/such.py does not exist"),
        (["out=/shared/out"], "no Ray dashboard answers at http://127.0.0.1"),
    ],
)
def test_refusals(arguments, message, closed_port):
    assert message in refusal("submit", "--address", closed_port, *arguments)


def test_an_address_that_is_no_url():
    assert "URL of Ray's dashboard" in refusal("submit", "--address", "ray://localhost:1", "out=/shared/out")


def test_a_head_that_does_not_answer(closed_port, tmp_path):
    message = refusal("run", *TINY, "executor=ray", f"executor.address={closed_port}", f"out={tmp_path}")
    assert "no Ray answers there" in message


def test_the_cluster_file_is_valid():
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = yaml.safe_load((ROOT / "cluster.yaml").read_text())
    assert set(config["provider"]) == {"type", "head_ip", "worker_ips"}
    prepared = prepare_config(config)
    validate_config(prepared)
    assert prepared["available_node_types"]["local.cluster.node"]["min_workers"] == 2
