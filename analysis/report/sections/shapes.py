"""The shapes of table and chart that several sections share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ....tasks.experiment import Scenario
from ....tasks.galleries import Gallery
from ...settings import RATES
from ..exhibits import Axis, Mark, Panel, grouped
from ..run import Run
from ..words import heading

type Cells = Callable[[Scenario], Iterable[str]]

RATE_HEADINGS = [heading(metric) for metric in RATES]
SHORT_HEADINGS = "MP", "MA", "Accuracy"
"""For tables that repeat the three rates."""
RATE_BY_ROW = Axis(kind="rate", shared="row")


def in_percent(metric: str) -> str:
    return f"{heading(metric)} (%)"


def by_scenario(run: Run, cells: Cells, galleries: Sequence[Gallery] = ()) -> dict[str, Any]:
    """The labels and rows of a table with a row for each scenario."""
    rows = [[each.quality, *_gallery(run, each.gallery), *cells(each)] for each in run.scenarios(galleries)]
    return {"labels": ["Quality", *_headings(run)], "rows": rows}


def across_qualities(run: Run, cells: Cells, *headings: str) -> dict[str, Any]:
    """The labels, columns and rows of a table with a row for each gallery, and columns for each quality."""
    rows = [
        [
            *_gallery(run, gallery),
            *(cell for each in run.qualities for cell in cells(Scenario(gallery, each))),
        ]
        for gallery in run.experiment.galleries
    ]
    columns = grouped(run.qualities, *headings) if headings else grouped([""], *run.qualities)
    return {"labels": _headings(run), "columns": columns, "rows": rows}


def along_ladder(run: Run, marks: Callable[[Scenario], Iterable[Mark]]) -> dict[str, Any]:
    """The panels and scope of a chart with a panel for each quality of the run's one gallery."""
    panels = [Panel(each.quality, list(marks(each))) for each in run.ladder]
    return {"panels": panels, "scope": run.scope(run.gallery)}


def metrics_by_quality(
    run: Run, metrics: Sequence[str], marks: Callable[[str, str], Iterable[Mark]]
) -> dict[str, Any]:
    """The panels, rows and value axis of a chart of metrics down and qualities across."""
    panels = [Panel(quality, list(marks(metric, quality))) for metric in metrics for quality in run.qualities]
    return {"panels": panels, "rows": [in_percent(each) for each in metrics], "value": RATE_BY_ROW}


def _headings(run: Run) -> list[str]:
    return ["Policy", "Gallery"] if len(run.policies) > 1 else ["Gallery"]


def _gallery(run: Run, gallery: Gallery) -> list[str]:
    return [gallery.policy, gallery.name] if len(run.policies) > 1 else [gallery.name]
