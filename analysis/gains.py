"""Paired gains: each side's values by person, and the tables of their differences."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..tasks.arrays import Floats, Ints
from ..tasks.searches import Searches
from .case import Case, Context
from .contrasts import SCENARIO, Pair, Selector, Side
from .decisions import Decision, Shares
from .recall import Decisions
from .statistics import EQUAL, by_person, combined, paired_gain, spread
from .thresholds import weighted_sum

_COLUMNS = (
    *(*SCENARIO, "contrast", "metric", "estimate", "se", "ci_low", "ci_high", "people", "better", "worse"),
    *("equal", "method", "first", "second", "mc_error", "trial_min", "trial_max", "boot_low", "boot_high"),
)


@dataclass(frozen=True)
class Sample:
    """One side of a pair."""

    method: str | None
    parts: Floats
    """(part, person), NaN for the people that a part lacks. Accuracy has two parts, and the others one."""
    by_trial: Floats
    refitted: Floats | None
    """The bootstrap's replicates, if it fitted a threshold."""


def samples_of(case: Case, decisions: Decisions, sides: Iterable[Side]) -> dict[Side, Sample]:
    """Of those sides that the decisions hold."""
    samples = {}
    for side in sides:
        if side.metric == "rank1":
            samples[side] = _sample(case, None, [(Shares.of(case.mp.correct, case.mp), case.mp)])
        elif found := _select(decisions, side.selector):
            method, decision = found
            mp, ma = (decision.recall_mp, case.mp), (decision.recall_ma, case.ma)
            parts = {"recall_mp": [mp], "recall_ma": [ma], "accuracy": [mp, ma]}
            if decision.dir is not None:
                parts["dir"] = [(decision.dir, case.mp)]
            if side.metric in parts:
                samples[side] = _sample(case, method, parts[side.metric])
    return samples


def _select(decisions: Decisions, selector: Selector) -> tuple[str, Decision] | None:
    method = selector.method or next(iter(decisions), "")
    rows = decisions.get(method, [])
    for lead in (row for row in rows if row.lead):
        for row in rows:
            if (row.m, row.k) == (selector.m or lead.m, selector.k or lead.k):
                return method + ("" if row.lead else f"_m{row.m}_k{row.k}"), row
    return None


def _sample(case: Case, method: str | None, parts: list[tuple[Shares, Searches]]) -> Sample:
    context = case.context
    values = [
        by_person(shares.by_search[None], searches.person, context.people) for shares, searches in parts
    ]
    fits = [shares.refitted() for shares, _ in parts if shares.refitted and context.settings.bootstrap]
    by_trial = np.mean([shares.by_trial for shares, _ in parts], axis=0)
    return Sample(method, np.concatenate(values), by_trial, np.mean(fits, axis=0) if fits else None)


def gain_tables(
    context: Context, pairs: Iterable[Pair], samples: Mapping[Side, Sample]
) -> dict[str, pd.DataFrame]:
    """`paired_gain`, and for `rank1` the differences behind it: `person_gain` and `trial_gain`."""
    gains, people, trials = [], [], []
    for pair in pairs:
        first, second = samples[pair.first], samples[pair.second]
        key = dict(zip(SCENARIO, pair.first.scenario.key, strict=True)) | {"method": first.method}
        key |= {pair.varies: None, "contrast": pair.contrast, "metric": pair.first.metric}
        gains.append(key | _gain(context, first, second))
        if pair.first.metric == "rank1":
            key = {name: key[name] for name in (*SCENARIO, "contrast")}
            people.append(_by_person(context, first, second).assign(**key))
            if _same_people(first, second):
                gain = first.by_trial - second.by_trial
                trials.append(pd.DataFrame({**key, "trial": range(len(gain)), "gain": gain}))
    tables = {"paired_gain": pd.DataFrame(gains, columns=_COLUMNS)}
    for name, parts in ("person_gain", people), ("trial_gain", trials):
        if parts:
            table = pd.concat(parts, ignore_index=True)
            tables[name] = table[list(dict.fromkeys([*SCENARIO, "contrast", *table]))]
    text = dict.fromkeys((*SCENARIO, "contrast", "metric", "method"), "str")
    return {
        name: each.astype({key: text[key] for key in text if key in each}) for name, each in tables.items()
    }


def _same_people(first: Sample, second: Sample) -> bool:
    return np.array_equal(np.isnan(first.parts), np.isnan(second.parts))


def _gain(context: Context, first: Sample, second: Sample) -> dict[str, float]:
    differences = first.parts - second.parts
    shared = np.where(np.isnan(differences), np.nan, 0)
    own = np.nanmean(differences[:, ~np.isnan(differences).all(axis=0)], axis=0)
    row: dict[str, Any] = paired_gain(combined(*differences[:, None])[0])._asdict() | {
        "people": len(own),
        "better": (own > EQUAL).sum(),
        "worse": (own < -EQUAL).sum(),
        "equal": (np.abs(own) <= EQUAL).sum(),
        "first": np.nanmean(first.parts + shared, axis=1).mean(),
        "second": np.nanmean(second.parts + shared, axis=1).mean(),
    }
    if (~np.isnan(differences)).sum(axis=1).min() < 2:  # One person shows nothing of how people vary.
        return row | dict.fromkeys(("se", "ci_low", "ci_high"), np.nan)
    # Trials and replicates are means over each side's own people, so they pair only if those are the same.
    if _same_people(first, second):
        gain = first.by_trial - second.by_trial
        row |= {
            "mc_error": spread(gain) / np.sqrt(len(gain)),
            "trial_min": gain.min(),
            "trial_max": gain.max(),
        }
        if first.refitted is not None or second.refitted is not None:
            gain = _replicates(first, context.resamples) - _replicates(second, context.resamples)
            if np.isfinite(gain).any():
                row["boot_low"], row["boot_high"] = np.quantile(gain[np.isfinite(gain)], [0.025, 0.975])
    return row


def _replicates(sample: Sample, counts: Ints) -> Floats:
    if sample.refitted is not None:
        return sample.refitted
    means = []
    for part in sample.parts:
        people = weighted_sum(1.0 - np.isnan(part), counts)
        means.append(weighted_sum(np.nan_to_num(part), counts) / np.where(people, people, np.nan))
    replicates: Floats = np.mean(means, axis=0)
    return replicates


def _by_person(context: Context, first: Sample, second: Sample) -> pd.DataFrame:
    cohort = context.experiment.cohort()
    rows = cohort.probes[np.unique(cohort.person[cohort.probes], return_index=True)[1]]
    table = {
        "identity": cohort.column("identity", rows).to_pandas(),
        "first": first.parts[0],
        "second": second.parts[0],
    }
    return pd.DataFrame(table).assign(gain=first.parts[0] - second.parts[0]).dropna(subset="gain")
