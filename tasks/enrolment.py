"""The enrol stage: for each policy and trial, an order of the identities and of each one's candidates."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from . import shards
from .arrays import Bools, Floats, Ints
from .cohort import Cohort, load_cohort, places
from .galleries import MAX_DEPTH, POLICIES, Gallery
from .matchers import VectorMatcher
from .seeds import generator
from .settings import function_named
from .task import Task

VERSION = 1


@dataclass(frozen=True)
class Candidates:
    """What a policy may see. It holds no outcome, so none can influence enrolment."""

    cohort: Cohort
    attribute: str

    @property
    def rows(self) -> Ints:
        return self.cohort.candidates

    @cached_property
    def person(self) -> Ints:
        return self.cohort.person[self.rows]


def ordered(groups: Ints, priority: Floats | Ints) -> Ints:
    """The items group by group, and by priority within each."""
    return np.lexsort((priority, groups))


def positions(cohort: Cohort, seed: int, trial: int) -> Ints:
    """Each person's position from 1: probe identities, then fillers. 0 for those never enrolled."""
    searched = np.flatnonzero(cohort.is_enrolled & cohort.has_probe)
    fillers = np.flatnonzero(~cohort.has_probe)
    order = np.concatenate(
        [
            generator(seed, "probe positions").permutation(searched),
            generator(seed, "filler positions", trial).permutation(fillers),
        ]
    )
    position = np.zeros(cohort.people, np.int32)
    position[order] = np.arange(1, len(order) + 1)
    return position


def priorities_of(
    candidates: Candidates, policy: str, seed: int, trials: range, matcher: VectorMatcher | None = None
) -> Iterator[Floats]:
    draws = [generator(seed, f"policy {policy}", trial) for trial in trials]
    yield from function_named(POLICIES, policy)(candidates, draws, *([matcher] if matcher else []))


def draws_of(
    candidates: Candidates, policy: str, seed: int, trials: range, matcher: VectorMatcher | None = None
) -> Iterator[pa.Table]:
    """For each trial, the columns of `Enrolment`."""
    cohort, person = candidates.cohort, candidates.person
    priorities = priorities_of(candidates, policy, seed, trials, matcher)
    for trial, priority in zip(trials, priorities, strict=True):
        slot = places(person, ordered(person, priority)) + 1
        share = generator(seed, "uneven depths", trial).integers(1, 2**16, cohort.people, np.uint16)
        columns = {
            "slot": np.minimum(slot, MAX_DEPTH).astype(np.uint16),
            "position": positions(cohort, seed, trial)[person],
            "share": share[person],
        }
        yield pa.table(columns)


@dataclass(frozen=True, kw_only=True)
class EnrolTask(Task):
    """Writes one row for each trial and candidate, in that order."""

    stage: ClassVar[str] = "enrol"

    cohort: str
    policy: str
    attribute: str
    matcher: VectorMatcher | None
    seed: int
    trials: range

    def compute(self, wanted: Sequence[str], threads: int) -> Iterator[tuple[str, pa.Table]]:
        candidates = Candidates(load_cohort(self.cohort), self.attribute)
        drawn = draws_of(candidates, self.policy, self.seed, self.trials, self.matcher)
        yield wanted[0], pa.concat_tables(drawn)


@dataclass(frozen=True)
class Enrolment:
    """One policy's draws. Each array is (trial, candidate)."""

    slot: Ints
    position: Ints
    share: Ints
    """Out of 65,536: the part of an uneven gallery's depth that the identity enrols, rounded up."""

    @classmethod
    def of(cls, tables: Iterable[pa.Table], candidates: int) -> Self:
        table = pa.concat_tables(tables)
        return cls(**{name: table[name].to_numpy().reshape(-1, candidates) for name in table.column_names})

    def depth(self, gallery: Gallery, part: slice = slice(None)) -> Ints | int:
        return (
            self.share[:, part] * np.uint32(gallery.depth) // 2**16 + 1 if gallery.uneven else gallery.depth
        )

    def holds(self, gallery: Gallery, part: slice = slice(None)) -> Bools:
        """Whether the gallery holds each candidate of `part` in each trial."""
        return (self.slot[:, part] <= self.depth(gallery, part)) & (
            self.position[:, part] <= gallery.identities
        )


@lru_cache(maxsize=4)
def load_enrolment(locations: tuple[str, ...], candidates: int) -> Enrolment:
    return Enrolment.of(map(shards.read, locations), candidates)
