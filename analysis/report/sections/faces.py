"""Example searches and degradations, from the thumbnails that a run with `report.faces=true` saved."""

from collections.abc import Iterator, Sequence

from ..exhibits import Chart, Face, Panel, Part
from ..run import Run
from ..styles import MA, MP, Style
from ..thumbnails import Example, Thumbnail, examples, ladder
from ..words import consensus_paper

_MATE, _OTHER = Style("the mate", MP.colour), Style("another identity", MA.colour, dash="--")


def parts(run: Run) -> Iterator[Part]:
    if not (run.thumbnails and run.report.figures):
        return
    shown = examples(run.experiment)
    charts = []
    if searches := [each for each in shown if _face(run, each.probe)]:
        charts.append(_searches(run, searches))
    if len(steps := [each for each in ladder(run.experiment, shown) if _face(run, each)]) > 1:
        charts.append(_degradations(run, steps))
    if charts:
        yield "The data set's licence may forbid passing on these images, and with them this report."
        yield from charts


def _face(run: Run, thumbnail: Thumbnail, style: Style = Style()) -> list[Face]:  # noqa: B008
    """Empty if it was not saved."""
    png = run.thumbnails.get(thumbnail.name(run.experiment))
    return [Face(style, png)] if png else []


def _searches(run: Run, searches: Sequence[Example]) -> Chart:
    person = run.experiment.cohort().person

    def panels(search: Example) -> Iterator[Panel]:
        yield Panel(f"{search.probe.quality} probe", _face(run, search.probe))
        for matcher, image in search.returned.items():
            is_mate = image and person[image.row] == person[search.probe.row]
            yield Panel(matcher, _face(run, image, _MATE if is_mate else _OTHER) if image else [])

    return Chart(
        name="faces_searches",
        title="A probe, and each matcher's rank-1 image",
        caption="The seed picked the probe, whatever its outcome. "
        f"These are searches of the first trial, by {len(searches[0].returned)} of {run.pool} matchers.",
        paper=consensus_paper("Fig. 2"),
        panels=[panel for search in searches for panel in panels(search)],
        rows=[f"{search.kind} search" for search in searches],
        scope=run.scope(searches[0].scenario.gallery),
    )


def _degradations(run: Run, steps: Sequence[Thumbnail]) -> Chart:
    return Chart(
        name="faces_qualities",
        title="One probe at each quality",
        caption="As the config defines the qualities, before any matcher's own preprocessing.",
        paper=consensus_paper("Fig. 4"),
        panels=[Panel(each.quality, _face(run, each)) for each in steps],
    )
