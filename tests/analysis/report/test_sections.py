"""Each table and chart holds the numbers of the table that it cites."""

import numpy as np
import pytest

from matesweep.analysis.report.exhibits import Best, Cells, Chart, Exhibit, Level, Series, Table
from matesweep.analysis.report.words import MINUS
from support import TINY


def cell(table, labels, column):
    """The one cell of the row that starts with `labels`, under a (group, heading)."""
    [row] = [row for row in table.rows if tuple(row[: len(labels)]) == labels]
    return row[len(table.labels) + list(table.columns).index(column)].replace(MINUS, "-")


def one(run, table, **wanted):
    frame = run.tables[table]
    [row] = frame[(frame[list(wanted)] == list(wanted.values())).all(axis=1)].itertuples()
    return row


def test_every_item_of_the_rank_consensus_paper_has_a_counterpart(sweep):
    items = {part.paper.partition(" of ")[0] for part in sweep.parts if isinstance(part, Exhibit)}
    assert items == {"", *(f"Fig. {n}" for n in range(5, 9)), *(f"Tab. {n}" for n in range(1, 6))}


def test_every_table_of_a_run_has_a_place(sweep, view, awkward):
    for run in sweep, view(*awkward):
        cited = {part.source for part in run.parts if isinstance(part, Exhibit)}
        assert set(run.tables) - {"ties"} == cited - {""}
        assert "No search of this run has a tie between identities at rank 1." in run.parts


def test_rows_are_as_wide_as_their_headings(sweep):
    for table in sweep.exhibits(Table).values():
        assert {len(row) for row in table.rows} == {len(table.labels) + len(table.columns)}, table.name


def test_the_main_methods_have_signed_differences_and_the_best_in_bold(sweep):
    table = sweep.exhibits(Table)["main_methods"]
    consensus, oracle = (
        one(sweep, "recall", gallery="E4", quality="HS-R", method=each, lead=True)
        for each in ("consensus", "oracle")
    )
    assert cell(table, ("HS-R", "E4"), ("oracle", "MP")) == f"{100 * oracle.recall_mp:.1f}"
    difference = cell(table, ("HS-R", "E4"), (f"consensus {MINUS} oracle", "MA"))
    assert difference == f"{100 * (consensus.recall_ma - oracle.recall_ma):+.1f}"
    for row in table.rows:
        accuracies = row[4:11:3]
        assert {float(each) for each in accuracies if isinstance(each, Best)} == {max(map(float, accuracies))}


def test_consensus_has_its_spread_over_subsets_but_for_the_whole_pool(sweep):
    table = sweep.exhibits(Table)["consensus_by_m"]
    pairs, whole = (
        one(sweep, "recall", gallery="E1", quality="MS-R", method="consensus", m=m, k=1) for m in (2, 4)
    )
    expected = f"{100 * pairs.recall_ma:.1f} ± {100 * pairs.recall_ma_sd:.1f}"
    assert cell(table, ("MS-R", "E1"), ("m = 2", "MA")) == expected
    assert cell(table, ("MS-R", "E1"), ("m = 4", "MA")) == f"{100 * whole.recall_ma:.1f}"


def test_the_k_of_best_accuracy_and_of_equal_error(sweep):
    table = sweep.exhibits(Table)["consensus_best_k"]
    recall = sweep.tables["recall"].query("method == 'consensus' and m == 4").set_index("k")
    for (gallery, quality), rows in recall.groupby(["gallery", "quality"]):
        gap = (rows["recall_mp"] - rows["recall_ma"]).abs()
        assert cell(table, (gallery,), (quality, "Accuracy")) == str(rows["accuracy"].round(10).idxmax())
        assert cell(table, (gallery,), (quality, "Equal error")) == str(gap.round(10).idxmin())


def test_the_ladder_shows_means_over_a_family(sweep):
    chart = sweep.exhibits(Chart)["methods_by_quality"]
    rows = sweep.tables["recall"].query("lead and method == 'oracle' and gallery in ['E1', 'E2', 'E4']")
    by_quality = rows.groupby("quality", sort=False)["recall_ma"]
    [series] = [each for each in chart.panels[1].marks if each.style.label == "oracle"]
    assert (chart.rows[0], chart.panels[1].title) == ("Image depth family", "MA recall")
    assert (
        pytest.approx(by_quality.agg(["mean", "min", "max"]).to_numpy())
        == np.array([series.value, series.low, series.high]).T
    )


