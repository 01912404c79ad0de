"""`matchers=embeddings`: vectors that were computed elsewhere, joined to the data set by image id."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from .. import cells, layout
from ..arrays import Ints, Vectors
from ..cohort import Cohort
from ..embedding_files import FORMS, EmbeddingFile, open_embeddings
from ..errors import InputError, listing
from ..qualities import ORIGINAL
from ..settings import Location
from ..task import Task
from . import Matcher, Pool, VectorMatcher, Workload

VERSION = 1
_FILES_AT_ONCE = 4


class Saved(NamedTuple):
    """Where a matcher's embeddings at one quality are, and a digest of each file."""

    locations: tuple[str, ...]
    digests: tuple[str, ...] = ()


class Joined(NamedTuple):
    file: EmbeddingFile
    row: Ints
    """The cohort row of each of the file's vectors, or -1."""


def _join(locations: Sequence[str], cohort: Cohort, quality: str) -> list[Joined]:
    """Refuses unless the files hold one vector for each image that the quality needs."""
    rows = np.arange(len(cohort.table), dtype=np.int32) if quality == ORIGINAL else cohort.probes
    images = cohort.column("image", rows)
    joined = []
    held = np.zeros(len(rows), np.int32)
    for file in map(open_embeddings, locations):
        wanted = file.spelled(images)
        found = np.array(pc.index_in(file.spelled(file.ids), wanted).fill_null(-1), np.int32)
        held += np.bincount(found[found >= 0], minlength=len(rows))
        joined.append(Joined(file, np.where(found < 0, -1, rows[found])))
    where = " with ".join(locations)
    if len(repeated := images.filter(held > 1)):
        raise InputError(f"{where} has more than one embedding for {listing(repeated, len(repeated))}")
    if len(missing := images.filter(held == 0)):
        first = joined[0].file
        if len(twins := missing.filter(pc.is_in(first.spelled(missing), first.spelled(first.ids)))):
            raise InputError(f"{where} has one name for another image and for {listing(twins, len(twins))}")
        example = f" (its ids are like {first.ids[0]})" if len(first.ids) and not held.any() else ""
        raise InputError(f"{where} has no embedding for {listing(missing, len(missing))}{example}")
    return joined


@lru_cache(maxsize=1)
def _gallery(saved: Saved, cohort: Cohort) -> list[Joined]:
    """Kept open for the matcher's next block, so that ids are joined and a file is unpacked only once."""
    return _join(saved.locations, cohort, ORIGINAL)


@dataclass(frozen=True, kw_only=True)
class SavedMatcher(VectorMatcher):
    saved: dict[str, Saved]
    """By quality."""

    def key(self, quality: str) -> object:
        return "embeddings", VERSION, self.saved[quality].digests

    def files(self) -> Iterable[str]:
        return (location for saved in self.saved.values() for location in saved.locations)

    def vectors(self, cohort: Cohort, quality: str, rows: Ints) -> Iterator[tuple[Ints, Vectors]]:
        saved = self.saved[quality]
        wanted = np.zeros(len(cohort.table) + 1, bool)  # The last stands for row -1.
        wanted[rows] = True
        joined = _gallery(saved, cohort) if quality == ORIGINAL else _join(saved.locations, cohort, quality)
        for file, row in joined:
            if len(places := np.flatnonzero(wanted[row])):
                for part, vectors in file.take(places):
                    yield row[places[part]], vectors


class Embeddings(Pool):
    path: Location
    """A folder for each matcher. In it, for each quality: `<quality>.npz`, `<quality>.parquet`,
    `<quality>.npy` with `<quality>.txt`, or a folder of one `.npy` for each image."""
    distractors_path: Location | None = Field(None, alias="distractors")
    """A folder like `path` whose ORG embeddings are further identities, of one image each."""

    def qualities(self) -> list[str]:
        return layout.qualities_of(layout.discover(self.path, FORMS))

    def distractors(self) -> pa.Array | None:
        locations = self._distractor_files(layout.discover(self.path, FORMS))
        if not locations:
            return None
        known = pa.array([], pa.string())
        for location in locations.values():
            ids = cells.normalised(cells.slashed(open_embeddings(location).ids)).combine_chunks()
            if not len(ids):
                raise InputError(f"{location} has no embeddings")
            known = known if ids.equals(known) else pa.concat_arrays([known, ids]).unique()
        return known

    def _distractor_files(self, matchers: layout.Layout) -> dict[str, str]:
        if self.distractors_path is None:
            return {}
        found = layout.discover(self.distractors_path, FORMS)
        layout.require(self.distractors_path, {name: found.get(name, {}) for name in matchers}, [ORIGINAL])
        return {name: found[name][ORIGINAL] for name in matchers}

    def prepare(self, workload: Workload) -> tuple[Sequence[Matcher], Sequence[Task]]:
        found = layout.discover(self.path, FORMS)
        qualities = list(dict.fromkeys([ORIGINAL, *workload.qualities]))
        layout.require(self.path, found, qualities)
        distractors = self._distractor_files(found)

        def surveyed(name: str) -> SavedMatcher | InputError:
            locations = {quality: [found[name][quality]] for quality in qualities}
            locations[ORIGINAL] += [distractors[name]] if distractors else []
            try:
                return SavedMatcher(name=name, saved=_survey(name, locations, workload.cohort))
            except InputError as error:
                return error

        with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
            results = list(pool.map(surveyed, found))
        if faults := [each for each in results if isinstance(each, InputError)]:
            raise InputError(listing(f"\n  {fault}" for fault in faults) if faults[1:] else faults[0])
        return [each for each in results if isinstance(each, SavedMatcher)], []


def _survey(name: str, locations: dict[str, list[str]], cohort: Cohort) -> dict[str, Saved]:
    """Check one matcher's files against the cohort and each other, and digest them."""
    from ..search.quantise import MAX_DIMENSIONS

    saved, sizes = {}, {}
    for quality, files in locations.items():
        digests = []
        for file, row in _join(files, cohort, quality):
            digest, sizes[file.location] = file.survey(np.flatnonzero(row >= 0))
            digests.append(digest)
        saved[quality] = Saved(tuple(files), tuple(digests))
    if len(set(sizes.values())) > 1:
        each = ", ".join(f"{size:,} in {location}" for location, size in sizes.items())
        raise InputError(f"the dimensions of matcher {name} differ: {each}")
    if (size := max(sizes.values())) > MAX_DIMENSIONS:
        raise InputError(f"matcher {name} has {size:,} dimensions; the limit is {MAX_DIMENSIONS:,}")
    return saved
