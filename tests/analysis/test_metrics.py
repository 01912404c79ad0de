"""Rates that can be worked out on paper or come from bob.measure, from score files to tables."""

import numpy as np
import pytest

from support import tables

AT_ONE_HALF = [0.9], [0.1]
"""MP and MA scores whose EER threshold is 0.5."""


@pytest.fixture
def run(tmp_path):
    """The tables of one matcher with these rank-1 scores. A pair has the scores of identities A and B.

    Every MP probe is of A. The quality `test` is scored, and ORG gives `fixed` a threshold of 0.5.
    """

    def run(mp, ma, *overrides, groups=()):
        calibration = [
            np.repeat(each, len(scores)) for each, scores in zip(AT_ONE_HALF, (mp, ma), strict=True)
        ]
        (tmp_path / "scores/m").mkdir(parents=True, exist_ok=True)
        for quality, (present, absent) in ("ORG", calibration), ("test", (mp, ma)):
            lines = [
                "probe_template_id,probe_subject_id,probe_group,bio_ref_template_id,bio_ref_subject_id,score"
            ]
            for place, scores in enumerate([*present, *absent]):
                own, group = (
                    "A" if place < len(mp) else f"stranger{place}",
                    groups[place] if groups else "all",
                )
                pair = scores if isinstance(scores, tuple) else (scores, -99)
                lines += [
                    f"p{place},{own},{group},{name},{name},{each}"
                    for name, each in zip("AB", pair, strict=True)
                ]
            (tmp_path / f"scores/m/{quality}.csv").write_text("\n".join(lines))
        inputs = "dataset=scores", f"dataset.path={tmp_path}/scores", "analysis.calibration.gallery=null"
        found = tables(*inputs, f"out={tmp_path}/out", *overrides)
        return {name: table[table["quality"] == "test"] for name, table in found.items()}

    return run


def fixed(found, table="recall"):
    return found[table].query("method == 'fixed'").squeeze()


def test_false_accepts_are_counted_over_searches_not_pairs(run):
    assert fixed(run([0.9], [(0.6, 0.1), (0.2, 0.1)])).recall_ma == 1 / 2


def test_a_mate_behind_an_impostor_is_a_miss(run):
    found = run([(0.6, 0.8)], [0.1] * 10)
    assert (fixed(found).recall_mp, fixed(found).tpir, fixed(found).dir) == (1, 0, 0)
    assert found["open_set"]["fnir"].iloc[0] == 1
    assert found["cmc"]["rate"].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("ma", "mp", "threshold", "eer"),
    [
        ([0.1, 0.2, 0.3, 0.6, 0.7], [0.4, 0.8, 0.9], 0.5, 11 / 30),
        ([0.1, 0.2], [0.8, 0.9], 0.5, 0),
        ([0.5, 0.5], [0.5, 0.5], 1.5, 0.5),
    ],
)
def test_equal_error(run, ma, mp, threshold, eer):
    row = run(mp, ma)["eer"].squeeze()
    assert (row.threshold, row.eer) == pytest.approx((threshold, eer))


@pytest.mark.parametrize(
    ("ma", "mp", "target", "fpir", "fnir"),
    [
        ([0.1, 0.5, 0.5, 0.5], [0.5, 0.9], 0.25, 0, 0.5),
        ([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95], [0.85, 0.92, 0.97, 0.99], 0.16, 0.1, 0.25),
        (list(range(100)), [70.5, 69.5], 0.29, 0.29, 0.5),
        ([0.1] * 9, [0.9], 0.1, np.nan, np.nan),
    ],
    ids=["repeated rates", "target overshot", "budget rounded down", "target below one search"],
)
def test_open_set(run, ma, mp, target, fpir, fnir):
    row = run(mp, ma, f"analysis.fpir_targets={target}")["open_set"].squeeze()
    assert (row.fpir, row.fnir) == pytest.approx((fpir, fnir), nan_ok=True)


def test_groups_share_one_threshold(run):
    found = run([0.9, 0.9], [0.1, 0.2, 0.6, 0.7], "analysis.by=group", groups="ABAABB")
    assert fixed(found, "recall_by_group").set_index("group")["recall_ma"].to_dict() == {"A": 1, "B": 0}
    assert fixed(found).recall_ma == 0.5
    gap = fixed(found, "group_gap").set_index("metric").loc["recall_ma"]
    assert (gap.gap, gap.lowest, gap.highest) == (1, "B", "A")


def test_ties_are_counted(run):
    row = run([(0.7, 0.7), 0.9], [(0.2, 0.2), (0.3, 0.3), 0.1])["ties"].squeeze()
    assert (row.tied_mp, row.searches_mp, row.tied_ma, row.searches_ma) == (1, 2, 2, 3)


def test_tpir_is_empty_when_nothing_is_accepted(run):
    row = fixed(run([0.2], [0.1]))
    assert row.recall_mp == 0
    assert np.isnan(row.tpir)


# From bob.measure 6.1.1: eer_threshold, eer, and farfrr at 0.5 as counts of false accepts and misses.
@pytest.mark.parametrize(
    ("seed", "present", "absent", "digits", "threshold", "eer", "false_accepts", "misses"),
    [
        (0, 50, 70, 12, 0.6748925500495, 0.317142857143, 23, 13),
        (1, 200, 33, 12, 0.6693015417925, 0.278863636364, 12, 50),
        (2, 400, 400, 1, 0.45, 0.27875, 108, 115),
        (3, 7, 300, 2, 0.665, 0.274523809524, 95, 1),
        (4, 101, 101, 2, 0.505, 0.306930693069, 31, 30),
    ],
)
def test_bob_measure_agrees(run, seed, present, absent, digits, threshold, eer, false_accepts, misses):
    draw = np.random.RandomState(seed)
    found = run(draw.normal(1, 1, present).round(digits), draw.normal(0, 1, absent).round(digits))
    assert found["eer"][["threshold", "eer"]].squeeze().tolist() == pytest.approx([threshold, eer], abs=1e-11)
    rates = 1 - misses / present, 1 - false_accepts / absent
    assert (fixed(found).recall_mp, fixed(found).recall_ma) == pytest.approx(rates)


def test_an_attribute_is_found_as_its_header_was_typed(run):
    found = run([0.9, 0.4], [0.1, 0.6], "analysis.by=Group", groups="abab")
    assert fixed(found, "recall_by_group")["accuracy"].tolist() == [1, 0]


def test_a_gain_has_no_interval_where_one_recall_rests_on_one_person(run):
    gains = run([0.9, 0.4], [0.1, 0.6, 0.2], "analysis.contrasts=fixed-oracle")["paired_gain"]
    assert gains.set_index("metric")["se"].isna().to_dict() == {
        "recall_mp": True,
        "recall_ma": False,
        "accuracy": True,
    }
