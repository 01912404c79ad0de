"""Choosing thresholds, and counting what they accept.

A threshold t accepts a score >= t. The candidates are the midpoints between neighbouring distinct scores, and
1 beyond each end. No threshold accepts minus infinity (nothing was returned), or rejects plus infinity.

Each function works on many samples at once: for every trial, every matcher, and every column of `counts`,
which says how often each person is in a sample. One column of ones is the data itself, and a bootstrap has
a column for each replicate.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..tasks.arrays import Floats, Ints, compiled

_STRIDE = 64


class Scored(NamedTuple):
    """Searches of one kind."""

    score: Floats
    """(trial, matcher, search)"""
    person: Ints
    """(search): a row of `counts`."""
    weight: Floats
    """(search): its part of its person."""

    def pooled(self) -> Scored:
        """All the matchers' searches, as if they were one matcher's."""
        trials, matchers, _ = self.score.shape
        score = self.score.reshape(trials, 1, -1)
        return Scored(score, np.tile(self.person, matchers), np.tile(self.weight, matchers))

    def size(self, counts: Ints, by_person: bool = False) -> Floats:
        """(sample): its searches, or its people."""
        searches = np.bincount(self.person, self.weight if by_person else None, len(counts))
        return weighted_sum(searches.astype(np.float64), counts)

    def share_accepted(self, thresholds: Floats, counts: Ints) -> Floats:
        """(sample): the mean over trials and matchers, summed over people. See `size` for the divisor."""
        trials, matchers, _ = self.score.shape
        limits = np.broadcast_to(thresholds, (trials, matchers, counts.shape[1])).reshape(
            trials * matchers, -1
        )
        scores = np.ascontiguousarray(self.score.reshape(len(limits), -1))
        return _accepted(scores, np.array(limits), self.person, self.weight, counts) / len(limits)


@dataclass(frozen=True)
class Scores:
    """MP and MA searches, to fit thresholds to. Each fit is (trial, matcher, sample)."""

    mp: Scored
    ma: Scored

    def equal_error(self, counts: Ints) -> Floats:
        """The smallest gap between the miss rate and the false-accept rate, over searches; of equals, the
        highest. The gap is compared in whole numbers, times both counts of searches."""
        mp, ma = self.mp.size(counts), self.ma.size(counts)
        return self._fit(counts, -mp * ma, ma, mp, by_person=False, both_sides=True, tolerance=0.5, trend=1)

    def most_accurate(self, counts: Ints) -> Floats:
        """The highest mean of the two recalls, with people weighed equally; of equals, the highest."""
        mp, ma = self.mp.size(counts, by_person=True), self.ma.size(counts, by_person=True)
        rounding = 1e-12 * float((mp * ma).max())
        return self._fit(
            counts, mp * ma, ma, -mp, by_person=True, both_sides=True, tolerance=rounding, trend=0
        )

    def lowest_within(self, false_accepts: Floats, counts: Ints) -> Floats:
        """The lowest that accepts at most so many MA searches, given by (trial, sample) or by sample."""
        excess, one = self.ma.size(counts) - false_accepts, np.ones(counts.shape[1])
        return self._fit(
            counts, excess, 0 * one, -one, by_person=False, both_sides=False, tolerance=-0.5, trend=-1
        )

    @cached_property
    def _sorted(self) -> tuple[Floats, Ints]:
        scores = np.concatenate([self.mp.score, self.ma.score], axis=2, dtype=np.float64)
        order = np.argsort(scores)
        return np.take_along_axis(scores, order, axis=2), order.astype(np.int32)

    def _fit(
        self,
        counts: Ints,
        start: Floats,
        mp_step: Floats,
        ma_step: Floats,
        *,
        by_person: bool,
        both_sides: bool,
        tolerance: float,
        trend: int,
    ) -> Floats:
        """Every criterion is a level that starts with all searches accepted, and moves by a step for each
        one that a rising threshold rejects. The loss is the level's distance above zero, or on `both_sides`
        of it. A later candidate wins if its loss is below the best so far plus `tolerance`.

        A level that only rises or only falls (`trend` is 1 or -1, else 0) needs a look only near zero.
        """
        scores, order = self._sorted
        person = np.concatenate([self.mp.person, self.ma.person])
        weight = np.concatenate([self.mp.weight, self.ma.weight]) if by_person else np.ones(len(person))
        kind = (np.arange(len(person)) >= len(self.mp.person)).astype(np.uint8)
        starts = np.array(np.broadcast_to(start, (len(scores), counts.shape[1])), np.float64)
        steps = np.array([mp_step, ma_step])
        walk = _Walk(person, kind, weight, counts, steps, -1.0 * both_sides, tolerance, trend)
        thresholds = np.empty((*scores.shape[:2], counts.shape[1]))
        _fit(scores, order, starts, walk, thresholds)
        return thresholds


class _Walk(NamedTuple):
    person: Ints
    kind: Ints
    weight: Floats
    counts: Ints
    steps: Floats
    """(kind, sample)"""
    mirror: float
    tolerance: float
    trend: int


@compiled()
def _approach(ladder: Floats, searches: Ints, walk: _Walk, level: Floats) -> int:
    """Reject searches in strides while no sample's level reaches zero, and return how many."""
    rejected, moved = np.zeros((2, len(level)), np.int32), np.empty(len(level))
    done = 0
    for place in range(len(ladder) - 1):
        sums, counts = rejected[walk.kind[searches[place]]], walk.counts[walk.person[searches[place]]]
        for sample in range(len(level)):
            sums[sample] += counts[sample]
        if place + 1 - done >= _STRIDE and ladder[place] < ladder[place + 1]:
            reached = False
            for sample in range(len(level)):
                moved[sample] = level[sample] + rejected[0, sample] * walk.steps[0, sample]
                moved[sample] += rejected[1, sample] * walk.steps[1, sample]
                reached |= moved[sample] * walk.trend >= 0
            if reached:
                break
            level[:], rejected[:], done = moved, 0, place + 1
    return done


