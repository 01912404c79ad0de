"""How faces go through a model, whatever runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from . import shards
from .album import Album
from .arrays import Vectors
from .checkpoints import File
from .errors import InputError
from .images import Look
from .preprocessing import Preprocessing

VERSION = 1
_FACES_AT_ONCE = 16
"""A thread decodes at least this many before it turns to the network, so each stays in the CPU's caches."""

type Device = Literal["cpu", "cuda"]
type Network = Callable[[NDArray[Any]], Any]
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
            for some in batched(faces, self.batch, strict=False):
                yield self.preprocessing.tensor(some, self.dtype)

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
        mirrored = self._rows(network, self.preprocessing.mirrored(tensor))
        fused: Vectors = mirrored + self._rows(network, tensor)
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
