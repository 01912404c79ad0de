"""What a section of the report consists of: tables and charts, as plain values."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from ...tasks.arrays import Floats
from .styles import Style

type Numbers = Sequence[float] | Floats


@dataclass(frozen=True, kw_only=True)
class Exhibit:
    name: str
    """Of its files. It never comes from a user."""
    title: str
    caption: str
    """How to read it."""
    source: str = ""
    """The table that has its numbers in full."""
    paper: str = ""
    """Its counterpart in one of the two papers."""


class Best(str):
    """A cell that stands out."""


@dataclass(frozen=True, kw_only=True)
class Table(Exhibit):
    labels: Sequence[str]
    """The headings of the columns of text, which come first."""
    columns: Sequence[tuple[str, str]] = ()
    """The group, which may be empty, and the heading of each column of numbers."""
    rows: Sequence[Sequence[str]]


def grouped(groups: Iterable[str], *headings: str) -> list[tuple[str, str]]:
    """The same columns under each group."""
    return [(group, heading) for group in groups for heading in headings]


def plain(*headings: str) -> list[tuple[str, str]]:
    return grouped([""], *headings)


class Axis(NamedTuple):
    label: str = ""
    kind: Literal["linear", "whole", "log", "rate", "points"] = "linear"
    """`rate` and `points` show fractions in percent, and a `rate` stays within 0 and 100."""
    names: Sequence[str] = ()
    """Categories, at 0, 1, 2 ..."""
    shared: Literal["chart", "row", "panel"] = "chart"
    """How far one range reaches."""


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
        """From a column of some rows, and its `_low` and `_high` if there are any."""
        value, low, high = (
            [row.get(metric + end, math.nan) for row in rows] for end in ("", "_low", "_high")
        )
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


type Mark = Series | Area | Level | Cells | Face


class Panel(NamedTuple):
    title: str
    marks: Sequence[Mark]


@dataclass(frozen=True, kw_only=True)
class Chart(Exhibit):
    panels: Sequence[Panel]
    at: Axis = field(default_factory=Axis)
    value: Axis = field(default_factory=Axis)
    scope: str = ""
    """What all the panels have in common, such as the gallery. The figure shows it, to stand on its own."""
    rows: Sequence[str] = ()
    """The label of each row of panels. Without any, the panels wrap."""
    sideways: bool = False
    """`at` runs down the side, and `value` along the bottom."""
    square: bool = False
    shade: str = ""
    """What the colours of cells stand for."""


type Part = str | Table | Chart
"""Text is a paragraph."""


class Section(NamedTuple):
    name: str
    title: str
    parts: Sequence[Part]


def dodged(places: Iterable[float], rank: int, among: int, apart: float = 0.24) -> list[float]:
    """The places of one of several series, moved aside so that their intervals stay apart."""
    return [each + (rank - (among - 1) / 2) * apart for each in places]