@compiled()
def _fit(scores: Floats, order: Ints, starts: Floats, walk: _Walk, thresholds: Floats) -> None:
    samples, mirror, tolerance, trend = starts.shape[1], walk.mirror, walk.tolerance, walk.trend
    level, best, cut = np.empty(samples), np.empty(samples), np.empty(samples, np.int64)
    for trial in range(scores.shape[0]):
        for matcher in range(scores.shape[1]):
            ladder, searches = scores[trial, matcher], order[trial, matcher]
            level[:] = starts[trial]
            best[:] = np.inf
            cut[:] = 0
            for place in range(_approach(ladder, searches, walk, level) if trend else 0, len(ladder) + 1):
                below = ladder[place - 1] if place else -np.inf
                if below < (ladder[place] if place < len(ladder) else np.inf):
                    may_improve = trend == 0
                    for sample in range(samples):
                        loss = max(level[sample], mirror * level[sample])
                        cut[sample] = place if loss < best[sample] + tolerance else cut[sample]
                        best[sample] = min(best[sample], loss)
                        may_improve |= (level[sample] * trend < 0) | (loss < best[sample] + tolerance)
                    if not may_improve:
                        break
                if place < len(ladder):
                    search = searches[place]
                    person, kind, weight = walk.person[search], walk.kind[search], walk.weight[search]
                    for sample in range(samples):
                        level[sample] += walk.counts[person, sample] * weight * walk.steps[kind, sample]
            for sample in range(samples):
                # The neighbours are scores of people who are in the sample.
                low, high = cut[sample] - 1, cut[sample]
                while low >= 0 and not walk.counts[walk.person[searches[low]], sample]:
                    low -= 1
                while high < len(ladder) and not walk.counts[walk.person[searches[high]], sample]:
                    high += 1
                thresholds[trial, matcher, sample] = _between(
                    ladder[low] if low >= 0 else -np.inf, ladder[high] if high < len(ladder) else np.inf
                )


@compiled()
def _between(low: float, high: float) -> float:
    """A threshold that rejects `low` and accepts `high`, however close they are."""
    if low == -np.inf:
        return high - 1 if high < np.inf else 0.0
    return max(low + 1 if high == np.inf else low / 2 + high / 2, float(np.nextafter(low, np.inf)))


@compiled()
def weighted_sum(values: Floats, counts: Ints) -> Floats:
    """`values @ counts`, in an order that no BLAS or thread count can change."""
    total = np.zeros(counts.shape[1])
    for person in range(len(values)):
        for sample in range(len(total)):
            total[sample] += values[person] * counts[person, sample]
    return total


@compiled()
def _accepted(scores: Floats, limits: Floats, person: Ints, weight: Floats, counts: Ints) -> Floats:
    """Most scores are beyond every sample's threshold, and need no comparison with each."""
    lowest, highest = np.array([each.min() for each in limits]), np.array([each.max() for each in limits])
    total, passed = np.zeros(counts.shape[1]), np.empty(counts.shape[1])
    for search in range(len(person)):
        passed[:] = 0.0
        always = 0
        for unit in range(len(scores)):
            score = scores[unit, search]
            always += score >= highest[unit]
            if lowest[unit] <= score < highest[unit]:
                for sample in range(len(total)):
                    passed[sample] += score >= limits[unit, sample]
        for sample in range(len(total)):
            total[sample] += (passed[sample] + always) * weight[search] * counts[person[search], sample]
    return total
