"""Exact scores: float64 sums in an order that is fixed here, not by the compiler or the CPU.

So equal vectors tie exactly, on any machine and in any block.
"""

import numpy as np

from ..arrays import Floats, Vectors, compiled

LANES = 32


def prepared(vectors: Vectors, cosine: bool) -> Floats:
    """The same directions (cosine) or points as contiguous floats whose squares fit in float64."""
    if np.can_cast(vectors.dtype, np.float32):
        return np.require(vectors, np.float32, ["C", "W"])
    vectors = np.require(vectors, np.float64, ["C", "W"])
    if cosine:
        # A power of two changes no digit.
        vectors = np.ldexp(vectors, -np.frexp(np.abs(vectors).max(axis=1, keepdims=True))[1])
    return vectors


@compiled(inline="always")
def _term(a: float, b: float, product: bool) -> float:
    x, y = np.float64(a), np.float64(b)
    return x * y if product else (x - y) * (x - y)


@compiled(_nrt=False)
def total(a: Floats, b: Floats, product: bool, lanes: Floats) -> float:
    """The sum of the products of `a` and `b`, or of their squared differences. `lanes` is scratch."""
    # Unsigned indices spare numba's test for negative ones, which would stop the loops from vectorising.
    width, size = np.uint64(len(lanes)), np.uint64(len(a))
    lanes[:] = 0.0
    start = np.uint64(0)
    while start + width * np.uint64(4) <= size:
        for lane in range(width):
            i = start + np.uint64(lane)
            j = i + width
            k = j + width
            n = k + width
            lanes[lane] += (_term(a[i], b[i], product) + _term(a[j], b[j], product)) + (
                _term(a[k], b[k], product) + _term(a[n], b[n], product)
            )
        start += width * np.uint64(4)
    w = x = y = z = 0.0
    for lane in range(0, LANES, 4):
        w += lanes[lane]
        x += lanes[lane + 1]
        y += lanes[lane + 2]
        z += lanes[lane + 3]
    rest = 0.0
    for last in range(start, size):
        rest += _term(a[last], b[last], product)
    return (w + x) + (y + z) + rest
