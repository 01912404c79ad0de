"""Draws what is inside one panel of a chart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib import colormaps

from ...tasks.arrays import Floats
from .canvas import Box, Canvas
from .exhibits import Area, Cells, Chart, Face, Level, Mark, Numbers, Series
from .scales import Scale, placed
from .words import percent

SHADES = colormaps["viridis"]
AREA_ALPHA = 0.55
_NUMBERED = 0.34
"""A cell of a heat map shows its number if it is wider than this."""


def extents(marks: Sequence[Mark], axis: Literal["at", "value"]) -> Iterator[Numbers]:
    """All that must fit on an axis."""
    for mark in marks:
        match mark:
            case Series():
                yield from [mark.at] if axis == "at" else [mark.value, mark.low, mark.high]
            case Area():
                yield mark.edges if axis == "at" else [0, *mark.value]
            case Level() if mark.axis == axis:
                yield [mark.place]
            case Cells():
                yield [each + side for each in getattr(mark, axis) for side in (-0.5, 0.5)]


@dataclass(frozen=True)
class Plot:
    canvas: Canvas
    chart: Chart
    box: Box
    x: Scale
    y: Scale
    shade: Scale

    def xs(self, places: Floats) -> Floats:
        return self.box.left + (places - self.x.low) / (self.x.high - self.x.low) * self.box.width

    def ys(self, places: Floats) -> Floats:
        """Names read downwards, and numbers grow upwards."""
        share = (places - self.y.low) / (self.y.high - self.y.low)
        downwards = (self.chart.at if self.chart.sideways else self.chart.value).names
        return self.box.top + (share if downwards else 1 - share) * self.box.height

    def inches(self, at: Numbers, value: Numbers) -> tuple[Floats, Floats]:
        along, across = placed(self.chart.at, at), placed(self.chart.value, value)
        return (self.xs(across), self.ys(along)) if self.chart.sideways else (self.xs(along), self.ys(across))

    def draw(self, mark: Mark) -> None:
        match mark:
            case Series():
                self._series(mark)
            case Area():
                corners = self.inches(np.repeat(mark.edges, 2), [0, *np.repeat(mark.value, 2), 0])
                self.canvas.fill([np.column_stack(corners)], mark.style.colour, AREA_ALPHA)
            case Level():
                xs, ys = self.inches([mark.place] * 2, [mark.place] * 2)
                if (mark.axis == "at") != self.chart.sideways:
                    self.canvas.line(xs, [self.box.top, self.box.bottom], mark.style, 0.9)
                else:
                    self.canvas.line([self.box.left, self.box.right], ys, mark.style, 0.9)
            case Cells():
                self._cells(mark)
            case Face():
                self.canvas.picture(self.box, mark.png)
                if mark.style.label:
                    self.canvas.line(*self.box.outline, mark.style, 2.2)

    def _series(self, series: Series) -> None:
        if len(series.low):
            at, low, high = (np.array(each, float) for each in (series.at, series.low, series.high))
            at, low, high = (each[np.isfinite(low + high)] for each in (at, low, high))
            if series.interval == "band" and len(at) > 1:
                corners = self.inches(np.r_[at, at[::-1]], np.r_[low, high[::-1]])
                self.canvas.fill([np.column_stack(corners)], series.style.colour, 0.18)
            else:
                ends = self.inches(np.array([at, at]), np.array([low, high]))
                self.canvas.strokes(*ends, series.style.colour, 0.9)
        self.canvas.line(*self.inches(series.at, series.value), series.style)

    def _cells(self, cells: Cells) -> None:
        at = np.add.outer(cells.at, [-0.5, 0.5, 0.5, -0.5])
        value = np.add.outer(cells.value, [-0.5, -0.5, 0.5, 0.5])
        share = (100 * np.array(cells.rate) - self.shade.low) / (self.shade.high - self.shade.low)
        self.canvas.fill(list(np.stack(self.inches(at, value), axis=-1)), SHADES(share))
        if self.box.width / (self.x.high - self.x.low) > _NUMBERED:
            for x, y, rate, light in zip(
                *self.inches(cells.at, cells.value), cells.rate, share > 0.55, strict=True
            ):
                self.canvas.text(x, y, percent(rate), color="black" if light else "white")
