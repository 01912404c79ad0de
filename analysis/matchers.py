"""The tables of single matchers. Each function here takes a case and gives its rows of one table."""

from fractions import Fraction

import numpy as np
import pandas as pd

from ..tasks.arrays import Floats, Ints
from .case import Case, Fold
from .decisions import rank1_score, scores_of
from .statistics import by_person, rate
from .thresholds import Scores

_CURVE_POINTS = 40
_BINS = 40


def eer(case: Case) -> pd.DataFrame:
    """The mean of the miss rate and the false-accept rate at the EER threshold, over searches."""
    threshold = _scores(case).equal_error(case.context.once)
    errors = 1 - _accepted(case.mp.score, threshold) + _accepted(case.ma.score, threshold)
    return _table(case, eer=errors.mean(axis=0) / 2, threshold=threshold.mean(axis=0))


def identification(case: Case) -> pd.DataFrame:
    """Closed-set accuracy: the MP searches that return the mate first, with no threshold."""
    correct = case.mp.correct
    rank1, low, high = rate(by_person(correct.mean(axis=0), case.mp.person, np.unique(case.mp.person)))
    successes, searches = correct.sum(axis=(0, 2)), correct[:, 0].size
    return _table(
        case,
        rank1=rank1,
        rank1_pooled=successes / searches,
        successes=successes,
        searches=searches,
        rank1_low=low,
        rank1_high=high,
        people=case.mp.people,
    )


def open_set(case: Case) -> pd.DataFrame:
    """The lowest FNIR whose FPIR does not exceed each target. Empty for a target below 1 / MA searches."""
    targets = case.context.settings.fpir_targets
    # The target as it was typed: 0.29 x 100 is 29, where floats make it 28.99...
    allowed = np.array([int(Fraction(str(target)) * len(case.ma.probe)) for target in targets], int)
    points = {name: np.where(allowed, each, np.nan) for name, each in _operating(case, allowed).items()}
    return _table(case, fpir_target=np.array([targets]), **points)


def open_set_curve(case: Case) -> pd.DataFrame:
    """FNIR against FPIR, at numbers of false accepts that are evenly spaced on a log axis."""
    allowed = np.unique(np.geomspace(1, len(case.ma.probe), _CURVE_POINTS).round()).astype(int)
    return _table(case, **_operating(case, allowed))


def cmc(case: Case) -> pd.DataFrame:
    """The share of MP searches that return the mate at each rank or better."""
    ranks = np.arange(1, case.context.experiment.ranks + 1)
    counts = np.array(
        [np.bincount(each.ravel(), minlength=len(ranks) + 1)[ranks] for each in _each(case.mp.mate_rank)]
    )
    return _table(case, rank=ranks[None], rate=counts.cumsum(axis=1) / case.mp.mate_rank[:, 0].size)


def score_histogram(case: Case) -> pd.DataFrame:
    """The share of MP and of MA searches whose rank-1 score is from `low` up to `high`."""
    edges, mp, ma = [], [], []
    for present, absent in zip(_each(case.mp.score), _each(case.ma.score), strict=True):
        finite = np.concatenate([each[np.isfinite(each)] for each in (present, absent)])
        low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
        edges.append(np.linspace(low - (low == high), high + (low == high), _BINS + 1))
        mp.append(np.histogram(present, edges[-1])[0] / present.size)
        ma.append(np.histogram(absent, edges[-1])[0] / absent.size)
    bounds = np.array(edges)
    return _table(case, low=bounds[:, :-1], high=bounds[:, 1:], mp=np.array(mp), ma=np.array(ma))


def ties(case: Case) -> pd.DataFrame:
    """The searches whose rank 1 is a tie between identities, summed over trials."""
    mp, ma = (each.tied & (each.image >= 0) for each in (case.mp, case.ma))
    return _table(
        case,
        tied_mp=mp.sum(axis=(0, 2)),
        tied_ma=ma.sum(axis=(0, 2)),
        searches_mp=mp[:, 0].size,
        searches_ma=ma[:, 0].size,
    )


TABLES = eer, identification, open_set, open_set_curve, cmc, score_histogram, ties


def _scores(case: Case) -> Scores:
    return scores_of(case, rank1_score, Fold(case, None))


def _operating(case: Case, false_accepts: Ints) -> dict[str, Floats]:
    """At the lowest threshold within each number of false accepts. A wrong rank-1 identity is a miss."""
    counts = np.repeat(case.context.once, len(false_accepts), axis=1)
    threshold = _scores(case).lowest_within(false_accepts.astype(np.float64), counts)
    found = np.where(case.mp.correct, case.mp.score, -np.inf)
    return {
        "threshold": threshold.mean(axis=0),
        "fpir": _accepted(case.ma.score, threshold).mean(axis=0),
        "fnir": 1 - _accepted(found, threshold).mean(axis=0),
    }


def _accepted(scores: Floats, thresholds: Floats) -> Floats:
    """The share of searches that each threshold accepts, as (trial, matcher, threshold)."""
    ladders, below = np.sort(scores), np.empty(thresholds.shape)
    for unit in np.ndindex(scores.shape[:2]):
        below[unit] = ladders[unit].searchsorted(thresholds[unit])
    share: Floats = (scores.shape[2] - below) / scores.shape[2]
    return share


def _each[Array: (Floats, Ints)](values: Array) -> list[Array]:
    """Matcher by matcher."""
    return list(values.swapaxes(0, 1))


def _table(case: Case, **columns: Floats | Ints | int) -> pd.DataFrame:
    """Columns are constants, or arrays by matcher, or arrays by (matcher, row)."""
    matchers = np.array(case.context.experiment.matchers, object)
    arrays = (np.asarray(each) for each in (matchers, *columns.values()))
    grid = np.broadcast_arrays(*(each[:, None] if each.ndim == 1 else each for each in arrays))
    return pd.DataFrame(dict(zip(("matcher", *columns), (each.ravel() for each in grid), strict=True)))
