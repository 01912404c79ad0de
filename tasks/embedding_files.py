"""The four forms in which one matcher's embeddings at one quality are saved."""

import hashlib
import io
import math
import struct
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from tokenize import TokenError
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from . import layout, npy, sheets, storage
from .arrays import Ints, Vectors
from .errors import InputError, listing

_FAULTS = (ValueError, OSError, EOFError, TokenError, zipfile.BadZipFile, zlib.error, pa.ArrowException)
_REQUESTS_AT_ONCE = 32


@contextmanager
def _reading(location: str) -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        raise InputError(f"cannot read {location}: {error}") from None


def _as_matrix(header: npy.Header, size: int) -> npy.Header:
    """The header of N vectors as (N, D), given the bytes that follow it."""
    if header.dtype.kind not in "fiu" or header.dtype.itemsize > 8:
        raise ValueError(f"embeddings are float16, float32, float64 or integers, not {header.dtype}")
    shape = header.shape
    if len(shape) < 2 or 0 in shape or math.prod(shape[1:]) not in shape[1:]:
        raise ValueError(f"embeddings are one row of numbers for each image, not an array of shape {shape}")
    if size != header.nbytes:
        raise ValueError(f"it has {size:,} bytes of values where its header says {header.nbytes:,}")
    return header._replace(shape=(shape[0], math.prod(shape[1:])))


@dataclass(frozen=True, eq=False)
class EmbeddingFile(ABC):
    """Vectors and their ids. A vector's *place* is that of its id in `ids`."""

    location: str

    @property
    @abstractmethod
    def ids(self) -> pa.ChunkedArray: ...

    def spelled(self, ids: pa.ChunkedArray) -> pa.ChunkedArray:
        """Its own or a manifest's ids, as they are compared."""
        return sheets.composed(sheets.slashed(ids))

    @abstractmethod
    def survey(self, places: Ints) -> tuple[str, int]:
        """A digest of the vectors at ascending `places` and their ids, and the vectors' dimensions."""

    @abstractmethod
    def take(self, places: Ints) -> Iterator[tuple[slice, Vectors]]:
        """The vectors at ascending `places`, as chunks: a part of `places` and its vectors."""


class _OneMatrix(EmbeddingFile):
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
        header = _as_matrix(npy.read_header(file), end - file.tell())
        return npy.Matrix(file, file.tell(), header, remote=not storage.is_local(self.location))


class Npy(_OneMatrix):
    """`<quality>.npy`, with an id on each line of `<quality>.txt`."""

    @property
    def _list(self) -> str:
        stem = self.location[: -len(".npy")]
        return f"{stem}.TXT" if storage.is_file(f"{stem}.TXT") else f"{stem}.txt"

    def _ids(self) -> pa.ChunkedArray:
        return sheets.read_lines(self._list, "utf-8").table["line"]

    def _header(self) -> npy.Header:
        return self._matrix.header

    def _open(self) -> npy.Matrix:
        file = storage.open_input(self.location)
        return self._in_place(file, file.size())

    def survey(self, places: Ints) -> tuple[str, int]:
        digest, dimensions = super().survey(places)
        return digest + storage.digest(self._list), dimensions


class Npz(_OneMatrix):
    """`<quality>.npz`, with the arrays `image` and `embedding`."""

    @contextmanager
    def _array(self, name: str) -> Iterator[tuple[zipfile.ZipInfo, npy.Header, IO[bytes]]]:
        with storage.open_input(self.location) as file, zipfile.ZipFile(file) as archive:
            if f"{name}.npy" not in archive.namelist():
                held = listing(each.removesuffix(".npy") for each in archive.namelist())
                raise ValueError(f"it needs the arrays image and embedding, but has {held or 'none'}")
            with archive.open(f"{name}.npy") as stream:
                yield archive.getinfo(f"{name}.npy"), npy.read_header(stream), stream

    def _ids(self) -> pa.ChunkedArray:
        with self._array("image") as (_, header, stream):
            if (
                header.dtype.kind not in "USiu"
                or not header.shape
                or header.row_bytes != header.dtype.itemsize
            ):
                raise ValueError(f"image is one id for each row, not {header.dtype} of shape {header.shape}")
            chunks = [pa.array(chunk).cast(pa.string()) for chunk in npy.read_values(stream, header)]
        return pa.chunked_array(chunks, pa.string())

    def _header(self) -> npy.Header:
        with self._array("embedding") as (member, header, stream):
            return _as_matrix(header, member.file_size - stream.tell())

    def _open(self) -> npy.Matrix:
        with self._array("embedding") as (member, _, stream):
            if member.compress_type != zipfile.ZIP_STORED:
                return npy.Matrix.spooled(self._header(), iter(partial(stream.read, npy.CHUNK_BYTES), b""))
        # A zip member follows a header of 30 bytes, which ends in the lengths of two fields between them.
        file = storage.open_input(self.location)
        fields = struct.unpack("<HH", file.read_at(4, member.header_offset + 26))
        file.seek(member.header_offset + 30 + sum(fields))
        return self._in_place(file, member.file_size)


