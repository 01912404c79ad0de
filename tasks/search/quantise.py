"""8-bit codes for vectors, and what is needed to bound the error of their products.

Both scores fall as the distance d between two points grows: the cosine is 1 - d^2 / 2 for points on the unit
sphere, and the Euclidean score is -d^2. With any centre taken from a probe p and an image g,

    -d^2 / 2 = p.g - |p|^2 / 2 - |g|^2 / 2.

Write p = P + e and g = G + f, where P and G are scaled integer codes. Then p.g = P.G + p.f + e.G, and by
Cauchy-Schwarz

    p.g <= P.G + |p| |f| + |e| (|g| + |f|).

Centring makes every term small when the vectors lie in a narrow cone, as some models' do.

The screen adds up this bound in float32. As |e| <= |p| and |f| <= |g|, all that rounding can lose is a tiny
part of |p|^2 + |g|^2, so it is given back by taking both squares a little short.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, compiled
from .exact import LANES, total

RANGE = 127
"""The largest code. For a probe, it is also the most that codes 2i and 2i + 1 may add up to before rounding:
CPUs without VNNI sum their two products in 16 bits, and 255 x 128 does not saturate."""
ZERO = 128
"""Codes are stored unsigned, with this added."""
MAX_DIMENSIONS = 2**18
"""127 x 128 for each pair of this many fits in 32 bits."""
_SHORT = 1 - 2.0**-16
"""Four times what float32 needs: 8 roundings of terms that sum to at most 8 times the half squares."""
_LONGEST = 2.0**60
"""A longer point could overflow float32, so all its pairs pass the screen."""


class Coded(NamedTuple):
    """Some images. Each field but the first has one value for each."""

    vectors: Floats
    place: Ints
    """Among `vectors`."""
    rows: Ints
    """In the cohort."""
    norm: Floats
    """Of the original vector for cosine scores, and 1 for Euclidean ones."""
    codes: Ints
    scale: Floats
    length: Floats
    """Of the centred point, which is the vector / `norm` - centre."""
    error: Floats
    """The length of what rounding took from it."""
    half_square: Floats
    """Just under `length`^2 / 2, in float64."""


def centre_of(vectors: Floats, cosine: bool) -> Floats:
    """The mean of a sample of the points. Any centre is correct; a good one is fast."""
    sample = vectors[:: len(vectors) // 256 + 1].astype(np.float64)
    if cosine:
        sample /= np.linalg.norm(sample, axis=1, keepdims=True)
    centre: Floats = sample.mean(axis=0)
    return centre


def quantise(rows: Ints, vectors: Floats, places: Ints, centre: Floats, cosine: bool, probes: bool) -> Coded:
    """The rows and vectors at `places`, in that order."""
    norm, half_square = np.empty((2, len(places)))
    scale, length, error = np.empty((3, len(places)), np.float32)
    codes = np.empty((len(places), vectors.shape[1]), np.uint8)
    coded = Coded(
        vectors, places, rows[places].astype(np.int32), norm, codes, scale, length, error, half_square
    )
    _round(coded, np.argsort(places), centre, cosine, probes)
    return coded


@compiled(fastmath={"reassoc", "contract"})
def _round(coded: Coded, in_memory: Ints, centre: Floats, cosine: bool, paired: bool) -> None:
    point, lanes = np.empty(len(centre)), np.empty(LANES)
    bits = point.view(np.int64)
    for row in in_memory:
        vector, codes = coded.vectors[coded.place[row]], coded.codes[row]
        coded.norm[row] = np.sqrt(total(vector, vector, True, lanes)) if cosine else 1.0
        shrink, squares = 1 / coded.norm[row], 0.0
        for i in range(len(point)):
            point[i] = vector[i] * shrink - centre[i]
            squares += point[i] * point[i]
        # Without their signs, floats sort as their bits do, and an integer maximum vectorises.
        peak = 0
        for i in range(len(point)):
            peak = max(peak, bits[i] & 0x7FFFFFFFFFFFFFFF)
        largest = max(np.int64(peak).view(np.float64), 1e-298)
        for i in range(1, len(point) if paired else 0, 2):
            largest = max(largest, abs(point[i - 1]) + abs(point[i]))
        scale = largest / RANGE
        inverse, lost = 1 / scale, 0.0
        for i in range(len(point)):
            code = np.rint(point[i] * inverse)
            codes[i] = np.int32(code) + ZERO
            lost += (point[i] - code * scale) ** 2
        coded.scale[row], coded.length[row], coded.error[row] = scale, np.sqrt(squares), np.sqrt(lost)
        coded.half_square[row] = squares / 2 * _SHORT if squares < _LONGEST**2 else -np.inf
