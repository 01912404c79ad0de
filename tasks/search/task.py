"""The search stage: one matcher, one block of the gallery, and a shard of matches for each quality."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import pyarrow as pa

from .. import storage
from ..cohort import load_cohort
from ..enrolment import load_enrolment
from ..errors import InputError, listing
from ..galleries import Gallery
from ..matchers import Matcher
from ..matches import Rosters
from ..task import Task

VERSION = 1


@dataclass(frozen=True, kw_only=True)
class SearchTask(Task):
    stage: ClassVar[str] = "search"

    cohort: str
    enrolment: dict[str, tuple[str, ...]]
    """Each policy's shards."""
    galleries: tuple[Gallery, ...]
    matcher: Matcher
    qualities: tuple[str, ...]
    """One for each shard."""
    block: range
    """Places among the cohort's candidates."""
    ranks: int
    stamps: dict[str, str]
    """Of the matcher's files, when the run was planned."""

    def compute(self, wanted: Sequence[str], threads: int) -> Iterator[tuple[str, pa.Table]]:
        cohort = load_cohort(self.cohort)
        part = slice(self.block.start, self.block.stop)
        holds = (
            load_enrolment(self.enrolment[gallery.policy], len(cohort.candidates)).holds(gallery, part)
            for gallery in sorted(self.galleries, key=lambda gallery: gallery.depth * gallery.identities)
        )
        rows = cohort.candidates[part]
        rosters = Rosters.of(holds, rows, cohort.person, self.ranks)
        qualities = [self.qualities[self.writes.index(shard)] for shard in wanted]
        found = self.matcher.match(cohort, qualities, rows, rosters, threads)
        if changed := [file for file, stamp in self.stamps.items() if storage.stamp(file) != stamp]:
            raise InputError(f"{listing(changed)} changed during the run; run again")
        return zip(wanted, (matches.table() for matches in found), strict=True)
