"""A matplotlib figure that is drawn on in inches from its top left corner.

Artists go straight onto the figure. Axes, their ticks and a layout engine would take most of the time that a
run has for its report, and would take it again for each format.
"""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox
from numpy.typing import ArrayLike
from PIL import Image

from .fonts import font_for
from .styles import RING, Style
from .words import printable

DPI = 200
_MOST_MARKERS = 12
"""On a line."""
_UNDATED: dict[str, dict[str, Any]] = {
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
    "png": {"pil_kwargs": {"compress_level": 3}},
}


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def outline(self) -> tuple[list[float], list[float]]:
        xs = [self.left, self.right, self.right, self.left, self.left]
        return xs, [self.top, self.top, self.bottom, self.bottom, self.top]


class Canvas:
    def __init__(self, width: float, height: float) -> None:
        self.figure = Figure((width, height), dpi=DPI)
        self._inches = Affine2D().scale(1, -1).translate(0, height) + self.figure.dpi_scale_trans

    def text(self, x: float, y: float, text: str, align: str = "center", **options: Any) -> None:
        self.figure.text(
            x,
            y,
            printable(text),
            fontproperties=font_for(printable(text)),
            transform=self._inches,
            horizontalalignment=align,
            verticalalignment="center_baseline",
            rotation_mode="anchor",
            **options,
        )

    def line(self, xs: ArrayLike, ys: ArrayLike, style: Style, width: float = 1.1) -> None:
        """NaN breaks it."""
        marker: dict[str, Any] = {"marker": style.marker, "markersize": 3.4, "markeredgewidth": 0.4}
        if style.marker == RING:
            marker = {"marker": "o", "markersize": 8, "markeredgewidth": 1, "markerfacecolor": "none"}
        if style.dash != "none":
            marker["markevery"] = -(-np.size(xs) // _MOST_MARKERS) or 1
        pen: dict[str, Any] = {"linewidth": width, "linestyle": style.dash, "color": style.colour}
        self.figure.add_artist(Line2D(xs, ys, transform=self._inches, zorder=1, **pen, **marker))

    def strokes(self, xs: ArrayLike, ys: ArrayLike, colour: str, width: float) -> None:
        """Separate straight lines, as one artist. Each argument is (end, line)."""
        broken = (np.insert(np.asarray(each, float), 2, np.nan, axis=0).T.ravel() for each in (xs, ys))
        self.line(next(broken), next(broken), Style(colour=colour), width)

    def fill(self, shapes: Sequence[ArrayLike], colours: Any, alpha: float = 1) -> None:
        """Each shape is (corner, x or y)."""
        self.figure.add_artist(
            PolyCollection(
                shapes,
                facecolors=colours,
                alpha=alpha,
                linewidths=0,
                antialiaseds=alpha < 1,
                transform=self._inches,
                zorder=1,
            )
        )

    def picture(self, box: Box, png: bytes) -> None:
        corners = Bbox.from_extents(box.left, box.top, box.right, box.bottom)
        image = BboxImage(TransformedBbox(corners, self._inches), interpolation="bicubic", zorder=1)
        image.set_data(np.asarray(Image.open(io.BytesIO(png)).convert("RGB")))
        self.figure.add_artist(image)

    def saved(self) -> dict[str, bytes]:
        """By format."""
        files = {}
        for form, options in _UNDATED.items():
            file = io.BytesIO()
            self.figure.savefig(file, format=form, dpi=DPI, **options)
            files[form] = file.getvalue()
        return files
