"""`matchers=simulated`: embeddings from a small seeded model, generated when needed and never stored.

Each term is a Gaussian with sd proportional to exp(-i / 175) in dimension i, and unit expected squared norm:

    image           = identity + 0.6 image noise + 0.2 deviation of the (matcher, identity)
    degraded probe  = image + severity exp(0.3 h) (0.94 shared noise + 0.35 noise of the matcher)

with h standard normal for each probe. The constants make one matcher resemble one of the rank-consensus
paper's, so agreement with that paper proves nothing about faces.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from ..arrays import Floats, Ints, Vectors, compiled
from ..cohort import Cohort
from ..errors import InputError
from ..qualities import ORIGINAL
from ..seeds import generator
from ..settings import Count
from ..task import Task
from . import MAX_POOL, Matcher, Pool, VectorMatcher, Workload

VERSION = 1
_ROWS_AT_ONCE = 4096
_QUANTILES = np.array([NormalDist().inv_cdf((i + 0.5) / 4096) for i in range(4096)], np.float32)


@compiled()
def _add_normals(out: Floats, weights: Floats, stream: np.uint64, items: Ints, quantiles: Floats) -> None:
    """Add to each row its weight times normals that depend only on the stream and the row's item.

    SplitMix64 turns a counter into random bits, so any row can be drawn alone and blocks change nothing.
    Each 16 bits pick a quantile of the normal distribution.
    """
    words = np.empty(-(-out.shape[1] // 4), np.uint64)
    picks = words.view(np.uint16)
    normals = np.empty(out.shape[1], np.float32)
    for row in range(len(out)):
        if row == 0 or items[row] != items[row - 1]:
            counter = stream + np.uint64(items[row]) * np.uint64(len(words))
            for word in range(len(words)):
                bits = (counter + np.uint64(word)) * np.uint64(0x9E3779B97F4A7C15)
                bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
                bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
                words[word] = bits ^ (bits >> np.uint64(31))
            for i in range(len(normals)):
                normals[i] = quantiles[picks[i] & np.uint16(4095)]
        vector, weight = out[row], weights[row]
        for i in range(len(normals)):
            vector[i] += weight * normals[i]


@dataclass(frozen=True, kw_only=True)
class SimulatedMatcher(VectorMatcher):
    seed: int
    dimensions: int
    severity: dict[str, float]

    def key(self, quality: str) -> object:
        return "simulated", VERSION, self.name, self.seed, self.dimensions, quality, self.severity[quality]

    def vectors(self, cohort: Cohort, quality: str, rows: Ints) -> Iterator[tuple[Ints, Vectors]]:
        spread = np.exp(-np.arange(self.dimensions) / 175)
        spread = (spread / np.linalg.norm(spread)).astype(np.float32)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            person = cohort.person[some]
            vectors = np.zeros((len(some), self.dimensions), np.float32)
            self._add(vectors, 1.0, "identity", person)
            self._add(vectors, 0.6, "image", some)
            self._add(vectors, 0.2, f"deviation of {self.name}", person)
            if self.severity[quality]:
                hardness = self._add(np.zeros((len(some), 1), np.float32), 0.3, "hardness", some)
                strength = self.severity[quality] * np.exp(hardness[:, 0], dtype=np.float64)
                self._add(vectors, 0.94 * strength, f"noise at {quality}", some)
                self._add(vectors, 0.35 * strength, f"noise of {self.name} at {quality}", some)
            vectors *= spread
            yield some, vectors

    def _add(self, vectors: Floats, weight: float | Floats, term: str, items: Ints) -> Floats:
        stream = generator(self.seed, f"simulated {term}").integers(2**64, dtype=np.uint64)
        weights = np.full(len(items), weight, np.float32)
        _add_normals(vectors, weights, stream, items.astype(np.int64), _QUANTILES)
        return vectors


class SimulatedPool(Pool):
    simulated: ClassVar[bool] = True

    count: Annotated[Count, Field(le=MAX_POOL)] = 10
    dimensions: Annotated[Count, Field(le=4096)] = 512

    def prepare(self, workload: Workload) -> tuple[Sequence[Matcher], Sequence[Task]]:
        severity = {ORIGINAL: 0.0}
        for name, quality in workload.qualities.items():
            if name != ORIGINAL:
                if quality is None or quality.severity is None:
                    raise InputError(f"simulated matchers need a number in quality.{name}.severity")
                severity[name] = quality.severity
        names = (f"simulated-{number:02}" for number in range(1, self.count + 1))
        return [
            SimulatedMatcher(name=name, seed=workload.seed, dimensions=self.dimensions, severity=severity)
            for name in names
        ], []
