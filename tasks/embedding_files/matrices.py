"""Embeddings in one of NumPy's files."""

import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

import pyarrow as pa

from .. import sheet_files, storage
from ..arrays import Ints
from ..errors import listing
from . import npy
from .base import OneMatrix


class Npy(OneMatrix):
    """`<quality>.npy`, with an id on each line of `<quality>.txt`."""

    @property
    def _list(self) -> str:
        stem = self.location[: -len(".npy")]
        return f"{stem}.TXT" if storage.is_file(f"{stem}.TXT") else f"{stem}.txt"

    def _ids(self) -> pa.ChunkedArray:
        return sheet_files.read_list(self._list, "utf-8").table["line"]

    def _header(self) -> npy.Header:
        return self._matrix.header

    def _open(self) -> npy.Matrix:
        file = storage.open_input(self.location)
        return self._in_place(file, file.size())

    def survey(self, places: Ints) -> tuple[str, int]:
        digest, dimensions = super().survey(places)
        return digest + storage.digest(self._list), dimensions


class Npz(OneMatrix):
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
            return npy.as_matrix(header, member.file_size - stream.tell())

    def _open(self) -> npy.Matrix:
        with self._array("embedding") as (member, _, stream):
            if member.compress_type != zipfile.ZIP_STORED:
                return npy.Matrix.spooled(self._header(), iter(partial(stream.read, npy.CHUNK_BYTES), b""))
        # A zip member follows a header of 30 bytes, which ends in the lengths of two fields between them.
        file = storage.open_input(self.location)
        fields = struct.unpack("<HH", file.read_at(4, member.header_offset + 26))
        file.seek(member.header_offset + 30 + sum(fields))
        return self._in_place(file, member.file_size)
