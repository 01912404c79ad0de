"""Natural order of text, in which `2.jpg` comes before `10.jpg`."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .arrays import Ints

_DIGITS = re.compile(r"0*([0-9]+)")


def natural_rank(text: pa.ChunkedArray) -> Ints:
    """Runs of digits compare as numbers. Of equals, such as `7` and `007`, the earlier is first."""
    keys = (_DIGITS.sub(_length_first, each) for each in text.to_pylist())
    return np.array(pc.rank(pa.array(keys, pa.large_string()), tiebreaker="first"))


def _length_first(number: re.Match[str]) -> str:
    return f"0{chr(len(number[1]))}{number[1]}"
