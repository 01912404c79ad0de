"""8-bit codes for vectors, and what is needed to bound the error of their products.

Both scores fall as the distance d between two points grows: the cosine is 1 - d^2 / 2 for points on the unit
sphere, and the Euclidean score is -d^2. With any centre taken from a probe p and an image g,

    -d^2 / 2 = p.g - |p|^2 / 2 - |g|^2 / 2.

Write p = P + e and g = G + f, where P and G are scaled integer codes. Then p.g = P.G + p.f + e.G, and by
Cauchy-Schwarz

    p.g <= P.G + |p| |f| + |e| (|g| + |f|).

Centring makes every term small when the vectors lie in a narrow cone, as some models' do.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, compiled
from .exact import LANES, total

GALLERY_RANGE = 127
PROBE_RANGE = 64
"""255 x 64 x 2 fits in 16 bits, so the pair sums of CPUs without VNNI never saturate."""
ZERO = 128
"""Codes are stored unsigned, with this added."""
MAX_DIMENSIONS = 2**18
"""127 x 64 x this fits in 32 bits."""


class Coded(NamedTuple):
    """Some vectors, and one value for each."""

    rows: Ints
    vectors: Floats
    norm: Floats
    """Of the original vector for cosine scores, and 1 for Euclidean ones."""
    codes: Ints
    scale: Floats
    length: Floats
    """Of the centred point, which is the vector / `norm` - centre."""
    error: Floats
    """The length of what rounding took from it."""


def slack(dimensions: int) -> float:
    """A relative error well above that of any float64 sum of this many terms."""
    return (dimensions + 16) * 2.0**-49


def centre_of(vectors: Floats, cosine: bool) -> Floats:
    """The mean of a sample of the points. Any centre is correct; a good one is fast."""
    sample = vectors[:: len(vectors) // 256 + 1].astype(np.float64)
    if cosine:
        sample /= np.linalg.norm(sample, axis=1, keepdims=True)
    centre: Floats = sample.mean(axis=0)
    return centre


def quantise(rows: Ints, vectors: Floats, centre: Floats, cosine: bool, extent: int) -> Coded:
    norm, scale, length, error = np.ones((4, len(vectors)))
    coded = Coded(rows, vectors, norm, np.empty(vectors.shape, np.uint8), scale, length, error)
    if cosine:
        _measure(vectors, norm)
    _round(coded, centre, extent)
    return coded


@compiled()
def _measure(vectors: Floats, norm: Floats) -> None:
    lanes = np.empty(LANES)
    for row in range(len(vectors)):
        norm[row] = np.sqrt(total(vectors[row], vectors[row], True, lanes))


@compiled(fastmath={"reassoc", "contract"})
def _round(coded: Coded, centre: Floats, extent: int) -> None:
    point = np.empty(len(centre))
    bits = point.view(np.int64)
    for row in range(len(coded.vectors)):
        vector, codes, shrink = coded.vectors[row], coded.codes[row], 1 / coded.norm[row]
        squares = 0.0
        for i in range(len(point)):
            point[i] = vector[i] * shrink - centre[i]
            squares += point[i] * point[i]
        # Without their signs, floats sort as their bits do, and an integer maximum vectorises.
        peak = 0
        for i in range(len(point)):
            peak = max(peak, bits[i] & 0x7FFFFFFFFFFFFFFF)
        scale = max(np.int64(peak).view(np.float64) / extent, 1e-300)
        inverse, lost = 1 / scale, 0.0
        for i in range(len(point)):
            code = np.rint(point[i] * inverse)
            codes[i] = np.int32(code) + ZERO
            lost += (point[i] - code * scale) ** 2
        coded.scale[row], coded.length[row], coded.error[row] = scale, np.sqrt(squares), np.sqrt(lost)
