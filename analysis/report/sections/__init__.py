"""The sections of the report. Each is a function that yields the parts that apply to a run, if any do."""

from collections.abc import Callable, Iterator, Sequence

from ..exhibits import Part, Section
from ..run import Run
from . import (
    comparison,
    conditions,
    consensus,
    faces,
    gains,
    groups,
    growth,
    matchers,
    methods,
    policies,
    pool,
    thresholds,
)

_SECTIONS: dict[str, tuple[str, Callable[[Run], Iterator[Part]]]] = {
    "comparison": ("The main methods side by side", comparison.parts),
    "methods": ("All the methods", methods.parts),
    "gains": ("Paired gains in open-set rates", gains.parts),
    "groups": ("Groups of probes", groups.parts),
    "conditions": ("Mixed conditions", conditions.parts),
    "consensus": ("Rank consensus against m and k", consensus.parts),
    "pool": ("Choosing a pool", pool.parts),
    "thresholds": ("Scores and thresholds", thresholds.parts),
    "policies": ("Paired gains in rank-1 accuracy, and menus", policies.parts),
    "depth": ("Images for each person", growth.by_depth),
    "size": ("Size of the gallery", growth.by_size),
    "identification": ("Closed-set identification", matchers.closed_set),
    "open-set": ("Open-set identification by single matchers", matchers.open_set),
    "faces": ("Faces", faces.parts),
}


def sections_of(run: Run, first: Sequence[str]) -> list[Section]:
    ordered = {name: _SECTIONS[name] for name in (*first, *_SECTIONS)}
    sections = [Section(name, title, list(parts(run))) for name, (title, parts) in ordered.items()]
    return [each for each in sections if each.parts]
