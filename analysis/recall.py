"""The tables of the methods' decisions: `recall`, its split by group, and the thresholds behind it."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..tasks.arrays import Floats
from ..tasks.searches import Searches
from .case import Case, UnsupportedError
from .decisions import Decision, Shares
from .settings import RATES
from .statistics import accuracy, by_person, combined, rate, spread

type Decisions = Mapping[str, Sequence[Decision]]
"""By method."""

BLANK = "(blank)"
"""The group of the probes that have no value of the attribute."""


def decide(case: Case) -> tuple[Decisions, dict[str, str]]:
    """Each method's decisions, and why each of the other methods has none."""
    decisions, reasons = {}, {}
    for method, rule in case.context.settings.rules.items():
        try:
            decisions[method] = list(rule.function(case, **rule.options))
        except UnsupportedError as reason:
            reasons[method] = str(reason)
    return decisions, reasons


def recall(case: Case, decisions: Decisions) -> pd.DataFrame:
    rows = [decision for each in decisions.values() for decision in each]
    table: dict[str, object] = {
        "method": pd.array([method for method, each in decisions.items() for _ in each], "str"),
        "m": np.array([row.m for row in rows], int),
        "k": pd.array([row.k for row in rows], "Int64"),
    }
    if not rows:
        return pd.DataFrame(table).reindex(columns=[*table, *RATES, "lead"]).astype({"lead": bool})
    people = np.union1d(case.mp.person, case.ma.person)

    def stacked(shares: Sequence[Shares | None], searches: Searches) -> Floats:
        return np.array(
            [np.zeros(len(searches.probe)) if each is None else each.by_search for each in shares]
        )

    accepted = stacked([row.recall_mp for row in rows], case.mp)
    right = stacked([row.dir for row in rows], case.mp)
    mp = by_person(accepted, case.mp.person, people)
    ma = by_person(stacked([row.recall_ma for row in rows], case.ma), case.ma.person, people)
    rates = dict(zip(RATES, (rate(combined(mp)), rate(combined(ma)), accuracy(mp, ma)), strict=True))
    defined = np.array([np.nan if row.dir is None else 1 for row in rows])
    dir_, dir_low, dir_high = (
        defined * each for each in rate(combined(by_person(right, case.mp.person, people)))
    )
    table |= {name: each[0] for name, each in rates.items()}
    table["tpir"] = defined * right.sum(axis=1) / np.where(accepted.any(axis=1), accepted.sum(axis=1), np.nan)
    table |= {"dir": dir_, "people": len(people)}
    units = [(row.recall_mp.by_unit, row.recall_ma.by_unit) for row in rows]
    spreads = np.array([(spread(one), spread(other), spread((one + other) / 2)) for one, other in units])
    for (name, (_, low, high)), sd in zip(rates.items(), spreads.T, strict=True):
        table |= {f"{name}_low": low, f"{name}_high": high, f"{name}_sd": sd}
    table |= {"dir_low": dir_low, "dir_high": dir_high, "lead": [row.lead for row in rows]}
    return pd.DataFrame(table)


def thresholds(case: Case, decisions: Decisions) -> pd.DataFrame:
    """`matcher` is empty for a threshold of the whole pool."""
    matchers = case.context.experiment.matchers
    rows = [
        (method, matchers[unit] if len(decision.thresholds) == len(matchers) else None, threshold)
        for method, each in decisions.items()
        for decision in each
        if decision.thresholds is not None
        for unit, threshold in enumerate(decision.thresholds)
    ]
    return pd.DataFrame(rows, columns=["method", "matcher", "threshold"]).astype({"matcher": "str"})


def recall_by_group(case: Case, attribute: str) -> pd.DataFrame:
    """`recall` for the probes of each value of an attribute, at the thresholds fitted to all of them."""
    cohort = case.context.experiment.cohort()
    probes = np.union1d(case.mp.probe, case.ma.probe)
    groups = np.array(cohort.column(attribute, probes).fill_null(BLANK))
    tables = []
    for group in np.unique(groups):
        part = case.only(lambda searches: np.isin(searches.probe, probes[groups == group]))  # noqa: B023
        tables.append(recall(part, decide(part)[0]))
        tables[-1].insert(0, "group", group)
    return pd.concat(tables, ignore_index=True)


def group_gap(by_group: pd.DataFrame) -> pd.DataFrame:
    """For each row of `recall` and each rate: the largest gap between two groups, and which they are."""
    rates = by_group.melt(["method", "m", "k", "lead", "group"], list(RATES), "metric", "rate")
    rows = rates.dropna(subset="rate").groupby(
        ["method", "m", "k", "lead", "metric"], dropna=False, sort=False
    )
    lowest, highest = (
        rates.loc[each].reset_index(drop=True) for each in (rows["rate"].idxmin(), rows["rate"].idxmax())
    )
    gap = (highest["rate"] - lowest["rate"]).where(rows.size().to_numpy() > 1)
    return lowest[["method", "m", "k", "metric"]].assign(
        gap=gap, lowest=lowest["group"], highest=highest["group"], lead=lowest["lead"]
    )
