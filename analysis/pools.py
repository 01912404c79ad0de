"""The tables of the pool as a whole: how far its matchers agree, and which of them to choose."""

from itertools import combinations

import numpy as np
import pandas as pd

from ..tasks.consensus import Ballots, Tally, subsets_of
from .case import Case
from .settings import RATES
from .statistics import EQUAL, accuracy, by_person, combined, rate


def distinct(case: Case) -> pd.DataFrame:
    """The mean number of distinct rank-1 identities that m matchers return, people weighed equally."""

    def mean(tally: Tally) -> float:
        counts = tally.by_trial.sum(axis=0)
        return float(np.average(np.arange(1, len(counts) + 1), weights=counts))

    mp, ma = ([mean(tally) for tally in kind] for kind in case.tallies)
    return pd.DataFrame({"m": range(2, case.pool + 1), "distinct_mp": mp, "distinct_ma": ma})


def agreement(case: Case) -> pd.DataFrame:
    """The share of MA searches for which two matchers return the same identity, people weighed equally."""
    names, vote, weight = case.context.experiment.matchers, case.ma.vote, case.ma.weight
    rows = [
        (names[one], names[other], np.average((vote[:, one] == vote[:, other]).mean(axis=0), weights=weight))
        for one, other in combinations(range(case.pool), 2)
    ]
    return pd.DataFrame(rows, columns=["matcher", "other", "agreement"])


def best_pool(case: Case) -> pd.DataFrame:
    """For each m: the subset and k of best accuracy on one half of the people, scored on the other half."""
    experiment, rows, values = case.context.experiment, [], []
    people = np.union1d(case.mp.person, case.ma.person)
    kinds = [(each, Ballots.of(each, case.halves)) for each in (case.mp, case.ma)]
    if any(len(np.unique(ballots.half)) < 2 for _, ballots in kinds):
        return pd.DataFrame()
    for half in 0, 1:
        accepted = []
        for m, (present, absent) in enumerate(zip(*case.tallies, strict=True), start=2):
            subset, k, best = choose(present, absent, 1 - half)
            bits = subsets_of(case.pool, m, experiment.subsets, experiment.seed)[[subset]]
            names = [name for place, name in enumerate(experiment.matchers) if int(bits[0]) >> place & 1]
            rows.append((m, half, " + ".join(names), k, best))
            accepted.append([ballots.tally(bits).by_search[:, :k].sum(axis=1) for _, ballots in kinds])
        scored = case.halves[people] == half
        mp, ma = (
            by_person(np.array(counts) / experiment.trials, searches.person, people)[:, scored]
            for counts, (searches, _) in zip(zip(*accepted, strict=True), kinds, strict=True)
        )
        recalls = rate(combined(mp))[0], rate(combined(1 - ma))[0]
        columns = (*RATES, "accuracy_low", "accuracy_high")
        held_out = dict(zip(columns, (*recalls, *accuracy(mp, 1 - ma)), strict=True))
        values.append(pd.DataFrame(held_out).assign(people=scored.sum()))
    chosen = pd.DataFrame(rows, columns=["m", "half", "matchers", "k", "accuracy_chosen"])
    return chosen.join(pd.concat(values, ignore_index=True)).sort_values(["m", "half"])


def choose(present: Tally, absent: Tally, half: int) -> tuple[int, int, float]:
    """The subset, the k and their accuracy on one half. Of equals, the first subset and the lowest k."""
    mp, ma = (each.by_subset[half].cumsum(axis=1) for each in (present, absent))
    grid = (mp / mp[:, -1:] + 1 - ma / ma[:, -1:]) / 2
    subset, place = np.argwhere(grid >= grid.max() - EQUAL)[0]
    return int(subset), int(place) + 1, float(grid[subset, place])


TABLES = distinct, agreement, best_pool
