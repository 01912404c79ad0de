"""Where the parts of a chart go. Lengths are in inches."""

import math
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from .canvas import Box
from .exhibits import Area, Axis, Cells, Chart, Face
from .fonts import shortened, width_of
from .marks import extents
from .scales import Scale, scale_of
from .styles import Style

WIDTH = 7.0
"""Both columns of a journal's page. A chart grows beyond it only if its panels would be unreadable."""
LINE, EDGE, LONGEST = 0.17, 0.1, 1.9
_NARROWEST_CHART, _WRAP, _SLANT = 4.0, 4, 40


class Key(NamedTuple):
    """An entry of the legend."""

    x: float
    y: float
    style: Style
    is_area: bool


class Layout:
    def __init__(self, chart: Chart, heading: bool) -> None:
        self.chart = chart
        self.marks = [mark for panel in chart.panels for mark in panel.marks]
        self.faces = any(isinstance(mark, Face) for mark in self.marks)
        self.rows = len(chart.rows) or math.ceil(len(chart.panels) / _WRAP)
        self.columns = math.ceil(len(chart.panels) / self.rows)

        self.x, self.y = (chart.value, chart.at) if chart.sideways else (chart.at, chart.value)
        along, across = self._scales("at"), self._scales("value")
        self.xs, self.ys = (across, along) if chart.sideways else (along, across)
        rates = [mark.rate for mark in self.marks if isinstance(mark, Cells)]
        self.shade = scale_of(Axis(kind="rate"), rates, tight=True)

        beside = widest(self.ys) + 0.06
        self.left = EDGE + LINE * (bool(self.y.label) + bool(chart.rows)) + beside
        self.gap = 0.07 if self.faces else 0.16 + beside * (self.y.shared == "panel")
        self.gap += 0.08 * (self.x.shared == "panel")
        self.width, self.height = self._panel_size()
        self.right = self.left + self.columns * (self.width + self.gap) - self.gap
        self.slant, self.below = self._room_below()
        self.total_width = max(self.right + 2 * EDGE, _NARROWEST_CHART)

        self.keys = list(self._keys(EDGE + LINE * heading))
        self.bar = self.keys[-1].y + LINE / 2 if self.keys else EDGE + LINE * heading
        titled = any(panel.title for panel in chart.panels)
        self.top = self.bar + 2.2 * LINE * bool(chart.shade) + (1.4 * LINE if titled else 0.08)
        self.every_title = self.faces or not chart.rows
        """Otherwise those of the first row stand for their columns."""
        self.pitch = self.height + (1.4 * LINE if self.every_title else 0.12)
        self.pitch += self.below * (self.x.shared != "chart")
        self.bottom = self.top + (self.rows - 1) * self.pitch + self.height
        self.total_height = self.bottom + self.below + LINE * bool(self.x.label) + EDGE

    def box(self, place: int) -> Box:
        row, column = divmod(place, self.columns)
        left, top = self.left + column * (self.width + self.gap), self.top + row * self.pitch
        return Box(left, top, self.width, self.height)

    def _scales(self, which: Literal["at", "value"]) -> list[Scale]:
        """One for each panel."""
        axis, panels = getattr(self.chart, which), self.chart.panels
        if self.faces:
            return [Scale(0, 1, {})] * len(panels)
        reach = {"chart": len(panels), "row": self.columns, "panel": 1}[axis.shared]
        scales = []
        for start in range(0, len(panels), reach):
            marks = [mark for panel in panels[start : start + reach] for mark in panel.marks]
            scales += [scale_of(axis, extents(marks, which), tight=bool(self.chart.shade))] * reach
        return scales

    def _panel_size(self) -> tuple[float, float]:
        room = (WIDTH - self.left - 2 * EDGE + self.gap) / self.columns - self.gap
        narrowest = max(0.9, 0.12 * len(self.x.names))
        if self.faces:
            return (min(room, 1.0),) * 2
        if self.chart.square:
            return (max(min(room, 2.2), narrowest),) * 2
        width = max(min(room, max(4.2, 0.25 * len(self.x.names))), narrowest)
        if self.y.names:
            return width, max((0.19 if self.rows == 1 else 0.135) * len(self.y.names), 0.8)
        return width, max(min(max(0.7 * width, 1.1), 2.1, 4.6 / self.rows), 0.9)

    def _room_below(self) -> tuple[int, float]:
        """The angle of the labels below a panel, and the height that they take."""
        longest, names = widest(self.xs), len(self.x.names)
        if not names or longest + 0.05 <= self.width / names:
            return 0, 0 if self.faces else LINE
        fits = self.width >= 0.2 * names and longest * math.cos(math.radians(_SLANT)) < self.left
        slant = _SLANT if fits else 90
        return slant, longest * math.sin(math.radians(slant)) + LINE

    def _keys(self, top: float) -> Iterator[Key]:
        """Line after line."""
        entries = {
            mark.style: isinstance(mark, Area)
            for mark in self.marks
            if not isinstance(mark, Cells) and mark.style.label
        }
        x, y = EDGE, top + LINE / 2
        for style, is_area in entries.items():
            label = shortened(style.label, 3)
            if x + 0.32 + width_of(label) > self.total_width - EDGE:
                x, y = EDGE, y + LINE
            yield Key(x, y, style._replace(label=label), is_area)
            x += 0.48 + width_of(label)


def widest(scales: Iterable[Scale]) -> float:
    labels = {label for scale in scales for label in scale.ticks.values()}
    return min(max(map(width_of, labels), default=0), LONGEST)
