"""NumPy's `.npy` format, read a few rows at a time. Nothing here can unpickle."""

import io
import math
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import IO, Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..arrays import Ints, Vectors
from ..errors import RunError

CHUNK_BYTES = 2**23
"""About the most that is read or handed on at a time."""


class Header(NamedTuple):
    shape: tuple[int, ...]
    fortran: bool
    dtype: np.dtype[Any]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def row_bytes(self) -> int:
        return math.prod(self.shape[1:]) * self.dtype.itemsize

    @property
    def step(self) -> int:
        """The rows of a chunk."""
        return CHUNK_BYTES // max(self.row_bytes, 1) + 1


def read_header(stream: IO[bytes]) -> Header:
    """Leaves the stream at the first value. Raises ValueError for what is not a plain array."""
    major, _ = np.lib.format.read_magic(stream)
    length = stream.read(2 if major == 1 else 4)
    return _parsed(major, length + stream.read(min(int.from_bytes(length, "little"), 2**16)))


@lru_cache(maxsize=16)
def _parsed(major: int, text: bytes) -> Header:
    """Cached because parsing takes longer than reading a small file, and a folder's files share a header."""
    parse = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    header = Header(*parse(io.BytesIO(text)))
    if header.dtype.hasobject:
        raise ValueError(
            "it holds pickled Python objects, which are never loaded; save ids as np.array(ids, dtype=str), "
            "and embeddings as numbers, all of one size"
        )
    return header


def as_matrix(header: Header, size: int) -> Header:
    """The header of N vectors as (N, D), given the bytes that follow it."""
    if header.dtype.kind not in "fiu" or header.dtype.itemsize > 8:
        raise ValueError(f"embeddings are float16, float32, float64 or integers, not {header.dtype}")
    shape = header.shape
    if len(shape) < 2 or 0 in shape or math.prod(shape[1:]) not in shape[1:]:
        raise ValueError(f"embeddings are one row of numbers for each image, not an array of shape {shape}")
    if size != header.nbytes:
        raise ValueError(f"it has {size:,} bytes of values where its header says {header.nbytes:,}")
    return header._replace(shape=(shape[0], math.prod(shape[1:])))


def native(array: NDArray[Any]) -> NDArray[Any]:
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def read_values(stream: IO[bytes], header: Header) -> Iterator[NDArray[Any]]:
    """The chunks of an array of one dimension."""
    for start in range(0, header.shape[0], header.step):
        count = min(header.step, header.shape[0] - start)
        yield native(np.frombuffer(stream.read(count * header.row_bytes), header.dtype, count))


@dataclass(frozen=True)
class Matrix:
    """A matrix whose values start at `offset` in an open file."""

    file: pa.NativeFile
    offset: int
    header: Header
    remote: bool = False

    @classmethod
    def spooled(cls, header: Header, pieces: Iterable[bytes | memoryview]) -> Self:
        """Unpack values that can only be read in order into a temporary file that no crash leaves behind."""
        file = tempfile.TemporaryFile()  # noqa: SIM115
        for piece in pieces:
            try:
                file.write(piece)
                file.flush()
            except OSError as error:
                raise RunError(
                    f"cannot unpack embeddings into {tempfile.gettempdir()}: {error.strerror}; "
                    "set TMPDIR to a folder with more room"
                ) from error
        return cls(pa.PythonFile(file, "r"), 0, header)

    def take(self, places: Ints) -> Iterator[tuple[slice, Vectors]]:
        """The rows at ascending `places`, as chunks: a part of `places` and its vectors."""
        header = self.header
        # Reading past a gap costs less than another request: much less from an object store, or by columns.
        gap = header.step if self.remote or header.fortran else 2**14 // header.row_bytes + 1
        for start in range(0, len(places), header.step):
            part = slice(start, start + header.step)
            some = places[part].astype(np.int64)
            cuts = np.flatnonzero((np.diff(some) > gap) | (np.diff((some - some[0]) // header.step) > 0)) + 1
            runs = [self._run(some[first:last]) for first, last in pairwise([0, *cuts, len(some)])]
            yield part, native(runs[0] if len(runs) == 1 else np.concatenate(runs))

    def _run(self, places: Ints) -> Vectors:
        (length, width), first = self.header.shape, int(places[0])
        count = int(places[-1]) + 1 - first
        if self.header.fortran:
            span = np.stack([self._values(column * length + first, count) for column in range(width)]).T
        else:
            span = self._values(first * width, count * width).reshape(count, width)
        return span if count == len(places) else span[places - first]

    def _values(self, start: int, count: int) -> NDArray[Any]:
        size = self.header.dtype.itemsize
        return np.frombuffer(self.file.read_at(count * size, self.offset + start * size), self.header.dtype)