class Parquet(_OneMatrix):
    """`<quality>.parquet`, with the columns `image` and `embedding`. The latter holds lists of numbers."""

    def _reader(self) -> pq.ParquetFile:
        # Without a buffer, pyarrow reads a whole row group at once, and most files have few.
        file = storage.open_input(self.location)
        reader = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True)
        if not {"image", "embedding"} <= set(names := reader.schema_arrow.names):
            raise ValueError(f"it needs the columns image and embedding, but has {listing(names)}")
        return reader

    def _lists(self, rows: int) -> Iterator[tuple[pa.Array, Ints]]:
        """Batches of the embeddings, with the size of each."""
        for batch in self._reader().iter_batches(rows, columns=["embedding"], use_threads=False):
            lists = batch[0].storage if isinstance(batch[0], pa.ExtensionArray) else batch[0]
            if not hasattr(lists.type, "value_type") or pa.types.is_nested(lists.type.value_type):
                raise ValueError(f"embedding is a list of numbers in each row, not {lists.type}")
            yield lists, np.array(pc.list_value_length(lists).fill_null(0))

    def _ids(self) -> pa.ChunkedArray:
        return self._reader().read(["image"], use_threads=False)["image"]

    def _header(self) -> npy.Header:
        for lists, sizes in self._lists(64):
            if sizes.any():
                shape = self._reader().metadata.num_rows, int(np.bincount(sizes[sizes > 0]).argmax())
                dtype = np.dtype(lists.type.value_type.to_pandas_dtype())
                header = npy.Header(shape, False, dtype if dtype.kind not in "iu" else np.dtype(float))
                return _as_matrix(header, header.nbytes)
        raise ValueError("it has no embeddings")

    def _open(self) -> npy.Matrix:
        header = self._header()
        return npy.Matrix.spooled(header, self._values(header))

    def _values(self, header: npy.Header) -> Iterator[memoryview]:
        """A null is NaN, and so is refused only where the run uses it."""
        width, start = header.shape[1], 0
        odd: list[int] = []
        for lists, sizes in self._lists(header.step):
            odd.extend(start + np.flatnonzero((sizes != width) & (sizes > 0)))
            start += len(sizes)
            if not odd:
                vectors = np.full((len(sizes), width), np.nan, header.dtype)
                vectors[sizes > 0] = lists.flatten().to_numpy(zero_copy_only=False).reshape(-1, width)
                yield vectors.data
        if odd:
            raise ValueError(f"its embeddings have {width} dimensions, but not {listing(self.ids.take(odd))}")


class Folder(EmbeddingFile):
    """`<quality>/`, with a `.npy` at each image's path in place of its own suffix."""

    @cached_property
    def ids(self) -> pa.ChunkedArray:
        names = storage.files(self.location.rstrip("/"))
        saved = [name for name in names if name[-4:].lower() == ".npy" and "/." not in f"/{name}"]
        return pa.chunked_array([saved], pa.string())

    def spelled(self, ids: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.replace_substring_regex(super().spelled(ids), r"\.[^./]*$", "")

    def survey(self, places: Ints) -> tuple[str, int]:
        digest = hashlib.sha256()
        sizes: list[int] = []
        for vector in self._vectors(places):
            digest.update(vector.dtype.char.encode() + vector.tobytes())
            sizes.append(len(vector))
        [(usual, _)] = Counter(sizes).most_common(1)
        if len(odd := self.ids.take(places[np.not_equal(sizes, usual)])):
            raise InputError(
                f"{self.location}: its embeddings have {usual} dimensions, but not {listing(odd, len(odd))}"
            )
        digest.update("\0".join(self.ids.take(places).to_pylist()).encode())
        return digest.hexdigest(), usual

    def take(self, places: Ints) -> Iterator[tuple[slice, Vectors]]:
        chunk: list[Vectors] = []
        for end, vector in enumerate(self._vectors(places), 1):
            chunk.append(vector)
            if len(chunk) * vector.nbytes >= npy.CHUNK_BYTES or len(chunk) == 2**12 or end == len(places):
                yield slice(end - len(chunk), end), np.array(chunk)
                chunk = []

    def _vectors(self, places: Ints) -> Iterator[Vectors]:
        """Raises after the last one, with all the files that hold no vector."""
        faults = []
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            for start in range(0, len(places), 2**10):
                names = self.ids.take(places[start : start + 2**10]).to_pylist()
                # Threads hide an object store's latency. On a disk they only contend for the GIL.
                for loaded in (map if storage.is_local(self.location) else pool.map)(self._load, names):
                    if isinstance(loaded, str):
                        faults.append(loaded)
                    elif not faults:
                        yield loaded
        if faults:
            raise InputError(f"cannot read these files in {self.location}: {listing(faults)}")

    def _load(self, name: str) -> Vectors | str:
        """A file's vector, or what is wrong with it."""
        try:
            content = storage.read(self.location + name)
            stream = io.BytesIO(content)
            header = npy.read_header(stream)
            _as_matrix(header._replace(shape=(1, *header.shape)), len(content) - stream.tell())
            return npy.native(np.frombuffer(content, header.dtype, offset=stream.tell()))
        except (InputError, *_FAULTS) as error:
            return f"{name} ({error})"


FORMS: dict[str, type[EmbeddingFile]] = {".npz": Npz, ".npy": Npy, ".parquet": Parquet, layout.FOLDER: Folder}


def open_embeddings(location: str) -> EmbeddingFile:
    return FORMS[layout.suffix(location)](location)
