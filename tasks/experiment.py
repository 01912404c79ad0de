"""The experiment: what a run compares and which shards hold it. Later stages read a run through this."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from . import shards, storage
from .arrays import Ints
from .cohort import Cohort, load_cohort
from .datasets import MateAbsent
from .enrolment import Enrolment, load_enrolment, positions
from .galleries import Gallery
from .seeds import generator
from .settings import Settings

if TYPE_CHECKING:
    from .matches import Matches, Rosters
    from .searches import Searches


def listed(ranks: int) -> int:
    """The other identities kept for a search. Ties and gaps need two, whatever `ranks` says."""
    return max(ranks, 2)


class Scenario(NamedTuple):
    gallery: Gallery
    quality: str

    @property
    def key(self) -> tuple[str, str, str]:
        """Its policy, gallery and quality: the first three columns of every table."""
        return self.gallery.policy, self.gallery.name, self.quality

    def __str__(self) -> str:
        return "/".join(self.key)


class Experiment(Settings):
    """Stored in `plan.json`. Shard names are relative to `root`."""

    root: str
    simulated: bool
    seed: int
    trials: int
    subsets: int
    ranks: int
    mate_absent: MateAbsent
    matchers: tuple[str, ...]
    galleries: tuple[Gallery, ...]
    qualities: dict[str, tuple[str, ...]]
    """For each quality, the searched qualities that its probes come from: itself, unless it is a mix."""
    cohort_shard: str
    enrolment_shards: dict[str, tuple[str, ...]]
    """By policy."""
    match_shards: dict[str, dict[str, tuple[str, ...]]]
    """By searched quality and matcher."""
    vote_shards: dict[str, str]
    """By scenario; none for a pool of one."""

    @property
    def scenarios(self) -> list[Scenario]:
        return [Scenario(gallery, quality) for gallery in self.galleries for quality in self.qualities]

    @property
    def subset_count(self) -> int:
        pool = len(self.matchers)
        return sum(min(math.comb(pool, m), self.subsets) for m in range(2, pool + 1))

    def locate(self, *names: str) -> tuple[str, ...]:
        return tuple(storage.join(self.root, name) for name in names)

    def shards(self) -> Iterator[str]:
        """The names of all that the analysis reads."""
        yield self.cohort_shard
        for group in self.enrolment_shards, *self.match_shards.values():
            for names in group.values():
                yield from names
        yield from self.vote_shards.values()

    def cohort(self) -> Cohort:
        return load_cohort(*self.locate(self.cohort_shard))

    def enrolment(self, policy: str) -> Enrolment:
        return load_enrolment(self.locate(*self.enrolment_shards[policy]), len(self.cohort().candidates))

    def rosters(self, gallery: Gallery) -> Rosters:
        """One for each trial."""
        from .matches import Rosters

        cohort = self.cohort()
        holds = self.enrolment(gallery.policy).holds(gallery)
        return Rosters.of([holds], cohort.candidates, cohort.person, listed(self.ranks))

    def matches(self, quality: str) -> list[Matches]:
        """One for each matcher."""
        sources = tuple(
            tuple(self.locate(*self.match_shards[source][matcher]) for source in self.qualities[quality])
            for matcher in self.matchers
        )
        return _load_matches(sources, *self.locate(self.cohort_shard), self.seed, quality)

    def probes(self, gallery: Gallery) -> tuple[Ints, Ints]:
        """The cohort rows of the MP searches, and of the MA searches."""
        cohort = self.cohort()
        position = _probe_positions(*self.locate(self.cohort_shard), self.seed)
        strangers = position == 0
        present = ~strangers & (position <= gallery.probe_identities)
        absent = {
            "auto": strangers if strangers.any() else present,
            "left_out": present,
            "both": present | strangers,
        }
        return cohort.probes[present], cohort.probes[absent[self.mate_absent]]

    def searches(self, scenario: Scenario) -> tuple[Searches, Searches]:
        """The MP searches, and the MA searches."""
        from .searches import resolve

        matches, rosters = self.matches(scenario.quality), self.rosters(scenario.gallery)
        present, absent = self.probes(scenario.gallery)
        return resolve(matches, present, rosters, True), resolve(matches, absent, rosters, False)

    def halves(self, gallery: Gallery) -> Ints:
        """A seeded 0 or 1 for each person.

        Those with MP searches split evenly. So do those with only MA searches, and those whom only another
        gallery searches for, since it may be the one that calibrates.
        """
        cohort = self.cohort()
        present, absent = (np.unique(cohort.person[rows]) for rows in self.probes(gallery))
        half = np.zeros(cohort.people, np.int8)
        others = np.setdiff1d(np.flatnonzero(cohort.has_probe), np.union1d(present, absent))
        groups = {"MP halves": present, "MA halves": np.setdiff1d(absent, present), "other halves": others}
        for purpose, people in groups.items():
            half[generator(self.seed, purpose).permutation(people)[1::2]] = 1
        return half


@lru_cache(maxsize=1)
def _probe_positions(cohort_shard: str, seed: int) -> Ints:
    cohort = load_cohort(cohort_shard)
    return positions(cohort, seed, 0)[cohort.person[cohort.probes]]


@lru_cache(maxsize=4)
def _load_matches(
    sources: tuple[tuple[tuple[str, ...], ...], ...], cohort_shard: str, seed: int, quality: str
) -> list[Matches]:
    """`sources` has the shards of each matcher, source quality and block. A probe has one source."""
    from .matches import Matches

    probes = load_cohort(cohort_shard).probes
    source_of = generator(seed, f"mix {quality}").permutation(len(probes)) % len(sources[0])
    return [
        Matches.merged(
            [
                table.filter(source_of[np.searchsorted(probes, table["probe"])] == source)
                for source, blocks in enumerate(matcher)
                for table in map(shards.read, blocks)
            ]
        )
        for matcher in sources
    ]
