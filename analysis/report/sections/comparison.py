"""The main methods, which are the paper's three where the run has them, in every scenario."""

from collections.abc import Iterator

from ....tasks.experiment import Scenario
from ....tasks.galleries import Gallery
from ...settings import RATES
from ..exhibits import Axis, Best, Chart, Panel, Part, Series, Table, dodged, grouped
from ..run import Run, span
from ..verdicts import leaders, standing
from ..words import MINUS, consensus_paper, heading, percent, points
from .shapes import SHORT_HEADINGS, by_scenario, metrics_by_quality


def parts(run: Run) -> Iterator[Part]:
    if len(run.methods) < 2:
        return
    if len(run.qualities) > 1:
        yield _along_qualities(run)
    yield _side_by_side(run)
    yield _with_tpir(run)


def _counterpart(run: Run, item: str) -> str:
    return consensus_paper(item) if run.consensus else ""


def _along_qualities(run: Run) -> Chart:
    def series(family: list[Gallery], metric: str) -> Iterator[Series]:
        for place, method in enumerate(run.main_methods):
            rows = [
                span((run.lead(Scenario(each, quality), method)[metric] for each in family), metric)
                for quality in run.qualities
            ]
            at = dodged(range(len(rows)), place, len(run.main_methods), apart=0.07)
            yield Series.of(run.method_styles[method], at, rows, metric)

    return Chart(
        name="methods_by_quality",
        title="The main methods at each probe quality",
        caption="Each row is the mean over one family of galleries. Bars span its lowest and highest "
        "gallery.",
        source="recall",
        paper=_counterpart(run, "Fig. 7"),
        panels=[
            Panel(heading(metric), list(series(family, metric)))
            for family in run.families.values()
            for metric in RATES
        ],
        rows=[f"{name} family" for name in run.families],
        at=Axis("Probe quality", names=run.qualities),
        value=Axis("Rate (%)", "rate"),
        scope=run.scope(),
    )


def _side_by_side(run: Run) -> Table:
    first, second = run.main_methods[:2]

    def cells(scenario: Scenario) -> Iterator[str]:
        rows = {method: run.lead(scenario, method) for method in run.main_methods}
        for method, row in rows.items():
            mp, ma, accuracy = (percent(row[metric]) for metric in RATES)
            yield from (mp, ma, Best(accuracy) if method in leaders(run, scenario) else accuracy)
        yield from (points(rows[first][metric] - rows[second][metric]) for metric in RATES)

    return Table(
        name="main_methods",
        title="The main methods in every scenario",
        caption="MP recall, MA recall and accuracy in percent, and signed differences in points. Bold marks "
        f"the best or tied accuracy, before rounding. {standing(run)}",
        source="recall",
        paper=_counterpart(run, "Tab. 5"),
        columns=grouped([*run.main_methods, f"{first} {MINUS} {second}"], *SHORT_HEADINGS),
        **by_scenario(run, cells),
    )


def _with_tpir(run: Run) -> Chart:
    def series(metric: str, quality: str) -> Iterator[Series]:
        for place, method in enumerate(run.main_methods):
            rows = [run.lead(Scenario(gallery, quality), method) for gallery in run.bookends]
            at = dodged(range(len(rows)), place, len(run.main_methods))
            yield Series.of(run.method_styles[method].dots, at, rows, metric)

    return Chart(
        name="recall_and_tpir",
        title="Both recalls beside TPIR",
        caption="TPIR is the share of accepted MP searches that return the mate, and is missing where a "
        "method accepts none. It rises with strictness alone, so read it with the recalls, whose bars are "
        "95% intervals.",
        source="recall",
        paper=_counterpart(run, "Fig. 8"),
        at=Axis("Gallery", names=[each.name for each in run.bookends]),
        scope=run.scope(),
        **metrics_by_quality(run, ("recall_mp", "recall_ma", "tpir"), series),
    )
