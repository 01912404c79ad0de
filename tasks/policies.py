"""Enrolment policies. Each public function is a value of `galleries.policy`.

A policy takes the candidates and one random generator for each trial. For each trial it gives every
candidate a priority, and an identity enrols its lowest first. A policy with a third parameter, `matcher`,
is also given the matcher that `galleries.matcher` names.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from .arrays import Floats, Ints, compiled
from .cohort import places
from .enrolment import Candidates, ordered
from .errors import InputError, listing
from .matchers import VectorMatcher
from .qualities import ORIGINAL

type Draws = Sequence[np.random.Generator]

_ROWS_AT_ONCE = 2**16


def uniform(candidates: Candidates, draws: Draws) -> Iterable[Floats]:
    """A seeded permutation."""
    return (draw.random(len(candidates.rows)) for draw in draws)


def recent(candidates: Candidates, draws: Draws) -> Iterable[Ints]:
    """Newest first."""
    return (-candidates.cohort.capture[candidates.rows] for _ in draws)


def balanced(candidates: Candidates, draws: Draws) -> Iterable[Floats]:
    """One seeded pick from each value of an attribute, in a seeded order of values, round after round."""
    cell = _cells(candidates)
    for draw in draws:
        round_ = places(cell, ordered(cell, draw.random(len(cell))))
        yield round_ + draw.random(int(cell.max()) + 1)[cell]


def _cells(candidates: Candidates) -> Ints:
    """A number for each candidate's (identity, value of the attribute). Every pair must occur."""
    cohort, rows, attribute = candidates.cohort, candidates.rows, candidates.attribute
    column = cohort.column(attribute, rows)
    if column.null_count:
        blank = cohort.images(rows[np.array(column.is_null())])
        raise InputError(f"the balanced policy needs each candidate's {attribute}: none for {listing(blank)}")
    values = column.combine_chunks().dictionary_encode()
    count = len(values.dictionary)
    _, first, person = np.unique(candidates.person, return_index=True, return_inverse=True)
    cell: Ints = person * count + np.array(values.indices)
    filled = set(cell.tolist())
    if absent := len(first) * count - len(filled):
        names = cohort.column("identity", rows[first])
        gaps = (
            f"{names[each // count]} has no {values.dictionary[each % count]}"
            for each in range(len(first) * count)
            if each not in filled
        )
        raise InputError(
            f"the balanced policy needs a candidate of every {attribute} for every identity: "
            + listing(gaps, absent)
        )
    return cell


def farthest(candidates: Candidates, draws: Draws, matcher: VectorMatcher) -> Iterable[Ints]:
    """Gonzalez's traversal: a seeded first image, then always the one farthest from all those chosen."""
    order = np.argsort(candidates.person, kind="stable")
    ends = np.cumsum(np.unique_counts(candidates.person).counts)
    starts = np.concatenate([[0], ends[:-1]])
    first = np.array([draw.integers(ends - starts) for draw in draws])
    priority = np.empty((len(draws), len(order)), np.int32)
    for batch in np.unique(starts // _ROWS_AT_ONCE):
        people = np.flatnonzero(starts // _ROWS_AT_ONCE == batch)
        offset = starts[people[0]]
        chosen = order[offset : ends[people[-1]]]
        vectors = matcher.matrix(candidates.cohort, ORIGINAL, candidates.rows[chosen])
        for person in people:
            points = vectors[starts[person] - offset : ends[person] - offset].astype(np.float64)
            if matcher.cosine:
                points /= np.abs(points).max(axis=1, keepdims=True)
                points /= np.linalg.norm(points, axis=1, keepdims=True)
            priority[:, order[starts[person] : ends[person]]] = _traverse(points, first[:, person].copy())
    return list(priority)


@compiled()
def _traverse(points: Floats, firsts: Ints) -> Ints:
    """The step at which a traversal from each first point reaches each point; of equals, the lower row."""
    count = len(points)
    distance = np.zeros((count, count))
    for one in range(count):
        for other in range(one):
            distance[one, other] = distance[other, one] = ((points[one] - points[other]) ** 2).sum()
    steps = np.empty((len(firsts), count), np.int32)
    for trial in range(len(firsts)):
        point = int(firsts[trial])
        nearest = np.full(count, np.inf)
        for step in range(count):
            steps[trial, point] = step
            np.minimum(nearest, distance[point], nearest)
            nearest[point] = -1.0
            point = int(np.argmax(nearest))
    return steps
