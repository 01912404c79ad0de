"""From charts to their files: the layout of panels, labels and legend. Lengths are in inches."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import matplotlib.style
import numpy as np

from .canvas import FONT_SIZE, Box, Canvas, shortened, width_of
from .exhibits import Area, Axis, Cells, Chart, Face, Level, Panel
from .marks import AREA_ALPHA, SHADES, Plot, extents
from .scales import Scale, scale_of
from .styles import Style
from .words import capital

WIDTH = 7.0
"""Both columns of a journal's page."""
_LINE, _EDGE, _LONGEST = 0.17, 0.1, 1.9
_SLANT = 40
_GRID, _FRAME = "#e4e4e4", "#777777"


def drawn(charts: Iterable[Chart], simulated: bool, fonts: Sequence[str]) -> tuple[dict[str, dict[str, bytes]], bool]:
    """Each chart's files by format, and whether the fonts lacked a letter."""
    settings = {
        "font.family": ["DejaVu Sans", *fonts, "sans-serif"],
        "font.size": FONT_SIZE,
        "text.parse_math": False,
        "text.hinting": "no_hinting",
        "lines.solid_capstyle": "butt",
        # Publishers refuse matplotlib's usual Type 3 fonts.
        "pdf.fonttype": 42,
        "svg.fonttype": "none",
        "svg.hashsalt": "matesweep",
    }
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        files = {chart.name: _Layout(chart, simulated).draw().saved() for chart in charts}
    return files, any(str(each.message).startswith("Glyph") for each in caught)


