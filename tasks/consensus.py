"""The consensus stage: how many distinct identities each subset of the matchers returns for each search."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from . import shards
from .arrays import Bits, Floats, Ints, compiled
from .experiment import Experiment, Scenario
from .searches import Searches
from .seeds import generator
from .task import Task

VERSION = 1


@cache
def subsets_of(pool: int, m: int, most: int, seed: int) -> Bits:
    """Every subset of `m` matchers as a bit mask, or a seeded `most` of them if there are more."""
    chosen: set[tuple[int, ...]] = set()
    if math.comb(pool, m) <= most:
        chosen.update(combinations(range(pool), m))
    else:
        draw = generator(seed, "subsets", m)
        while len(chosen) < most:
            chosen.add(tuple(sorted(draw.choice(pool, m, replace=False).tolist())))
    return np.array([sum(1 << matcher for matcher in subset) for subset in sorted(chosen)], np.uint64)


class Tally(NamedTuple):
    """How often the subsets of one size m return 1, 2, ... m distinct identities (the last axis)."""

    by_search: Ints
    """(search, distinct): counts over trials and subsets."""
    by_trial: Floats
    """(trial, distinct): over searches and subsets, each search counting for its weight."""
    by_subset: Floats
    """(half of the people, subset, distinct): over trials and searches, weighted likewise."""
    correct: Ints
    """(search): how often a subset agrees on the mate."""
    correct_by_trial: Floats
    """(trial): the same over searches, weighted."""


class Ballots(NamedTuple):
    """Searches as blocs: the sets of matchers that return the same identity, as bit masks."""

    blocs: Bits
    """(trial, search, bloc): those of two or more matchers, then zeros."""
    mate: Bits
    """(trial, search): the matchers that return the mate."""
    weight: Floats
    half: Ints

    @classmethod
    def of(cls, searches: Searches, halves: Ints) -> Ballots:
        blocs, mate = _blocs(np.ascontiguousarray(searches.vote), searches.person)
        return cls(blocs, mate, searches.weight, halves[searches.person])

    def tally(self, subsets: Bits) -> Tally:
        """For subsets of one size."""
        (trials, searches), m = self.mate.shape, int(subsets[0]).bit_count()
        tally = Tally(
            np.zeros((searches, m), np.int32),
            np.zeros((trials, m)),
            np.zeros((2, len(subsets), m)),
            np.zeros(searches, np.int32),
            np.zeros(trials),
        )
        _count(self, subsets, tally)
        return tally


@compiled()
def _blocs(vote: Ints, own: Ints) -> tuple[Bits, Bits]:
    trials, pool, searches = vote.shape
    blocs = np.zeros((trials, searches, pool // 2 + 1), np.uint64)
    mate = np.zeros((trials, searches), np.uint64)
    for trial in range(trials):
        for search in range(searches):
            taken, count = np.uint64(0), 0
            for leader in range(pool):
                if taken >> np.uint64(leader) & np.uint64(1):
                    continue
                bloc = np.uint64(0)
                for matcher in range(leader, pool):
                    if vote[trial, matcher, search] == vote[trial, leader, search]:
                        bloc |= np.uint64(1) << np.uint64(matcher)
                taken |= bloc
                if vote[trial, leader, search] == own[search]:
                    mate[trial, search] = bloc
                if bloc & (bloc - np.uint64(1)):
                    blocs[trial, search, count] = bloc
                    count += 1
    return blocs, mate


@compiled()
def _size(bits: np.uint64) -> np.uint8:
    """The number of set bits. LLVM knows this loop, and emits one instruction for it."""
    size = 0
    while bits:
        bits &= bits - np.uint64(1)
        size += 1
    return np.uint8(size)


@compiled()
def _count(ballots: Ballots, subsets: Bits, tally: Tally) -> None:
    """A subset returns m identities, less one for each member after its first in any bloc."""
    by_search, by_trial, by_subset, correct, correct_by_trial = tally
    m = by_search.shape[1]
    place = np.empty(len(subsets), np.uint8)  # distinct identities - 1
    counts = np.zeros(m, np.int32)
    for search in range(ballots.mate.shape[1]):
        weight, mine = ballots.weight[search], by_subset[ballots.half[search]]
        for trial in range(ballots.mate.shape[0]):
            place[:] = m - 1
            for bloc in ballots.blocs[trial, search]:
                if not bloc:
                    break
                for subset in range(len(subsets)):
                    shared = subsets[subset] & bloc
                    place[subset] -= _size(shared & (shared - np.uint64(1)))
            counts[:] = 0
            for subset in range(len(subsets)):
                counts[place[subset]] += 1
                mine[subset, place[subset]] += weight
            for distinct in range(m):
                by_search[search, distinct] += counts[distinct]
                by_trial[trial, distinct] += counts[distinct] * weight
            mate = ballots.mate[trial, search]
            if mate:
                agreed = 0
                for subset in range(len(subsets)):
                    agreed += subsets[subset] & mate == subsets[subset]
                correct[search] += agreed
                correct_by_trial[trial] += agreed * weight


def count(experiment: Experiment, searches: Searches, halves: Ints, threads: int = 1) -> list[Tally]:
    """A tally for each m from 2 to the size of the pool."""
    pool = len(experiment.matchers)
    subsets = (subsets_of(pool, m, experiment.subsets, experiment.seed) for m in range(2, pool + 1))
    with ThreadPoolExecutor(threads) as workers:
        return list(workers.map(Ballots.of(searches, halves).tally, subsets))


@dataclass(frozen=True, kw_only=True)
class ConsensusTask(Task):
    """Writes a row for each kind of search and each m, with the arrays of its tally flattened into lists."""

    stage: ClassVar[str] = "consensus"

    experiment: Experiment
    scenario: Scenario

    def compute(self, wanted: Sequence[str], threads: int) -> Iterator[tuple[str, pa.Table]]:
        halves = self.experiment.halves(self.scenario.gallery)
        rows = [
            (kind, m, tally)
            for kind, searches in zip(("MP", "MA"), self.experiment.searches(self.scenario), strict=True)
            for m, tally in enumerate(count(self.experiment, searches, halves, threads), start=2)
        ]
        kinds, sizes, tallies = zip(*rows, strict=True)
        arrays = {name: [getattr(tally, name).ravel() for tally in tallies] for name in Tally._fields}
        yield wanted[0], pa.table({"kind": kinds, "m": sizes, **arrays})


def load_tallies(experiment: Experiment, scenario: Scenario) -> tuple[list[Tally], list[Tally]]:
    """What `count` gave for the MP searches and for the MA searches."""
    table = shards.read(*experiment.locate(experiment.vote_shards[str(scenario)]))
    tallies = []
    for row, m in enumerate(table["m"].to_pylist()):
        search, trial, subset, *correct = (table[name][row].values.to_numpy() for name in Tally._fields)
        tallies.append(Tally(search.reshape(-1, m), trial.reshape(-1, m), subset.reshape(2, -1, m), *correct))
    return tallies[: len(tallies) // 2], tallies[len(tallies) // 2 :]
