"""Natural order of text, in which `2.jpg` comes before `10.jpg`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .arrays import Ints

_ROWS_AT_ONCE = 2**14
_ZERO, _NINE = b"09"


def natural_rank(text: pa.ChunkedArray) -> Ints:
    """Runs of digits compare as numbers. Of equals, such as `7` and `007`, the earlier is first."""
    parts = (text[start : start + _ROWS_AT_ONCE] for start in range(0, len(text), _ROWS_AT_ONCE))
    return np.array(pc.rank(pa.chunked_array([_keys(part) for part in parts]), tiebreaker="first"))


def _keys(text: pa.ChunkedArray) -> pa.Array:
    """Bytes that sort in natural order: each number becomes `0`, its length, and its significant digits."""
    joined = np.frombuffer(("\0".join(text.to_pylist()) + "\0").encode(), np.uint8)
    digit = (joined >= _ZERO) & (joined <= _NINE)
    start, end = np.flatnonzero(np.diff(digit, prepend=False)).reshape(-1, 2).T
    others = np.flatnonzero(joined != _ZERO)
    significant = others[np.searchsorted(others, start)]
    edges = np.zeros(len(joined), np.int8)
    edges[start] += 1
    edges[significant] -= 1
    copies = 1 - np.cumsum(edges)
    copies[significant] += 2
    keys, ends = np.repeat(joined, copies), np.cumsum(copies)
    keys[ends[significant] - 3] = _ZERO
    keys[ends[significant] - 2] = np.minimum(end - significant, 255)
    offsets = np.append(0, ends[np.cumsum(np.array(pc.binary_length(text)) + 1) - 1])
    return pa.Array.from_buffers(
        pa.large_binary(), len(text), [None, pa.py_buffer(offsets), pa.py_buffer(keys)]
    )
