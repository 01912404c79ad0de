"""Embeddings in a Parquet file."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .. import storage
from ..arrays import Ints
from ..errors import listing
from . import npy
from .base import OneMatrix


class Parquet(OneMatrix):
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
                return npy.as_matrix(header, header.nbytes)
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
