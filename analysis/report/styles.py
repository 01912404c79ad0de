"""Colours and markers. The palettes are Okabe and Ito's and Paul Tol's, made for colour-blind readers."""

from collections.abc import Iterable
from typing import NamedTuple


class Style(NamedTuple):
    label: str = ""
    """For the legend; a style without one is not listed."""
    colour: str = "#222222"
    marker: str = ""
    dash: str = "-"

    @property
    def dots(self) -> Style:
        """With no line between the markers."""
        return self._replace(dash="none")


_METHODS = (
    *("#0072b2", "#e69f00", "#997700", "#d55e00", "#009e73", "#44bb99", "#882255", "#cc79a7", "#56b4e9"),
    *("#000000", "#332288", "#999933", "#777777"),
)
_OTHERS = (
    *("#332288", "#cc6677", "#117733", "#999933", "#aa4499", "#44aa99", "#661100", "#6699cc", "#888888"),
    "#000000",
)
_MARKERS = "osv^DPX<>*h"
MOST_STYLES = len(_OTHERS)
GREY = "#8a8a8a"
MP, MA = Style("MP", _OTHERS[0], "o"), Style("MA", _OTHERS[1], "s")
RING = "O"
"""A marker that fits around any other."""


def of_methods(names: Iterable[str]) -> dict[str, Style]:
    """Give every method that is defined, so that leaving one out of a run moves no other's colour."""
    return _styled(names, _METHODS)


def of_others(names: Iterable[str], after: int = 0) -> dict[str, Style]:
    """For galleries, policies or matchers, in colours apart from those of the paper's three methods.

    `after` leaves the first colours to what has them elsewhere.
    """
    return _styled(names, _OTHERS[after:] + _OTHERS[:after])


def _styled(names: Iterable[str], colours: tuple[str, ...]) -> dict[str, Style]:
    return {
        name: Style(name, colours[place % len(colours)], _MARKERS[place % len(_MARKERS)])
        for place, name in enumerate(names)
    }
