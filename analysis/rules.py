"""Decision rules. Each public function is a `name` that an entry of `analysis.method` can have.

A rule takes a case and yields its rows of `recall`. Its keyword-only parameters are its settings.
"""

from collections.abc import Iterator

import numpy as np

from ..tasks.arrays import Floats, Ints
from ..tasks.consensus import Tally
from ..tasks.searches import Searches
from .case import Case, Fold, UnsupportedError
from .decisions import Criterion, Decision, Evidence, Fit, Shares, decided, rank1_score, thresholded


def consensus(case: Case) -> Iterator[Decision]:
    """MP when m matchers return at most k distinct rank-1 identities, averaged over subsets of m."""
    for m, (present, absent) in enumerate(zip(*case.tallies, strict=True), start=2):
        accepted, rejected = _by_k(present, case.mp, accepted=True), _by_k(absent, case.ma, accepted=False)
        by_search, by_trial, _ = _divisors(present, case.mp)
        right = Shares(present.correct / by_search, present.correct_by_trial / by_trial, np.empty(0))
        for k in range(1, m + 1):
            yield Decision(
                m,
                k,
                recall_mp=accepted[k - 1],
                recall_ma=rejected[k - 1],
                dir=right if k == 1 else None,
                lead=(m, k) == (case.pool, 1),
            )


def vote(case: Case) -> Iterator[Decision]:
    """MP when at least k of the whole pool return the same identity. The lead row is a majority.

    It returns the identity with the most votes, and none if two share that place.
    """
    case.need_pool()
    mp, ma = (each.support.max(axis=1, keepdims=True) for each in (case.mp, case.ma))
    correct = (case.mp.correct & ~case.mp.tied | (case.mp.support < mp)).all(axis=1, keepdims=True)
    for k in range(1, case.pool + 1):
        yield decided(case, mp >= k, ma >= k, correct, case.pool, k, lead=k == case.pool // 2 + 1)


def score(case: Case, *, fit: Fit, criterion: Criterion = "eer") -> Iterator[Decision]:
    """A threshold on each matcher's rank-1 score."""
    yield thresholded(case, rank1_score, fit, criterion)


def gap(case: Case, *, fit: Fit, criterion: Criterion = "eer") -> Iterator[Decision]:
    """A threshold on each matcher's margin between its rank-1 and rank-2 identities."""
    yield thresholded(case, _margin, fit, criterion)


def fused(case: Case, *, fit: Fit, criterion: Criterion = "eer") -> Iterator[Decision]:
    """A threshold on the pool's mean rank-1 score, each standardised by its matcher's MA scores in the
    calibration scenario. It returns the identity with the most votes; of equals, the highest such score."""
    case.need_pool()
    yield thresholded(case, _mean_standard_score, fit, criterion, case.pool)


def _margin(searches: Searches, fold: Fold) -> Evidence:
    if ((searches.score > -np.inf) & (searches.second == -np.inf)).any():
        raise UnsupportedError("a search returned only one identity")
    margin = np.full(searches.score.shape, -np.inf)
    np.subtract(searches.score, searches.second, out=margin, where=searches.score > -np.inf)
    return Evidence(margin, searches.correct)


def _mean_standard_score(searches: Searches, fold: Fold) -> Evidence:
    mean, sd = fold.calibration.memo(_moments, lambda: _moments(fold.calibration.ma.score))
    standard = (searches.score - mean) / sd
    leading = searches.support == searches.support.max(axis=1, keepdims=True)
    chosen = np.where(leading, standard, -np.inf).argmax(axis=1, keepdims=True)
    return Evidence(
        standard.mean(axis=1, keepdims=True), np.take_along_axis(searches.correct, chosen, axis=1)
    )


def _moments(scores: Floats) -> tuple[Floats, Floats]:
    """The mean and sd of each trial and matcher, over the searches that returned something."""
    finite = np.ma.masked_invalid(scores)
    sd = finite.std(axis=2, keepdims=True).filled(0)
    return finite.mean(axis=2, keepdims=True).filled(0), np.where(sd > 0, sd, 1)


def _divisors(tally: Tally, searches: Searches) -> tuple[float, float, float]:
    """What turns a tally's counts by search, by trial and by subset into shares."""
    trials, subsets, people = len(tally.by_trial), tally.by_subset.shape[1], searches.people or np.nan
    return trials * subsets, subsets * people, trials * people


def _by_k(tally: Tally, searches: Searches, accepted: bool) -> list[Shares]:
    """For k = 1, 2, ... m: the shares with at most k distinct identities, or with more."""
    counts: list[Ints | Floats] = [tally.by_search, tally.by_trial, tally.by_subset.sum(axis=0)]
    at_most = (
        each.cumsum(axis=1).T / whole for each, whole in zip(counts, _divisors(tally, searches), strict=True)
    )
    return list(map(Shares, *(each if accepted else 1 - each for each in at_most), strict=True))
