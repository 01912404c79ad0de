"""What changes as a gallery grows: in images for each person, or in identities."""

from collections.abc import Iterator, Sequence

from ....tasks.experiment import Scenario
from ....tasks.galleries import Gallery
from ..exhibits import Axis, Chart, Mark, Panel, Part, Series, Table, dodged, grouped, plain
from ..run import DEPTH, SIZE, Row, Run, matching, under
from ..styles import of_others
from ..words import number, rate_cell
from .gains import ZERO, gain_series
from .shapes import by_scenario, metrics_by_quality

_DEPTH_AXIS = Axis("Images enrolled for each person", "whole")
_SIZE_AXIS = Axis("Identities enrolled", "log")


def by_depth(run: Run) -> Iterator[Part]:
    galleries = run.families.get(DEPTH, [])
    if len(galleries) < 2:
        return
    yield _rank1_by_depth(run, galleries)
    if len(run.policies) > 1:
        yield _policies_by_depth(run, galleries)
    depths = {each.name: each.depth for each in galleries}
    gains = [row for row in matching(run.gains, metric="rank1") if row["gallery"] in depths]
    if gains := [row for row in gains if run.contrasts[row["contrast"]].varies == "policy"]:
        yield _gains_by_depth(run, depths, gains)


def by_size(run: Run) -> Iterator[Part]:
    galleries = run.families.get(SIZE, [])
    if len(galleries) < 2 or not run.methods:
        return
    yield _rates_by_size(run, galleries)
    if run.threshold_styles:
        yield _thresholds_by_size(run, galleries)
    yield _ma_recall_by_size(run, galleries)


def _rank1_by_depth(run: Run, galleries: Sequence[Gallery]) -> Chart:
    def series(quality: str) -> Iterator[Series]:
        for place, policy in enumerate(run.policies):
            rows = [run.rank1(under(policy, each, quality)) for each in galleries]
            at = dodged([each.depth for each in galleries], place, len(run.policies), apart=0.07)
            yield Series.of(run.policy_styles[policy], at, rows, "rank1")

    return Chart(
        name="rank1_by_depth",
        title="Rank-1 accuracy against the images enrolled for each person",
        caption=f"People weigh equally. Each policy's accuracy is shown {run.rank1_interval}.",
        source="identification",
        panels=[Panel(quality, list(series(quality))) for quality in run.qualities],
        at=_DEPTH_AXIS,
        value=Axis("Rank-1 accuracy (%)", "rate"),
    )


def _policies_by_depth(run: Run, galleries: Sequence[Gallery]) -> Table:
    def cells(gallery: Gallery, quality: str) -> list[str]:
        return [rate_cell(run.rank1(under(policy, gallery, quality)), "rank1") for policy in run.policies]

    return Table(
        name="rank1_by_depth",
        title="Rank-1 accuracy of each policy at each budget",
        caption=f"In percent, {run.rank1_interval}.",
        source="identification",
        labels=["Quality", "Images"],
        columns=plain(*run.policies),
        rows=[
            [quality, str(each.depth), *cells(each, quality)]
            for quality in run.qualities
            for each in galleries
        ],
    )


def _gains_by_depth(run: Run, depths: dict[str, int], gains: Sequence[Row]) -> Chart:
    styles = of_others(dict.fromkeys(row["contrast"] for row in gains), after=len(run.policy_styles))

    def marks(quality: str) -> Iterator[Mark]:
        yield ZERO
        for place, (contrast, style) in enumerate(styles.items()):
            rows = matching(gains, contrast=contrast, quality=quality)
            at = dodged([depths[row["gallery"]] for row in rows], place, len(styles), apart=0.1)
            yield gain_series(style, at, rows)

    return Chart(
        name="gain_by_depth",
        title="Paired gains between policies at each budget",
        caption="Above zero favours the first policy. Bars are 95% HC3 t intervals.",
        source="paired_gain",
        panels=[Panel(quality, list(marks(quality))) for quality in run.qualities],
        at=_DEPTH_AXIS,
        value=Axis("Rank-1 gain (points)", "points"),
    )


def _rates_by_size(run: Run, galleries: Sequence[Gallery]) -> Chart:
    def series(metric: str, quality: str) -> Iterator[Series]:
        for method in run.main_methods:
            rows = [run.lead(Scenario(each, quality), method) for each in galleries]
            sizes = (each.identities for each in galleries)
            yield Series.of(run.method_styles[method], sizes, rows, metric, "band")

    return Chart(
        name="recall_by_size",
        title="The main methods against the number of identities",
        caption="Every size is searched with the same probes. Bands are 95% intervals.",
        source="recall",
        at=_SIZE_AXIS,
        scope=run.scope(),
        **metrics_by_quality(run, ("recall_ma", "recall_mp", "accuracy"), series),
    )


def _thresholds_by_size(run: Run, galleries: Sequence[Gallery]) -> Chart:
    def series(quality: str) -> Iterator[Series]:
        for method, style in run.threshold_styles.items():
            rows = (run.rows("thresholds", Scenario(each, quality), method=method) for each in galleries)
            for own in zip(*rows, strict=False):
                yield Series.of(style, (each.identities for each in galleries), own, "threshold")

    return Chart(
        name="threshold_by_size",
        title="Score thresholds against the number of identities",
        caption="A line for each matcher that has its own. Thresholds are means over trials.",
        source="thresholds",
        panels=[Panel(quality, list(series(quality))) for quality in run.qualities],
        at=_SIZE_AXIS,
        value=Axis("Threshold"),
        scope=run.scope(),
    )


def _ma_recall_by_size(run: Run, galleries: Sequence[Gallery]) -> Table:
    def cells(scenario: Scenario) -> Iterator[str]:
        yield from (rate_cell(run.lead(scenario, method), "recall_ma") for method in run.main_methods)
        yield number(run.threshold(scenario, run.oracle)["threshold"]) if run.oracle else ""

    return Table(
        name="recall_by_size",
        title="MA recall at each size of gallery",
        caption="In percent, with 95% intervals. A threshold is the mean over trials and matchers.",
        source="recall",
        columns=[*grouped(["MA recall"], *run.main_methods), ("Threshold", run.oracle or "")],
        **by_scenario(run, cells, galleries),
    )
