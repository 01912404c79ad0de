"""The packaged studies against answers that were worked out without matesweep."""

import re

import numpy as np
import pandas as pd
import pytest

from support import SMALL, assert_same_tables, lfw, matesweep, published, tables

KEYS = ["gallery", "quality", "method", "m", "k", "matcher", "contrast", "metric"]


def test_the_pose_study_prints_its_answer(data, tmp_path):
    outcome = matesweep(
        "run", "study=pose", f"dataset.path={data}/cmu/faces", f"out={tmp_path}", "report.figures=false"
    )
    assert outcome.status == 0
    assert "158 candidates, 155 probes" in outcome.err
    found = published(tmp_path)
    gain = found["paired_gain"].squeeze()
    shown = re.findall(r"\d\.\d{4}", outcome.out)
    for value in *found["identification"]["rank1"], gain.estimate, gain.ci_low, gain.ci_high:
        assert f"{value:.4f}" in shown
    assert (gain.contrast, gain.metric, gain.people) == ("balanced-uniform", "rank1", 20)
    assert pd.isna(gain.policy)


def test_many_trials_reach_the_exact_means_over_all_menus(data, tmp_path):
    overrides = "study=budget", f"dataset.path={data}/cmu/faces", "trials=400", "analysis.methods=oracle"
    found = tables(*overrides, f"out={tmp_path}")
    rank1 = found["identification"].pivot(index="gallery", columns="policy", values="rank1")
    exact = {"uniform": 0.899332, "balanced": 0.956027, "farthest": 0.9739}
    assert rank1.loc["E4", list(exact)].to_dict() == pytest.approx(exact, abs=0.005)
    gain = found["paired_gain"].query("gallery == 'E4' and contrast == 'balanced-uniform'").squeeze()
    assert gain.estimate == pytest.approx(0.056694, abs=0.005)
    # The gain of a 20-trial run has an sd of 0.0065.
    assert gain.mc_error == pytest.approx(0.0065 * (20 / 400) ** 0.5, rel=0.15)
    assert (rank1.diff().iloc[1:].mean() > 0).all()


def test_lfw_gives_the_expected_tables(data, tmp_path):
    found = tables(*lfw(data), "galleries.policy=recent", "trials=1", f"out={tmp_path}")
    files = sorted((data / "lfw/expected").glob("*.csv"))
    assert {"eer", "paired_gain", "recall"} <= {file.stem for file in files}
    for file in files:
        expected = pd.read_csv(file)
        keys = [key for key in KEYS if key in expected]
        ours = found[file.stem].astype(expected[keys].dtypes).set_index(keys)
        expected = expected.set_index(keys)
        ours = expected[[]].join(ours)[expected.columns]
        np.testing.assert_allclose(ours.astype(float), expected, atol=1e-6, rtol=0, err_msg=file.name)
    accuracy = (
        found["recall"].query("gallery == 'E2' and quality == 'ORG' and lead").set_index("method")["accuracy"]
    )
    assert accuracy[["fused", "consensus"]].tolist() == pytest.approx([0.905, 0.857], abs=5e-4)


def test_one_simulated_matcher_resembles_the_papers(tmp_path):
    found = tables(
        "matchers.count=1", "trials=1", "qualities=[ORG,HS-R]", "galleries.identities=[]", f"out={tmp_path}"
    )
    accuracy = found["recall"].query("method == 'oracle'").groupby("quality")["accuracy"].mean()
    assert 0.65 < accuracy["HS-R"] < 0.70
    assert accuracy["ORG"] > 0.99


def test_a_gallery_of_the_scale_study_is_the_same_alone(tmp_path):
    overrides = "study=scale", *SMALL, "dataset.identities=700", "qualities=[ORG,MS-R]"
    ladder = tables(*overrides, f"out={tmp_path}")["recall"]
    assert ladder["gallery"].unique().tolist() == ["I100", "I200", "I500", "I700"]
    alone = tables(*overrides, "galleries.identities=[100,200]", f"out={tmp_path}")["recall"]
    pd.testing.assert_frame_equal(
        *(each.query("gallery == 'I200'").reset_index(drop=True) for each in (ladder, alone))
    )
    # With one threshold for all, each identity more is one more chance of a false accept.
    assert ladder.query("method == 'fixed' and quality == 'ORG'")["recall_ma"].is_monotonic_decreasing


@pytest.mark.parametrize(("block", "threads"), [(1, 1), (2, 3), (7, 2)])
def test_blocks_and_threads_change_no_table(tmp_path, block, threads):
    overrides = (
        *SMALL,
        "dataset.identities=12",
        "dataset.probes=8",
        "matchers.count=2",
        "qualities=MS-R",
        "galleries.identities=5",
    )
    whole = tables(*overrides, f"out={tmp_path}/whole")
    split = tables(
        *overrides, f"search.block={block}", f"executor.threads={threads}", f"out={tmp_path}/split"
    )
    assert_same_tables(whole, split)
