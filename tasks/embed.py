"""The embed stage: one model, one chunk of images at one quality, and a shard of vectors in the cache."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import ClassVar

import numpy as np
import pyarrow as pa

from . import shards
from .album import Album
from .arrays import Vectors
from .errors import InputError, listing
from .images import Look
from .matchers import scorable
from .networks import Model
from .task import Task


@dataclass(frozen=True, kw_only=True)
class EmbedTask(Task):
    stage: ClassVar[str] = "embed"
    intermediate: ClassVar[bool] = True

    model: Model
    album: Album
    look: Look

    def compute(self, wanted: Sequence[str], threads: int) -> Iterator[tuple[str, pa.Table]]:
        for shard in wanted:
            vectors = self.model.embed(self.album, self.look, threads)
            # Such a fault may pass, as with a GPU's, so it must not stay in the cache.
            if bad := [each.file for each in compress(self.album.pictures, ~scorable(vectors, cosine=True))]:
                raise InputError(f"{self.label}: the embedding is NaN, infinite or zero for {listing(bad)}")
            column = pa.FixedSizeListArray.from_arrays(vectors.reshape(-1), vectors.shape[1])
            yield shard, pa.table({"embedding": column})


def read_vectors(shard: str) -> Vectors:
    """In the order of its task's album. The shard names no image."""
    column = shards.read(shard)["embedding"].combine_chunks()
    return np.asarray(column.flatten()).reshape(len(column), -1)


def chunk_ends(ids: Sequence[str], usual: int) -> list[int]:
    """Where to cut sorted ids into chunks of about `usual`, and never more than twice that.

    A chunk ends at an id with a rare hash, so adding or removing an image leaves distant chunks as they were.
    """
    ends, start = [], 0
    for end, image in enumerate(ids, 1):
        rare = int.from_bytes(hashlib.sha256(image.encode()).digest()) % usual == 0
        if rare or end - start == 2 * usual or end == len(ids):
            ends.append(start := end)
    return ends
