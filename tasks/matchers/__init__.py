"""Matchers. Each value of `matchers=` is a module that defines one pool."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pyarrow as pa

from ..arrays import Bools, Ints, Vectors
from ..cohort import Cohort
from ..datasets import Dataset
from ..errors import InputError, listing
from ..qualities import ORIGINAL, Quality
from ..settings import Plugin
from ..task import Task

if TYPE_CHECKING:
    from ..matches import Matches, Rosters

MAX_POOL = 64
"""A subset of the pool is one 64-bit word."""
MAX_COORDINATE = 1e140
"""Of a Euclidean vector, so that squared distances stay finite."""


def limit_pool(source: str, count: int) -> None:
    if count > MAX_POOL:
        raise InputError(f"{source} has {count:,} matchers; the limit is {MAX_POOL}")


def scorable(vectors: Vectors, cosine: bool) -> Bools:
    peak = np.maximum(vectors.max(axis=1), -vectors.min(axis=1), dtype=np.float64)
    usable: Bools = (peak > 0) & (peak < np.inf) if cosine else peak <= MAX_COORDINATE
    return usable


@dataclass(frozen=True, kw_only=True)
class Matcher(ABC):
    """A small, picklable description of where one matcher's scores come from."""

    name: str

    @abstractmethod
    def key(self, quality: str) -> object:
        """All that determines its output at a quality, besides the cohort. ORG's covers the gallery."""

    def reads(self, quality: str) -> tuple[str, ...]:
        """The shards of the embed stage that it needs at a quality."""
        return ()

    def files(self) -> Iterable[str]:
        """The user's files and folders that it reads while it searches."""
        return ()

    @abstractmethod
    def match(
        self, cohort: Cohort, qualities: Sequence[str], rows: Ints, rosters: Rosters, threads: int
    ) -> list[Matches]:
        """For each quality, what the searches of all the probes return from the candidates `rows`."""


@dataclass(frozen=True, kw_only=True)
class VectorMatcher(Matcher):
    """A matcher that gives each image a vector."""

    cosine: bool = True
    """Otherwise the score is minus the squared Euclidean distance."""
    unit: float = 1.0
    """What the vectors are divided by before a Euclidean score."""

    @abstractmethod
    def vectors(self, cohort: Cohort, quality: str, rows: Ints) -> Iterator[tuple[Ints, Vectors]]:
        """Chunks of bounded size, as (cohort rows, vectors), that hold each of `rows` once, in any order."""

    def checked(self, cohort: Cohort, quality: str, rows: Ints) -> Iterator[tuple[Ints, Vectors]]:
        """`vectors`, refusing those that can have no score."""
        from ..search.quantise import MAX_DIMENSIONS

        where = f"matcher {self.name}, quality {quality}"
        bad: list[int] = []
        for some, vectors in self.vectors(cohort, quality, rows):
            if not 0 < vectors.shape[1] <= MAX_DIMENSIONS:
                raise InputError(f"{where}: {vectors.shape[1]:,} dimensions; the limit is {MAX_DIMENSIONS:,}")
            vectors = vectors.astype(np.result_type(vectors, np.float32), copy=False)
            bad.extend(some[~scorable(vectors, self.cosine)])
            if len(some) and not bad:
                yield some, vectors
        if bad:
            fault = "NaN, infinite or zero" if self.cosine else f"NaN or beyond {MAX_COORDINATE:g}"
            raise InputError(f"{where}: the embedding is {fault} for {listing(cohort.images(np.sort(bad)))}")

    def matrix(self, cohort: Cohort, quality: str, rows: Ints) -> Vectors:
        """The vectors of `rows`, in that order."""
        found, vectors = map(np.concatenate, zip(*self.checked(cohort, quality, np.sort(rows)), strict=True))
        order = np.argsort(found)
        matrix: Vectors = vectors[order[np.searchsorted(found, rows, sorter=order)]]
        return matrix

    def match(
        self, cohort: Cohort, qualities: Sequence[str], rows: Ints, rosters: Rosters, threads: int
    ) -> list[Matches]:
        from ..matches import Matches
        from ..search.engine import search

        probes = {quality: self.matrix(cohort, quality, cohort.probes) for quality in qualities}

        def gallery() -> Iterator[tuple[Ints, Vectors]]:
            for some, vectors in self.checked(cohort, ORIGINAL, rows):
                for quality, matrix in probes.items():
                    if matrix.shape[1] != vectors.shape[1]:
                        raise InputError(
                            f"matcher {self.name}: the probes have {matrix.shape[1]} dimensions at "
                            f"{quality}, but {cohort.images(some[:1])[0]} has {vectors.shape[1]}"
                        )
                yield some, vectors

        sets = [(cohort.probes, matrix) for matrix in probes.values()]
        found = search(sets, gallery(), rosters, self.cosine, threads)
        return [Matches(each.probe, each.image, each.score / self.unit**2) for each in found]


@dataclass(frozen=True)
class Workload:
    """What a pool is asked to match."""

    dataset: Dataset
    cohort: Cohort
    cohort_shard: str
    qualities: Mapping[str, Quality | None]
    """The probe qualities to search, with None for a name that the config does not define."""
    canvas: int
    seed: int
    cache: str


class Pool(Plugin):
    package: ClassVar[str] = __name__
    simulated: ClassVar[bool] = False

    def qualities(self) -> list[str] | None:
        """The qualities that its files hold, or None if it can make any."""
        return None

    def distractors(self) -> pa.Array | None:
        """The ids of further gallery images that it has, each the only image of a filler identity."""
        return None

    @abstractmethod
    def prepare(self, workload: Workload) -> tuple[Sequence[Matcher], Sequence[Task]]:
        """The matchers, and the embed stage that they need. Refuses bad input, and writes nothing."""
