"""The rates of each group of probes, where `analysis.by` names an attribute."""

from collections.abc import Iterator

from ....tasks.experiment import Scenario
from ...settings import RATES
from ...statistics import EQUAL
from ..exhibits import Axis, Chart, Part, Series, Table, dodged, grouped, plain
from ..run import Run
from ..words import named, percent, rate_cell
from .shapes import RATE_HEADINGS, metrics_by_quality

_MOST_GROUPS = 12


def parts(run: Run) -> Iterator[Part]:
    if run.settings.by is not None and "recall_by_group" in run.tables:
        yield _chart(run, run.settings.by)
        yield _gaps(run, run.settings.by)
        yield _table(run, run.settings.by)


def _chart(run: Run, attribute: str) -> Chart:
    people = {row["group"]: row["people"] for row in run.rows("recall_by_group", run.ladder[0], lead=True)}
    groups = sorted(sorted(people, key=people.__getitem__, reverse=True)[:_MOST_GROUPS])

    def series(scenario: Scenario, metric: str) -> Iterator[Series]:
        for place, method in enumerate(run.main_methods):
            rows = [
                run.row("recall_by_group", scenario, group=each, method=method, lead=True) for each in groups
            ]
            at = dodged(range(len(rows)), place, len(run.main_methods))
            yield Series.of(run.method_styles[method].dots, at, rows, metric)

    some = f" These are the {len(groups)} largest of {len(people)} groups." * (len(groups) < len(people))
    return Chart(
        name="recall_by_group",
        title=f"The main methods for each {named(attribute)} in {run.where}",
        caption=f"All the groups share the same thresholds. Bars are 95% intervals.{some}",
        source="recall_by_group",
        at=Axis(attribute, names=groups),
        scope=run.scope(run.gallery),
        **metrics_by_quality(
            run, RATES, lambda metric, quality: series(Scenario(run.gallery, quality), metric)
        ),
    )


def _gaps(run: Run, attribute: str) -> Table:
    def cells(scenario: Scenario, method: str) -> Iterator[str]:
        for metric in RATES:
            row = run.row("group_gap", scenario, method=method, metric=metric, lead=True)
            yield percent(row["gap"])
            yield from (row[end] if row["gap"] > EQUAL else "" for end in ("lowest", "highest"))

    return Table(
        name="group_gaps",
        title=f"Each method's largest gap between values of {named(attribute)} in {run.where}",
        caption="In points. Small groups differ by chance alone, so read a gap with the groups' intervals.",
        source="group_gap",
        labels=["Quality", "Method"],
        columns=grouped(RATE_HEADINGS, "Gap", "Lowest", "Highest"),
        rows=[[each.quality, method, *cells(each, method)] for each in run.ladder for method in run.methods],
    )


def _table(run: Run, attribute: str) -> Table:
    return Table(
        name="recall_by_group",
        title=f"The main methods for each {named(attribute)} in {run.where}",
        caption="In percent, with 95% intervals.",
        source="recall_by_group",
        labels=["Quality", "Method", attribute],
        columns=plain(*RATE_HEADINGS, "People"),
        rows=[
            [
                scenario.quality,
                method,
                row["group"],
                *(rate_cell(row, each) for each in RATES),
                f"{row['people']:,}",
            ]
            for scenario in run.ladder
            for method in run.main_methods
            for row in run.rows("recall_by_group", scenario, method=method, lead=True)
        ],
    )
