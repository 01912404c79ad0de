"""Numbers and names as text. Text stays plain until `markup` escapes it for HTML or LaTeX."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, SupportsInt

METRICS = {
    "recall_mp": "MP recall",
    "recall_ma": "MA recall",
    "accuracy": "accuracy",
    "tpir": "TPIR",
    "dir": "DIR",
    "rank1": "rank-1 accuracy",
}
MINUS = "\N{MINUS SIGN}"
OPEN, CLOSE = "\x02", "\x03"
"""The ends of a name in a sentence. No name holds them, as `printable` sees to."""


def printable(text: str) -> str:
    return re.sub("[\x00-\x1f\x7f-\x9f\ufffe\uffff]", " ", text)


def named(name: str) -> str:
    """Sets a name apart from the words around it."""
    return f"{OPEN}{printable(name)}{CLOSE}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def heading(metric: str) -> str:
    return capital(METRICS[metric])


def joined(parts: Iterable[str]) -> str:
    *first, last = parts
    return f"{', '.join(first)} and {last}" if first else last


def counted(count: SupportsInt, noun: str, plural: str = "") -> str:
    return f"{int(count):,} {noun if count == 1 else plural or noun + 's'}"


def number(value: float, form: str = "z#.4g") -> str:
    """Empty where it is undefined."""
    return "" if math.isnan(value) else format(value, form).replace("-", MINUS).rstrip(".")


def percent(rate: float, digits: int = 1) -> str:
    return number(100 * rate, f"z.{digits}f")


def points(gain: float, digits: int = 1) -> str:
    return number(100 * gain, f"+z.{digits}f")


def bracket(low: str, high: str) -> str:
    return f"[{low}, {high}]" if low else ""


def consensus_paper(item: str) -> str:
    return f"{item} of the rank-consensus paper"


def rate_cell(row: Mapping[str, Any], metric: str) -> str:
    """A rate and its interval, for a table."""
    ends = percent(row[f"{metric}_low"]), percent(row[f"{metric}_high"])
    return f"{percent(row[metric])} {bracket(*ends)}".strip()


def share(rate: float) -> str:
    """For a sentence."""
    return f"{percent(rate)}%" if percent(rate) else "undefined"


def gain_phrase(row: Mapping[str, Any]) -> str:
    """A row of `paired_gain` with each interval that it has, for a sentence."""
    intervals = [
        f"{label} {points(row[f'{kind}_low'])} to {points(row[f'{kind}_high'])}"
        for kind, label in (("ci", "95% interval"), ("boot", "with thresholds refitted,"))
        if not math.isnan(row[f"{kind}_low"])
    ]
    return f"{points(row['estimate'])} points ({'; '.join(intervals) or 'no interval'})"
