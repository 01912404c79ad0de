"""From an experiment's shards to all of its tables."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from ..tasks.errors import listing
from ..tasks.experiment import Experiment, Scenario
from ..tasks.threads import cores
from . import matchers, pools
from .case import Context
from .contrasts import SCENARIO, Side, pairs_of
from .gains import Sample, gain_tables, samples_of
from .recall import decide, group_gap, recall, recall_by_group, thresholds
from .settings import Analysis

_SEARCHES_AT_ONCE = 2**23
"""Scenarios are reduced side by side while they hold no more (trial, matcher, probe) than this."""


@dataclass(frozen=True)
class Findings:
    experiment: Experiment
    settings: Analysis
    tables: dict[str, pd.DataFrame]
    """A table that would have no rows is left out, unless it is `recall` or `paired_gain`."""
    notes: tuple[str, ...]
    """Why some rows are missing."""


class _Part(NamedTuple):
    """What one scenario contributes."""

    tables: dict[str, pd.DataFrame]
    samples: dict[Side, Sample]
    reasons: dict[str, str]


def find(experiment: Experiment, settings: Analysis, advance: Callable[[], None] = lambda: None) -> Findings:
    """`advance` is called after each scenario."""
    context = Context(experiment, settings)
    pairs, notes = pairs_of(settings, experiment)
    sides = defaultdict(set)
    for side in (side for pair in pairs for side in (pair.first, pair.second)):
        sides[side.scenario].add(side)

    # Quality by quality, so that each one's matches are read once.
    order = sorted(experiment.scenarios, key=lambda scenario: scenario.quality)
    searches = experiment.trials * len(experiment.matchers) * len(experiment.cohort().probes)
    parts = dict.fromkeys(experiment.scenarios, _Part({}, {}, {}))
    workers = ThreadPoolExecutor(min(cores(), _SEARCHES_AT_ONCE // searches + 1))
    try:
        reduced = workers.map(lambda scenario: _reduce(context, scenario, sides[scenario]), order)
        for scenario, part in zip(order, reduced, strict=True):
            parts[scenario] = part
            advance()
    finally:
        workers.shutdown(cancel_futures=True)

    samples = {side: sample for part in parts.values() for side, sample in part.samples.items()}
    supported = [pair for pair in pairs if pair.first in samples and pair.second in samples]
    notes += _lacking(parts)
    if unpaired := [
        name
        for name in dict.fromkeys(pair.contrast for pair in pairs)
        if not any(pair.contrast == name for pair in supported)
    ]:
        notes.append(
            f"No paired gain for {', '.join(unpaired)}: `recall` lacks a row or a rate that it needs."
        )
    tables = _joined(parts) | gain_tables(context, supported, samples)
    return Findings(experiment, settings, tables, tuple(notes))


def _reduce(context: Context, scenario: Scenario, sides: Iterable[Side]) -> _Part:
    case = context.case(scenario)
    decisions, reasons = decide(case)
    tables = {"recall": recall(case, decisions), "thresholds": thresholds(case, decisions)}
    for table in matchers.TABLES + (pools.TABLES if case.pool > 1 else ()):
        tables[table.__name__] = table(case)
    if context.settings.by is not None and decisions:
        tables["recall_by_group"] = recall_by_group(case, context.settings.by)
        tables["group_gap"] = group_gap(tables["recall_by_group"])
    return _Part(tables, samples_of(case, decisions, sides), reasons)


def _lacking(parts: dict[Scenario, _Part]) -> list[str]:
    """Why methods have no rows, and where, unless that is everywhere."""
    scenarios, methods = defaultdict(list), defaultdict(list)
    for scenario, part in parts.items():
        for method, reason in part.reasons.items():
            scenarios[method, reason].append(scenario)
    for (method, reason), some in scenarios.items():
        methods[f" at {listing(some)}" * (len(some) < len(parts)), reason].append(method)
    return [f"No rows for {', '.join(names)}{where}: {reason}." for (where, reason), names in methods.items()]


def _joined(parts: dict[Scenario, _Part]) -> dict[str, pd.DataFrame]:
    tables = {}
    for name in dict.fromkeys(name for part in parts.values() for name in part.tables):
        rows = {each.key: part.tables[name] for each, part in parts.items() if name in part.tables}
        if rows := {key: table for key, table in rows.items() if len(table) or name == "recall"}:
            keys = list(SCENARIO)
            tables[name] = pd.concat(rows, names=keys).reset_index(keys).reset_index(drop=True)
    return tables