def test_agreement_is_under_the_names_of_its_pair(sweep):
    chart = sweep.exhibits(Chart)["agreement"]
    [cells] = [mark for mark in chart.panels[0].marks if isinstance(mark, Cells)]
    shown = {(chart.at.names[x], chart.value.names[y]): rate for x, y, rate in zip(*cells, strict=True)}
    rows = sweep.tables["agreement"].query("gallery == 'E2' and quality == 'ORG'")
    assert shown == rows.set_index(["matcher", "other"])["agreement"].to_dict()


def test_histograms_show_each_matchers_own_thresholds(sweep):
    chart = sweep.exhibits(Chart)["score_histograms"]
    panel = chart.panels[len(sweep.qualities) + 2]
    where = {"gallery": "E2", "quality": panel.title, "matcher": chart.rows[1]}
    assert {mark.style.label: mark.place for mark in panel.marks if isinstance(mark, Level)} == {
        f"{method} threshold": one(sweep, "thresholds", method=method, **where).threshold
        for method in ("oracle", "fixed")
    }


def test_a_gain_has_both_intervals_and_its_monte_carlo_error(sweep):
    table, labels = sweep.exhibits(Table)["paired_gains"], ("consensus-fused", "MS-R")
    gain = one(sweep, "paired_gain", gallery="E2", quality="MS-R", contrast=labels[0], metric="accuracy")
    for heading, ends in ("HC3", (gain.ci_low, gain.ci_high)), ("Bootstrap", (gain.boot_low, gain.boot_high)):
        low, high = (f"{100 * each:+z.2f}" for each in ends)
        assert cell(table, labels, ("95% interval", heading)) == f"[{low}, {high}]"
    assert cell(table, labels, ("", "MC error")) == f"{100 * gain.mc_error:.2f}"


def test_a_mix_is_compared_only_with_sources_that_the_run_has(sweep, view):
    assert cell(sweep.exhibits(Table)["mixed_quality"], ("MIXED", "oracle"), ("Apart", "Accuracy")) == ""
    run = view(*TINY, "qualities=[ORG,HS-R,MIXED]", "quality.MIXED.mix=[ORG,HS-R]")
    apart = [
        one(run, "recall", gallery="E2", quality=each, method="oracle").accuracy for each in ("ORG", "HS-R")
    ]
    shown = cell(run.exhibits(Table)["mixed_quality"], ("MIXED", "oracle"), ("Apart", "Accuracy"))
    assert shown == f"{100 * np.mean(apart):.1f}"


def test_a_method_keeps_its_colour_in_every_chart_and_run(sweep, view):
    def colours(run):
        marks = [mark for each in run.exhibits(Chart).values() for one in each.panels for mark in one.marks]
        return {
            each.style[:2] for each in marks if isinstance(each, Series) and each.style.label in run.methods
        }

    assert len(colours(sweep)) == len(dict(colours(sweep))) == 3
    assert colours(view(*TINY, "analysis.methods=[fixed,oracle]")) < colours(sweep)


def test_menus_are_those_that_were_enrolled(view, awkward):
    run = view(*awkward)
    shown = run.exhibits(Table)["menus"].rows
    assert [(slot, image[-1]) for _, policy, slot, image in shown if policy == "recent"] == [
        ("1", "3"),
        ("2", "2"),
    ] * 3
    assert all(image[:-2] == identity.replace("\\", "/") for identity, _, _, image in shown)


def test_ties_are_counted(view, tmp_path):
    scores = "a a p 1\nb a p 1\nc a p 0\na b q 0.2\nb b q 1\nc b q 0\n"
    (tmp_path / "scores.txt").write_text(scores)
    table = view("dataset=scores", f"dataset.path={tmp_path / 'scores.txt'}").exhibits(Table)["ties"]
    assert table.rows == [["all", "1", "0"]]


def test_fnir_is_that_of_the_open_set_table_and_unmeasurable_targets_are_empty(sweep):
    table, matcher = sweep.exhibits(Table)["open_set"], sweep.matchers[1]
    row = one(sweep, "open_set", gallery="E2", quality="HS-R", matcher=matcher, fpir_target=0.1)
    assert cell(table, ("HS-R", matcher), ("Target FPIR 10%", "FNIR")) == f"{100 * row.fnir:.1f}"
    assert cell(table, ("HS-R", matcher), ("Target FPIR 1%", "FNIR")) == ""