class _Layout:
    def __init__(self, chart: Chart, simulated: bool) -> None:
        self.chart, self.simulated = chart, simulated
        self.marks = [mark for panel in chart.panels for mark in panel.marks]
        self.faces = isinstance(self.marks[0], Face)
        self.x, self.y = (chart.value, chart.at) if chart.sideways else (chart.at, chart.value)
        along, across = self._scales("at"), self._scales("value")
        self.xs, self.ys = (across, along) if chart.sideways else (along, across)
        self.shade = scale_of(Axis(kind="rate"), [m.rate for m in self.marks if isinstance(m, Cells)], True)

        self.rows = -(-len(chart.panels) // chart.columns)
        self.columns = -(-len(chart.panels) // self.rows) if chart.columns == 4 else chart.columns
        self.columns = min(self.columns, len(chart.panels))
        beside = _widest(self.ys) + 0.06
        self.left = _EDGE + _LINE * bool(self.y.label) + beside
        self.gap = 0.07 if self.faces else 0.16 + beside * self.y.free
        room = (WIDTH - self.left - 2 * _EDGE + self.gap) / self.columns - self.gap
        self.width = min(room, 1.1 if self.faces else 3.2 if chart.square else 4.2)
        self.height = self.width if chart.square else min(max(0.7 * self.width, 1.1), 2.1, 5 / self.rows)
        self.height = max(self.height, 0.135 * len(self.ys[0].ticks), 0 if chart.square else 0.8)

        self.slanted = bool(self.x.names) and _widest(self.xs) + 0.05 > self.width / len(self.x.names)
        self.slant = 90 if self.width < 0.17 * len(self.x.names) else _SLANT
        self.below = 0 if self.faces else _LINE
        if self.slanted:
            self.below = _widest(self.xs) * np.sin(np.radians(self.slant)) + _LINE
            if _widest(self.xs) * np.cos(np.radians(self.slant)) > self.left:
                self.slant, self.below = 90, _widest(self.xs) + _LINE
        self.total = max(self.left + self.columns * (self.width + self.gap) - self.gap + 2 * _EDGE, 4)

    def _scales(self, which: Literal["at", "value"]) -> list[Scale]:
        """One for each panel."""
        axis, panels = getattr(self.chart, which), self.chart.panels
        if self.faces:
            return [Scale(0, 1, {})] * len(panels)
        if axis.free:
            return [scale_of(axis, extents(panel.marks, which)) for panel in panels]
        return [scale_of(axis, extents(self.marks, which), bool(self.chart.shade))] * len(panels)

    def draw(self) -> Canvas:
        chart, legend = self.chart, list(self._legend())
        heading = _LINE * bool(chart.scope or self.simulated)
        top = _EDGE + heading + (legend[-1][1] + _LINE if legend else 0) + 2.2 * _LINE * bool(chart.shade)
        title = 1.4 * _LINE if any(panel.title for panel in chart.panels) else 0.08
        pitch = title + self.height + (self.below if self.x.free else 0.03)
        bottom = top + (self.rows - 1) * pitch + title + self.height
        canvas = Canvas(self.total, bottom + self.below + _LINE * bool(self.x.label) + _EDGE)

        canvas.text(_EDGE, _EDGE + 0.04, shortened(capital(chart.scope), self.total - 1.3), "left", color="#555555")
        if self.simulated:
            canvas.text(self.total - _EDGE, _EDGE + 0.04, "simulated data", "right", color="#a33000")
        for x, y, style, is_area in legend:
            _key(canvas, x, _EDGE + heading + y + 0.07, style, is_area)
        if chart.shade:
            self._colour_bar(canvas, top - 2 * _LINE)
        for place, panel in enumerate(chart.panels):
            row, column = divmod(place, self.columns)
            box = Box(self.left + column * (self.width + self.gap), top + row * pitch + title, self.width, self.height)
            self._panel(Plot(canvas, chart, box, self.xs[place], self.ys[place], self.shade), panel, place)
        middle = self.left + (self.columns * (self.width + self.gap) - self.gap) / 2
        canvas.text(middle, bottom + self.below + _LINE / 2, self.x.label)
        canvas.text(_EDGE + 0.04, (top + title + bottom) / 2, self.y.label, rotation=90)
        return canvas

    def _panel(self, plot: Plot, panel: Panel, place: int) -> None:
        canvas, box = plot.canvas, plot.box
        room = box.width + min(self.gap, 0.16) - 0.05
        canvas.text(box.left + box.width / 2, box.top - 0.1, shortened(panel.title, room))
        xs, ys = plot.xs(np.array(list(plot.x.ticks))), plot.ys(np.array(list(plot.y.ticks)))
        if not self.chart.shade:
            canvas.strokes([xs, xs], np.outer([box.top, box.bottom], xs * 0 + 1), _GRID, 0.5)
            canvas.strokes(np.outer([box.left, box.right], ys * 0 + 1), [ys, ys], _GRID, 0.5)
        for mark in panel.marks:
            plot.draw(mark)
        if not self.faces:
            canvas.line(*box.outline, Style(colour=_FRAME), 0.5)
        if self.y.free or place % self.columns == 0:
            for y, label in zip(ys, plot.y.ticks.values(), strict=True):
                canvas.text(box.left - 0.05, y, shortened(label, _LONGEST), "right")
        if self.x.free or place + self.columns >= len(self.chart.panels):
            self._x_labels(plot, dict(zip(xs, plot.x.ticks.values(), strict=True)))

    def _x_labels(self, plot: Plot, labels: dict[float, str]) -> None:
        if self.slanted:
            for x, label in labels.items():
                short = shortened(label, _LONGEST)
                plot.canvas.text(x, plot.box.bottom + 0.07, short, "right", rotation=self.slant)
            return
        spacing = min(np.diff(list(labels)), default=WIDTH)
        for x, label in list(labels.items())[:: int((_widest([plot.x]) + 0.04) / spacing) + 1]:
            if x + width_of(label) / 2 < plot.box.right + 0.08 and x - width_of(label) / 2 > plot.box.left - 0.08:
                plot.canvas.text(x, plot.box.bottom + 0.1, label)

    def _legend(self) -> Iterator[tuple[float, float, Style, bool]]:
        """Where each entry goes, line after line, and whether it stands for an area."""
        entries = {
            mark.style._replace(marker="") if isinstance(mark, Level) else mark.style: isinstance(mark, Area)
            for mark in self.marks
            if not isinstance(mark, Cells) and mark.style.label
        }
        x, y = _EDGE, 0.0
        for style, is_area in entries.items():
            label = shortened(style.label, 3)
            if x + 0.32 + width_of(label) > self.total - _EDGE:
                x, y = _EDGE, y + _LINE
            yield x, y, style._replace(label=label), is_area
            x += 0.48 + width_of(label)

    def _colour_bar(self, canvas: Canvas, top: float) -> None:
        left, length, shade = _EDGE + width_of(self.chart.shade) + 0.15, 2.0, self.shade
        canvas.text(_EDGE, top + 0.07, self.chart.shade, "left")
        edges = np.linspace(0, 1, 65)
        steps = [Box(left + length * edge, top + 0.02, length * edges[1], 0.1) for edge in edges[:-1]]
        canvas.fill([np.column_stack(each.outline) for each in steps], SHADES(edges[:-1] + edges[1] / 2))
        for place, label in shade.ticks.items():
            canvas.text(left + length * (place - shade.low) / (shade.high - shade.low), top + 0.21, label)


def _key(canvas: Canvas, x: float, y: float, style: Style, is_area: bool) -> None:
    if is_area:
        canvas.fill([np.column_stack(Box(x, y - 0.045, 0.26, 0.09).outline)], style.colour, AREA_ALPHA)
    else:
        canvas.line([x, x + 0.26], [y, y], style._replace(marker=""))
        canvas.line([x + 0.13], [y], style)
    canvas.text(x + 0.32, y, style.label, "left")


def _widest(scales: Iterable[Scale]) -> float:
    labels = {label for scale in scales for label in scale.ticks.values()}
    return min(max(map(width_of, labels), default=0), _LONGEST)
