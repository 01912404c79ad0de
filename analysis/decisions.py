"""Decisions: how a method did on a case, and the two usual ways for a rule to come to one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from ..tasks.arrays import Bools, Floats, Ints
from ..tasks.searches import Searches
from .case import Case, Fold
from .thresholds import Scores

type Fit = Literal["scenario", "calibration"]
type Criterion = Literal["eer", "accuracy", "matched"]


@dataclass(frozen=True)
class Shares:
    """How often something held for searches of one kind. A unit is a matcher, or a subset of the pool."""

    by_search: Floats
    """The mean over trials and units."""
    by_trial: Floats
    """The mean over units and people."""
    by_unit: Floats
    """The mean over trials and people."""
    refitted: Callable[[], Floats] | None = None
    """Where a threshold was fitted: the mean in each bootstrap replicate, with that replicate's own."""

    @classmethod
    def of(cls, held: Bools, searches: Searches) -> Shares:
        """`held` is (trial, unit, search)."""
        rates = (held * searches.weight).sum(axis=2) / (searches.people or np.nan)
        return cls(held.mean(axis=(0, 1)), rates.mean(axis=1), rates.mean(axis=0))


@dataclass(frozen=True)
class Decision:
    """One row of `recall`."""

    m: int
    k: int | None
    recall_mp: Shares
    recall_ma: Shares
    dir: Shares | None
    """MP searches that were accepted with the right identity, if the method returns one identity."""
    lead: bool = True
    """Whether this is the row that the method's bare name stands for."""
    thresholds: Floats | None = None
    """One for each unit, or one for them all: the mean over trials."""


def decided(
    case: Case, mp: Bools, ma: Bools, correct: Bools, m: int = 1, k: int | None = None, lead: bool = True
) -> Decision:
    """From the searches that a rule calls MP, and the MP searches for which it returns the mate.

    Each is (trial, unit, search).
    """
    shares = Shares.of(mp, case.mp), Shares.of(~ma, case.ma), Shares.of(mp & correct, case.mp)
    return Decision(m, k, *shares, lead=lead)


class Evidence(NamedTuple):
    """What a rule sees in some searches. Each is (trial, unit, search)."""

    value: Floats
    """Higher speaks for MP."""
    correct: Bools
    """Whether the identity that the rule would return is the mate."""


type Statistic = Callable[[Searches, Fold], Evidence]


def thresholded(case: Case, statistic: Statistic, fit: Fit, criterion: Criterion, m: int = 1) -> Decision:
    """Accept the searches whose statistic reaches a threshold, fitted for each trial and unit."""
    context = case.context
    source = case.whole if fit == "scenario" else case.calibration
    folds = [Fold(case, half) for half in ((0, 1) if context.settings.split else (None,))]

    def fitted(fold: Fold, counts: Ints) -> Floats:
        fitting = fold.fitting(source)
        key = statistic, criterion, counts is context.once
        return fitting.memo(key, lambda: _fit(fitting, statistic, fold, criterion, counts))

    def shares(searches: Searches, values: Sequence[Floats], accepted: bool) -> Shares:
        """Of the searches that are accepted, or of those that are not. `values` has each fold's."""
        held = np.zeros(values[0].shape, bool)
        for fold, value in zip(folds, values, strict=True):
            held |= (value >= fitted(fold, context.once)) & fold.scores(searches)

        @cache
        def refitted() -> Floats:
            counts = context.resamples
            total = sum(
                context.scored(searches, np.where(fold.scores(searches), value, -np.inf)).share_accepted(
                    fitted(fold, counts), counts
                )
                for fold, value in zip(folds, values, strict=True)
            )
            people = context.scored(searches, values[0]).size(counts, by_person=True)
            share: Floats = total / np.where(people, people, np.nan)
            return share if accepted else 1 - share

        return replace(Shares.of(held == accepted, searches), refitted=refitted)

    mp, ma = ([statistic(searches, fold) for fold in folds] for searches in (case.mp, case.ma))
    return Decision(
        m,
        None,
        recall_mp=shares(case.mp, [each.value for each in mp], True),
        recall_ma=shares(case.ma, [each.value for each in ma], False),
        dir=shares(case.mp, [np.where(each.correct, each.value, -np.inf) for each in mp], True),
        thresholds=np.mean([fitted(fold, context.once) for fold in folds], axis=(0, 1, 3)),
    )


def scores_of(case: Case, statistic: Statistic, fold: Fold, pooled: bool = False) -> Scores:
    """A statistic of a case's searches, sorted once for all the thresholds that are fitted to it."""

    def make() -> Scores:
        kinds = (case.context.scored(each, statistic(each, fold).value) for each in (case.mp, case.ma))
        return Scores(*(each.pooled() if pooled else each for each in kinds))

    return case.memo((statistic, pooled), make)


def rank1_score(searches: Searches, fold: Fold) -> Evidence:
    return Evidence(searches.score, searches.correct)


def _fit(case: Case, statistic: Statistic, fold: Fold, criterion: Criterion, counts: Ints) -> Floats:
    scores = scores_of(case, statistic, fold, case.context.settings.pooled)
    if criterion == "eer":
        return scores.equal_error(counts)
    if criterion == "accuracy":
        return scores.most_accurate(counts)
    case.need_pool()
    # Pooled scores hold each search once for each matcher, and the budget grows with them.
    copies = len(scores.ma.person) // len(case.ma.person)
    unanimous = np.tile(case.ma.support[:, 0] == case.pool, copies).astype(np.float64)
    budget = [scores.ma._replace(weight=each).size(counts, by_person=True) for each in unanimous]
    return scores.lowest_within(np.array(budget), counts)
