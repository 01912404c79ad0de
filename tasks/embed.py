"""The embed stage: one model, one chunk of images at one quality, and a shard of vectors in the cache."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from PIL import Image

from . import shards
from .album import Album
from .arrays import Vectors
from .checkpoints import File
from .errors import InputError
from .images import Look
from .preprocessing import Preprocessing
from .streams import batched
from .task import Task

VERSION = 1
_FACES_AT_ONCE = 16
"""A thread decodes at least this many before it turns to the network, so each stays in the CPU's caches."""

Device = Literal["cpu", "cuda"]
Network = Callable[[NDArray[Any]], Any]
"""From a batch of preprocessed faces to their embeddings."""


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    """A picklable description of a network, and of how faces go through it."""

    concurrent: ClassVar[bool]
    """Whether several threads may call its network. If not, the thread that loaded it does."""

    file: File
    preprocessing: Preprocessing
    dtype: str
    """Of its input."""
    batch: int
    device: Device
    mirror: bool

    @property
    def size(self) -> int:
        """The bytes of its weights."""
        return self.file.size

    def key(self) -> object:
        """All that determines its output for some faces."""
        inputs = self.preprocessing.model_dump(), self.dtype, self.batch
        return type(self).__name__, VERSION, self.file.digest, inputs, self.device, self.mirror

    @abstractmethod
    def load(self, threads: int) -> Network: ...

    def embed(self, album: Album, look: Look, threads: int) -> Vectors:
        network = _loaded(self, threads)

        def tensors(faces: Sequence[Image.Image]) -> Iterator[NDArray[Any]]:
            return (self.preprocessing.tensor(some, self.dtype) for some in batched(faces, self.batch))

        def embedded(batches: Iterable[NDArray[Any]]) -> list[Vectors]:
            return [self._fused(network, batch) for batch in batches]

        group = self.batch * -(-_FACES_AT_ONCE // self.batch)
        if self.concurrent:
            groups = album.process(lambda faces: embedded(tensors(faces)), look, group, threads)
        else:
            groups = map(embedded, album.process(lambda faces: list(tensors(faces)), look, group, threads))
        parts = list(chain.from_iterable(groups))
        if len(sizes := sorted({part.shape[1] for part in parts})) > 1:
            raise InputError(f"{self.file.location} gives embeddings of {sizes[0]} and {sizes[1]} dimensions")
        return np.concatenate(parts)

    def _fused(self, network: Network, tensor: NDArray[Any]) -> Vectors:
        if not self.mirror:
            return self._rows(network, tensor)
        # The mirror image is made first, because a network may write over its input.
        fused: Vectors = self._rows(network, self.preprocessing.mirrored(tensor)) + self._rows(
            network, tensor
        )
        return fused

    def _rows(self, network: Network, tensor: NDArray[Any]) -> Vectors:
        output = np.asarray(network(tensor))
        if output.dtype.kind not in "fiu" or output.ndim < 2 or len(output) != len(tensor) or not output.size:
            raise InputError(
                f"{self.file.location} should give a row of numbers for each of {len(tensor)} faces, "
                f"but gave {output.dtype} values of shape {output.shape}"
            )
        # Always a copy, because a network may use its output's memory again.
        return output.reshape(len(tensor), -1).astype(np.result_type(output, np.float32))


_held: dict[str, Network] = {}
"""The process's one network, which outlives a task."""


def _loaded(model: Model, threads: int) -> Network:
    key = shards.fingerprint(model.key(), model.concurrent or threads)
    if key not in _held:
        _held.clear()
        _held[key] = model.load(threads)
    return _held[key]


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
