"""What every form of saved embeddings offers, and what the forms that hold one matrix share."""

import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from tokenize import TokenError

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import cells, storage
from ..arrays import Ints, Vectors
from ..errors import InputError, listing
from . import npy

FAULTS = (ValueError, OSError, EOFError, TokenError, zipfile.BadZipFile, zlib.error, pa.ArrowException)


@contextmanager
def _reading(location: str) -> Iterator[None]:
    try:
        yield
    except FAULTS as error:
        raise InputError(f"cannot read {location}: {error}") from None


@dataclass(frozen=True, eq=False)
class EmbeddingFile(ABC):
    """Vectors and their ids. A vector's *place* is that of its id in `ids`."""

    location: str

    @property
    @abstractmethod
    def ids(self) -> pa.ChunkedArray: ...

    def spelled(self, ids: pa.ChunkedArray) -> pa.ChunkedArray:
        """Its own or a manifest's ids, as they are compared."""
        return cells.normalised(cells.slashed(ids))

    @abstractmethod
    def survey(self, places: Ints) -> tuple[str, int]:
        """A digest of the vectors at ascending `places` and their ids, and the vectors' dimensions."""

    @abstractmethod
    def take(self, places: Ints) -> Iterator[tuple[slice, Vectors]]:
        """The vectors at ascending `places`, as chunks: a part of `places` and its vectors."""


class OneMatrix(EmbeddingFile):
    @abstractmethod
    def _ids(self) -> pa.ChunkedArray: ...

    @abstractmethod
    def _header(self) -> npy.Header: ...

    @abstractmethod
    def _open(self) -> npy.Matrix: ...

    @cached_property
    def ids(self) -> pa.ChunkedArray:
        with _reading(self.location):
            ids, (count, _) = self._ids(), self._header().shape
            if len(ids) != count:
                raise ValueError(f"it has {count:,} embeddings, but there are {len(ids):,} ids")
            if ids.null_count:
                raise ValueError(f"no id in row {listing(np.flatnonzero(ids.is_null()) + 1)}")
            return pc.utf8_trim_whitespace(ids.cast(pa.string()))

    def survey(self, places: Ints) -> tuple[str, int]:
        return storage.digest(self.location), self._header().shape[1]

    @cached_property
    def _matrix(self) -> npy.Matrix:
        return self._open()

    def take(self, places: Ints) -> Iterator[tuple[slice, Vectors]]:
        with _reading(self.location):
            yield from self._matrix.take(places)

    def _in_place(self, file: pa.NativeFile, size: int) -> npy.Matrix:
        """The `.npy` of `size` bytes that starts where the file stands."""
        end = file.tell() + size
        header = npy.as_matrix(npy.read_header(file), end - file.tell())
        return npy.Matrix(file, file.tell(), header, remote=not storage.is_local(self.location))
