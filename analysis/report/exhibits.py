"""What a section of the report consists of: tables and charts, as plain values."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from .styles import Style

Numbers = Sequence[float]


@dataclass(frozen=True, kw_only=True)
class Exhibit:
    name: str
    """Of its files. It never comes from a user."""
    title: str
    caption: str
    """How to read it."""
    source: str = ""
    """The table in OUT/tables that has its numbers in full."""
    paper: str = ""
    """The item of a paper that it matches."""


class Best(str):
    """A cell that stands out."""


@dataclass(frozen=True, kw_only=True)
class Table(Exhibit):
    labels: Sequence[str]
    """The headings of the columns of text, which come first."""
    columns: Sequence[tuple[str, str]] = ()
    """The group, which may be empty, and the heading of each column of numbers."""
    rows: Sequence[Sequence[str]]


def plain(*headings: str) -> list[tuple[str, str]]:
    return [("", heading) for heading in headings]


class Axis(NamedTuple):
    label: str = ""
    kind: Literal["linear", "whole", "log", "rate", "points"] = "linear"
    """`rate` and `points` show fractions in percent, and a `rate` stays within 0 and 100."""
    names: Sequence[str] = ()
    """Categories, at 0, 1, 2 ..."""
    free: bool = False
    """Each panel has its own range."""


class Series(NamedTuple):
    style: Style
    at: Numbers
    value: Numbers
    low: Numbers = ()
    high: Numbers = ()
    interval: Literal["bars", "band"] = "bars"

    @classmethod
    def of(
        cls,
        style: Style,
        at: Iterable[float],
        rows: Sequence[Mapping[str, Any]],
        metric: str,
        interval: Literal["bars", "band"] = "bars",
    ) -> Self:
        """From a column of some rows, and its `_low` and `_high`."""
        value, low, high = ([row[metric + end] for row in rows] for end in ("", "_low", "_high"))
        return cls(style, list(at), value, low, high, interval)


class Area(NamedTuple):
    """Steps from zero, with one more edge than values."""

    style: Style
    edges: Numbers
    value: Numbers


class Level(NamedTuple):
    """A line across a panel, at a place on one axis."""

    style: Style
    axis: Literal["at", "value"]
    place: float


class Cells(NamedTuple):
    """A heat map of rates, with a unit square around each (at, value)."""

    at: Numbers
    value: Numbers
    rate: Numbers


class Face(NamedTuple):
    """Fills its panel, in a frame of its style's colour."""

    style: Style
    png: bytes


Mark = Series | Area | Level | Cells | Face


class Panel(NamedTuple):
    title: str
    marks: Sequence[Mark]


@dataclass(frozen=True, kw_only=True)
class Chart(Exhibit):
    panels: Sequence[Panel]
    at: Axis = Axis()
    value: Axis = Axis()
    scope: str = ""
    """What all the panels have in common, such as the gallery. The figure shows it, to stand on its own."""
    columns: int = 4
    sideways: bool = False
    """`at` runs down the side, and `value` along the bottom."""
    square: bool = False
    shade: str = ""
    """What the colours of cells stand for."""


def dodged(count: int, place: int, among: int) -> list[float]:
    """The places of `count` categories, moved aside so that the intervals of several series stay apart."""
    return [each + (place - (among - 1) / 2) * min(0.12, 0.7 / among) for each in range(count)]
