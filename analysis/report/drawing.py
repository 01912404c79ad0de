"""From charts to their files: the frames, labels and legend around the marks."""

import warnings
from collections.abc import Iterable, Sequence

import matplotlib.style
import numpy as np

from .canvas import Box, Canvas
from .exhibits import Chart
from .fonts import FAMILY, missing, shortened, width_of
from .layout import EDGE, LINE, LONGEST, WIDTH, Key, Layout, widest
from .marks import AREA_ALPHA, SHADES, Plot
from .styles import Style
from .words import capital

type Figures = dict[str, dict[str, bytes]]
"""By name and format."""

_GRID, _FRAME = "#e4e4e4", "#777777"
_SETTINGS = {
    "font.size": 7.5,
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "lines.solid_capstyle": "butt",
    # Publishers refuse matplotlib's usual Type 3 fonts.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "matesweep",
}


def figures_of(charts: Iterable[Chart], simulated: bool, fonts: Sequence[str]) -> tuple[Figures, list[str]]:
    """And notes on the fonts. The user's own matplotlib settings have no say."""
    unknown = missing(fonts)
    settings = _SETTINGS | {
        "font.family": [FAMILY, *(each for each in fonts if each not in unknown), "sans-serif"]
    }
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        figures = {chart.name: drawn(chart, simulated).saved() for chart in charts}
    notes = [f"report.fonts: matplotlib knows no font {each}." for each in unknown]
    if any(str(each.message).startswith("Glyph") for each in caught):
        notes.append("The PDF and PNG figures lack some letters. Name a font that has them in report.fonts.")
    return figures, notes


def drawn(chart: Chart, simulated: bool) -> Canvas:
    layout = Layout(chart, heading=bool(chart.scope) or simulated)
    canvas = Canvas(layout.total_width, layout.total_height)
    scope = shortened(capital(chart.scope), layout.total_width - 1.3)
    canvas.text(EDGE, EDGE + 0.04, scope, "left", color="#555555")
    if simulated:
        canvas.text(layout.total_width - EDGE, EDGE + 0.04, "simulated data", "right", color="#a33000")
    for key in layout.keys:
        _key(canvas, key)
    if chart.shade:
        _colour_bar(canvas, layout)
    for place in range(len(chart.panels)):
        _panel(canvas, layout, place)
    _axis_labels(canvas, layout)
    return canvas


def _panel(canvas: Canvas, layout: Layout, place: int) -> None:
    chart, box = layout.chart, layout.box(place)
    plot = Plot(canvas, chart, box, layout.xs[place], layout.ys[place], layout.shade)
    if layout.every_title or place < layout.columns:
        title = shortened(chart.panels[place].title, box.width + min(layout.gap, 0.16) - 0.04)
        canvas.text(box.left + box.width / 2, box.top - 0.1, title)
    xs, ys = plot.xs(np.array(list(plot.x.ticks))), plot.ys(np.array(list(plot.y.ticks)))
    if not chart.shade:
        canvas.strokes([xs, xs], np.outer([box.top, box.bottom], np.ones_like(xs)), _GRID, 0.5)
        canvas.strokes(np.outer([box.left, box.right], np.ones_like(ys)), [ys, ys], _GRID, 0.5)
    for mark in chart.panels[place].marks:
        plot.draw(mark)
    if not layout.faces:
        canvas.line(*box.outline, Style(colour=_FRAME), 0.5)
    if layout.y.shared == "panel" or place % layout.columns == 0:
        for y, label in zip(ys, plot.y.ticks.values(), strict=True):
            canvas.text(box.left - 0.05, y, shortened(label, LONGEST), "right")
    if layout.x.shared != "chart" or place + layout.columns >= len(chart.panels):
        _labels_below(plot, dict(zip(xs, plot.x.ticks.values(), strict=True)), layout.slant)


def _labels_below(plot: Plot, labels: dict[float, str], slant: int) -> None:
    """Numbers are thinned until they stay apart, and clear of those of the next panel."""
    box = plot.box
    if slant:
        for x, label in labels.items():
            plot.canvas.text(x, box.bottom + 0.07, shortened(label, LONGEST), "right", rotation=slant)
        return
    spacing = min(np.diff(list(labels)), default=WIDTH)
    step = int((widest([plot.x]) + 0.04) / spacing) + 1
    zero = next((place for place, label in enumerate(labels.values()) if label == "0"), 0)
    for x, label in list(labels.items())[zero % step :: step]:
        if abs(x - (box.left + box.width / 2)) + width_of(label) / 2 < box.width / 2 + 0.07:
            plot.canvas.text(x, box.bottom + 0.1, label)


def _axis_labels(canvas: Canvas, layout: Layout) -> None:
    canvas.text((layout.left + layout.right) / 2, layout.bottom + layout.below + LINE / 2, layout.x.label)
    canvas.text(EDGE + 0.04, (layout.top + layout.bottom) / 2, layout.y.label, rotation=90)
    for row, label in enumerate(layout.chart.rows):
        x, y = EDGE + 0.04 + LINE * bool(layout.y.label), layout.top + row * layout.pitch + layout.height / 2
        canvas.text(x, y, shortened(label, layout.pitch - 0.05), rotation=90)


def _colour_bar(canvas: Canvas, layout: Layout) -> None:
    label, top, shade = layout.chart.shade, layout.bar + 0.03, layout.shade
    left, length = EDGE + width_of(label) + 0.15, 2.0
    canvas.text(EDGE, top + 0.07, label, "left")
    edges = np.linspace(0, 1, 65)
    steps = [Box(left + length * edge, top + 0.02, length * edges[1], 0.1) for edge in edges[:-1]]
    canvas.fill([np.column_stack(each.outline) for each in steps], SHADES(edges[:-1] + edges[1] / 2))
    for place, tick in shade.ticks.items():
        canvas.text(left + length * (place - shade.low) / (shade.high - shade.low), top + 0.21, tick)


def _key(canvas: Canvas, key: Key) -> None:
    x, y, style, is_area = key
    if is_area:
        canvas.fill([np.column_stack(Box(x, y - 0.045, 0.26, 0.09).outline)], style.colour, AREA_ALPHA)
    else:
        canvas.line([x, x + 0.26], [y, y], style._replace(marker=""))
        canvas.line([x + 0.13], [y], style)
    canvas.text(x + 0.32, y, style.label, "left")
