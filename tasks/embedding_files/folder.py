"""Embeddings with a file for each image."""

import hashlib
import io
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import storage
from ..arrays import Ints, Vectors
from ..errors import InputError, listing
from ..streams import mapped, readers
from . import npy
from .base import FAULTS, EmbeddingFile


class Folder(EmbeddingFile):
    """`<quality>/`, with a `.npy` at each image's path in place of its own suffix."""

    @cached_property
    def ids(self) -> pa.ChunkedArray:
        names = storage.files(self.location.rstrip("/"))
        saved = [name for name in names if name[-4:].lower() == ".npy" and not storage.is_hidden(name)]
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
        names = self.ids.take(places).to_pylist()
        for loaded in mapped(self._load, names, readers(self.location)):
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
            npy.as_matrix(header._replace(shape=(1, *header.shape)), len(content) - stream.tell())
            return npy.native(np.frombuffer(content, header.dtype, offset=stream.tell()))
        except (InputError, *FAULTS) as error:
            return f"{name} ({error})"
