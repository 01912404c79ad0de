"""The definitions of docs/definitions.md, computed the slow and plain way. It shares no code with matesweep.

It is for data with one probe for each person, whose MA search is the same probe without its identity.
"""

from collections import Counter
from fractions import Fraction
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np


class Found(NamedTuple):
    """Each is (matcher, probe)."""

    identity: np.ndarray
    score: np.ndarray
    second: np.ndarray
    correct: np.ndarray

    def of(self, chosen):
        return Found(*(each[:, chosen] for each in self))


def search(scores, enrolled, own):
    """The MP and MA searches. `scores` is (matcher, probe, image); `enrolled` is each image's identity."""
    people = np.unique(enrolled)
    best = np.stack([scores[:, :, enrolled == person].max(axis=2) for person in people], axis=2)
    kinds = []
    for each in best, np.where(people == own[:, None], -np.inf, best):
        first, ladder = people[each.argmax(axis=2)], np.sort(each)
        assert (ladder[..., -1] > ladder[..., -2]).all(), "this brute force knows no ties"
        kinds.append(Found(first, ladder[..., -1], ladder[..., -2], first == own))
    return kinds


def candidates(mp, ma):
    ladder = sorted({*mp.tolist(), *ma.tolist()})
    return np.array([ladder[0] - 1, *((low + high) / 2 for low, high in pairwise(ladder)), ladder[-1] + 1])


def errors(mp, ma):
    """For each candidate threshold: it, the miss rate and the false-accept rate."""
    return [
        (each, Fraction(int((mp < each).sum()), len(mp)), Fraction(int((ma >= each).sum()), len(ma)))
        for each in candidates(mp, ma)
    ]


def equal_error(mp, ma):
    return min(errors(mp, ma), key=lambda point: (abs(point[1] - point[2]), -point[0]))[0]


def most_accurate(mp, ma):
    return min(errors(mp, ma), key=lambda point: (point[1] + point[2], -point[0]))[0]


def lowest_within(mp, ma, false_accepts):
    return min(each for each in candidates(mp, ma) if (ma >= each).sum() <= false_accepts)


def votes(found):
    """For each probe, how many matchers return each identity, most first."""
    return [Counter(column).most_common() for column in found.identity.T.tolist()]


def consensus(mp, ma, m, k):
    """Like every rule here, it gives the MP searches accepted, the MA searches accepted, and the MP searches
    that return the mate, each as (unit, probe)."""
    subsets = [list(each) for each in combinations(range(len(mp.score)), m)]
    accepted = (
        np.array([[len(set(column)) <= k for column in found.identity[each].T.tolist()] for each in subsets])
        for found in (mp, ma)
    )
    return *accepted, np.array([mp.correct[each].all(axis=0) for each in subsets])


def vote(mp, ma, k):
    accepted = (np.array([[each[0][1] >= k for each in votes(found)]]) for found in (mp, ma))
    alone = [len(each) == 1 or each[0][1] > each[1][1] for each in votes(mp)]
    leader = np.array([each[0][0] for each in votes(mp)])
    return *accepted, ((mp.identity == leader) & mp.correct).any(axis=0, keepdims=True) & alone


def score(found, calibration):
    return found.score, found.correct


def gap(found, calibration):
    return found.score - found.second, found.correct


def fused(found, calibration):
    absent = calibration[1].score
    standard = (found.score - absent.mean(axis=1, keepdims=True)) / absent.std(axis=1, keepdims=True)
    correct = []
    for probe, counts in enumerate(map(dict, votes(found))):
        merit = [
            (counts[each], standard[place, probe]) for place, each in enumerate(found.identity[:, probe])
        ]
        correct.append(found.correct[merit.index(max(merit)), probe])
    return standard.mean(axis=0, keepdims=True), np.array([correct])


THRESHOLDS = {
    "oracle": (score, "own", equal_error),
    "oracle_maxacc": (score, "own", most_accurate),
    "fixed": (score, "calibration", equal_error),
    "gap": (gap, "calibration", equal_error),
    "gap_oracle": (gap, "own", equal_error),
    "fused": (fused, "calibration", equal_error),
    "fused_oracle": (fused, "own", equal_error),
    "matched": (score, "own", lowest_within),
}


def thresholded(method, scored, own, calibration, pooled=False):
    """The searches of `scored`, at thresholds from `own` or from `calibration`. Each is (MP, MA)."""
    statistic, source, criterion = THRESHOLDS[method]
    fitted = own if source == "own" else calibration
    mp, ma = (statistic(each, calibration)[0] for each in fitted)
    budget = [sum(len(each) == 1 for each in votes(fitted[1]))] if method == "matched" else []
    if pooled:
        limits = [criterion(mp.ravel(), ma.ravel(), *(len(mp) * each for each in budget))]
    else:
        limits = [criterion(*unit, *budget) for unit in zip(mp, ma, strict=True)]
    (present, correct), (absent, _) = (statistic(each, calibration) for each in scored)
    return present >= np.c_[limits], absent >= np.c_[limits], correct
