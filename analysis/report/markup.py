"""Tables as LaTeX, and the whole report as HTML. Text is escaped here and nowhere else."""

import base64
import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup, escape

from .exhibits import Best, Table
from .words import CLOSE, MINUS, OPEN, printable

PAGE_ROWS = 48
"""A longer table breaks across pages in LaTeX."""
OPEN_ROWS = 80
"""A longer table is folded in HTML."""
MOST_ROWS = 1000

_LATEX = {
    **{each: "\\" + each for each in "&%$#_{}"},
    # After a row's end, LaTeX would take these for its options.
    **{each: f"{{{each}}}" for each in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    MINUS: "$-$",
    "±": r"$\pm$",
    OPEN: r"\texttt{",
    CLOSE: "}",
}


class Grid(NamedTuple):
    """A table as it is set: without its empty columns, and without labels that repeat the row above."""

    labels: Sequence[str]
    groups: list[tuple[str, int]]
    """Each heading over columns of numbers, and how many it spans. Empty if there is no such heading."""
    headings: list[str]
    blocks: list[list[list[str]]]
    """The rows, in runs that have the same first label."""
    length: int
    """The rows of the table, of which no more than `MOST_ROWS` are set."""

    @property
    def letters(self) -> int:
        """About how wide it is at the least, so that a wide one can get smaller type. Numbers never wrap."""
        rows = [row for block in self.blocks for row in block]
        width = 0
        for place, (heading, *cells) in enumerate(zip([*self.labels, *self.headings], *rows, strict=True)):
            unbroken = " ".join(cells).split() if place < len(self.labels) else cells
            width += max(map(len, [*heading.split(), *unbroken]), default=0) + 2
        return width


def grid(table: Table) -> Grid:
    count, rows = len(table.labels), table.rows[:MOST_ROWS]
    kept = [place for place in range(len(table.columns)) if any(row[count + place] for row in rows)]
    columns = [table.columns[place] for place in kept]
    groups = [(group, len(list(run))) for group, run in groupby(group for group, _ in columns)]
    blocks: list[list[list[str]]] = []
    above: Sequence[str] = ()
    nested = len({row[0] for row in rows}) < len(rows)
    for row in rows:
        same = next(
            (place for place in range(count - 1) if row[: place + 1] != above[: place + 1]), count - 1
        )
        if not blocks or (nested and row[0] != above[0]):
            blocks.append([])
        blocks[-1].append([*[""] * same, *row[same:count], *(row[count + place] for place in kept)])
        above = row
    headings = [heading for _, heading in columns]
    return Grid(table.labels, groups * any(name for name, _ in groups), headings, blocks, len(table.rows))


def _marked_html(text: str) -> Markup:
    return Markup(str(escape(text)).replace(OPEN, "<code>").replace(CLOSE, "</code>"))


def _marked_latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(str.maketrans(_LATEX)))


def _latex_cell(text: str) -> str:
    escaped = _marked_latex(printable(text))
    return rf"\textbf{{{escaped}}}" if isinstance(text, Best) else escaped


_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "."),
    autoescape=select_autoescape(["html.j2"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.globals |= {"grid": grid, "PAGE_ROWS": PAGE_ROWS, "OPEN_ROWS": OPEN_ROWS, "MOST_ROWS": MOST_ROWS}
_TEMPLATES.tests |= {
    "best": lambda cell: isinstance(cell, Best),
    "table": lambda each: isinstance(each, Table),
}
_TEMPLATES.filters |= {
    "prose": _marked_html,
    "printable": printable,
    "latex_prose": _marked_latex,
    "latex": _latex_cell,
    "base64": lambda content: base64.b64encode(content).decode(),
}


def latex(table: Table, simulated: bool) -> bytes:
    return _TEMPLATES.get_template("table.tex.j2").render(table=table, simulated=simulated).encode()


def html(**content: object) -> bytes:
    return _TEMPLATES.get_template("report.html.j2").render(content).encode()
