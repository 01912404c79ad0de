"""Rank-1 scores, and the thresholds that are fitted to them."""

from collections.abc import Iterator

from ....tasks.experiment import Scenario
from ...settings import RATES
from ..exhibits import Area, Axis, Chart, Level, Mark, Panel, Part, Table, grouped, plain
from ..run import Run
from ..styles import MA, MP
from ..words import bracket, consensus_paper, named, number, percent, points
from .shapes import SHORT_HEADINGS, across_qualities, by_scenario

_MOST_MATCHERS = 4


def parts(run: Run) -> Iterator[Part]:
    yield _histograms(run)
    if run.oracle and (accurate := run.method("score", fit="scenario", criterion="accuracy")):
        yield _criteria(run, run.oracle, accurate)
    if run.oracle:
        yield _oracle(run, run.oracle)
    yield _by_matcher(run)


def _histograms(run: Run) -> Chart:
    matchers = run.matchers[:_MOST_MATCHERS]

    def marks(scenario: Scenario, matcher: str) -> Iterator[Mark]:
        rows = run.rows("score_histogram", scenario, matcher=matcher)
        edges = [rows[0]["low"], *(row["high"] for row in rows)]
        yield Area(MP, edges, [row["mp"] for row in rows])
        yield Area(MA, edges, [row["ma"] for row in rows])
        for method, style in run.threshold_styles.items():
            yield Level(style, "at", _threshold(run, scenario, method, matcher))

    some = f" These are the first {len(matchers)} of the {run.pool} matchers." * (len(matchers) < run.pool)
    return Chart(
        name="score_histograms",
        title=f"Rank-1 scores of MP and MA searches in {run.where}",
        caption=f"Each panel has its own bins, over the scores of all the trials. Thresholds are means over "
        f"trials.{some}",
        source="score_histogram",
        panels=[Panel(each.quality, list(marks(each, name))) for name in matchers for each in run.ladder],
        rows=matchers,
        at=Axis("Rank-1 score", shared="row"),
        value=Axis("Share of searches (%)", "rate", shared="row"),
        scope=run.scope(run.gallery),
    )


def _threshold(run: Run, scenario: Scenario, method: str, matcher: str) -> float:
    """The matcher's own, or the one that all of them share."""
    rows = run.rows("thresholds", scenario, method=method, matcher=matcher)
    return float((rows[0] if rows else run.threshold(scenario, method))["threshold"])


def _criteria(run: Run, even: str, accurate: str) -> Table:
    def cells(scenario: Scenario) -> list[str]:
        rows = [run.lead(scenario, method) for method in (even, accurate)]
        gain = points(rows[1]["accuracy"] - rows[0]["accuracy"])
        return [*(percent(row[metric]) for row in rows for metric in RATES), gain]

    return Table(
        name="threshold_criteria",
        title="Thresholds of equal error against those of best accuracy",
        caption=f"MP recall, MA recall and accuracy of {named(even)} and of {named(accurate)} in percent, "
        "and the second's gain in accuracy in points.",
        source="recall",
        paper=consensus_paper("Tab. 3"),
        columns=[*grouped(["Equal error", "Best accuracy"], *SHORT_HEADINGS), *plain("Gain")],
        **by_scenario(run, cells, run.bookends),
    )


def _oracle(run: Run, method: str) -> Table:
    def cells(scenario: Scenario) -> list[str]:
        row = run.threshold(scenario, method)
        value, low, high = (number(row[f"threshold{end}"]) for end in ("", "_low", "_high"))
        return [f"{value} {bracket(low, high)}".strip()]

    several = run.pool > 1 and not run.settings.pooled
    return Table(
        name="oracle_thresholds",
        title=f"The threshold of {named(method)} in every scenario",
        caption="The mean over trials"
        + " and matchers, with the lowest and the highest matcher's" * several
        + ".",
        source="thresholds",
        paper=consensus_paper("Tab. 4"),
        **across_qualities(run, cells),
    )


def _by_matcher(run: Run) -> Table:
    def cells(matcher: str) -> Iterator[str]:
        for row in (run.row("eer", scenario, matcher=matcher) for scenario in run.ladder):
            yield from (percent(row["eer"]), number(row["threshold"]))
        yield number(_threshold(run, run.ladder[0], run.fixed, matcher)) if run.fixed else ""

    return Table(
        name="eer",
        title=f"Each matcher's equal error rate in {run.where}",
        caption="The EER in percent of searches, and the threshold that gives it: means over trials.",
        source="eer",
        labels=["Matcher"],
        columns=[*grouped(run.qualities, "EER", "Threshold"), (run.fixed or "", "Threshold")],
        rows=[[matcher, *cells(matcher)] for matcher in run.matchers],
    )
