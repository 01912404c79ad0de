import pandas as pd
import pytest

from matesweep.runner import api
from matesweep.runner.multirun import expand
from photos import write_model, write_people
from support import TINY, assert_same_tables, matesweep, refusal


def test_each_run_has_a_subfolder_and_the_combined_tables_carry_the_keys(tmp_path):
    out = tmp_path / "a,b"
    outcome = matesweep("run", "-m", *TINY, "seed=range(2)", "galleries.policy=uniform,recent", f"out={out}")
    assert f"Combined tables: {out}/tables" in outcome.out
    sweep = api.open_sweep(out)
    assert list(sweep.runs) == [
        f"seed={seed},galleries.policy={policy}" for seed in (0, 1) for policy in ("uniform", "recent")
    ]
    alone = api.run(
        *TINY, "seed=1", "galleries.policy=recent", f"out={tmp_path / 'alone'}", quiet=True
    ).tables
    assert_same_tables(sweep.runs["seed=1,galleries.policy=recent"].tables, alone)
    assert list(sweep.tables) == alone.findings
    for name, table in sweep.tables.items():
        rows = table.query("seed == 1 and `galleries.policy` == 'recent'").iloc[:, 2:].reset_index(drop=True)
        pd.testing.assert_frame_equal(rows, alone[name], check_exact=True, obj=name)
    assert list(pd.read_csv(out / "tables/eer.csv"))[:3] == ["seed", "galleries.policy", "policy"]
    assert [each.state for each in api.status(out)] == ["finished"] * 4


def test_runs_share_the_cache_and_another_sweep_keeps_the_first(tmp_path):
    write_people(tmp_path / "faces", people=4, images=3)
    faces = "dataset=folder", f"dataset.path={tmp_path / 'faces'}", "dataset.min_images=2"
    model = "matchers=onnx", f"matchers.path={write_model(tmp_path / 'model.onnx')}"
    small = "galleries.depths=[2]", "galleries.identities=[]", "qualities=[ORG]", "report.figures=false"
    sweep = "run", "-m", *faces, *model, *small, f"cache={tmp_path / 'cache'}", f"out={tmp_path / 'out'}"
    assert matesweep(*sweep, "seed=1,2").err.count("\nembed ") == 1
    first = dict(api.open_sweep(tmp_path / "out").tables)
    second = matesweep(*sweep, "seed=2,3")
    assert second.err.count("\n0 of") == 1
    assert set(api.open_sweep(tmp_path / "out").tables["eer"]["seed"]) == {2, 3}
    (earlier,) = (tmp_path / "out/earlier").iterdir()
    pd.testing.assert_frame_equal(pd.read_parquet(earlier / "tables/eer.parquet"), first["eer"])
    assert "is not a run folder" in refusal("run", *TINY, f"out={tmp_path / 'out'}")
    assert "is not a multirun's folder" in refusal(
        "run", "-m", *TINY, "seed=1,2", f"out={tmp_path}/out/seed=1"
    )


def test_swept_text_stays_as_typed_and_inside_the_folder():
    grid, configs = expand(["dataset=manifest", "dataset.path=/é/1e3.csv,/é/../a=b.csv", "out=/runs/x"], None)
    assert [config.dataset.path for config in configs] == ["/é/1e3.csv", "/a=b.csv"]
    assert [config.out for config in configs] == [f"/runs/x/{name}" for name in grid.points]
    assert not [name for name in grid.points if "/" in name]


def test_lists_and_groups_sweep_and_a_cluster_has_one_cache_beside_the_sweep():
    cluster = "executor=ray", "executor.address=auto", "out=/shared/x"
    _, configs = expand(["qualities=[ORG],[ORG,HS-R]", "study=consensus,scale", *cluster], None)
    assert [(len(each.qualities), each.study) for each in configs] == [
        (1, "consensus"),
        (1, "scale"),
        (2, "consensus"),
        (2, "scale"),
    ]
    assert {config.cache for config in configs} == {"/shared/cache"}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["seed=1"], "needs an override with several values"),
        (["seed=1,-2"], "seed=-2"),
        (["seed=1,2", "seed=3"], "given twice"),
        (["seed=range(0)"], "gives no values"),
        (["seed=interval(0,1)"], "gives no values"),
        (["seed=range(1000000000000)"], "at most 1,000 runs"),
        (["seed=1,2", "out=runs/${seed}"], "one out"),
    ],
)
def test_a_wrong_sweep_is_refused_before_any_run(overrides, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in refusal("run", "-m", *TINY, *overrides)
    assert not list(tmp_path.iterdir())
