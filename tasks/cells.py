"""What the text in users' files stands for: a name, a path, a number or a column."""

import string

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .arrays import Floats

PADDING = string.whitespace + "\0\u00a0\u200b\u202f\u3000\ufeff"
NUMBER = "a finite number, with one kind of decimal mark and no thousands marks"
"""What `numbers` reads, for messages."""

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_MAY_BE_THOUSANDS = r"^[-+]?(\d{1,3}|[1-9]\d{0,2},\d{3})$"
_FORMULA = r"'*[-=+@\t\r]"
_TYPOGRAPHY = {"[\u2018\u2019]": "'", "[\u2010-\u2014\u2212]": "-"}


def normalised(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """One spelling for what looks the same: accents as macOS stores them, no-break spaces, curly quotes."""
    if pc.all(pc.string_is_ascii(text)).as_py():
        return text
    text = pc.utf8_normalize(text, "NFKC")
    for typeset, typed in _TYPOGRAPHY.items():
        text = pc.replace_substring_regex(text, typeset, typed)
    return text


def escaped(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    return pc.replace_substring_regex(text, f"^({_FORMULA})", r"'\1")


def unescaped(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(text, f"^'({_FORMULA})", r"\1")


def slashed(paths: pa.ChunkedArray) -> pa.ChunkedArray:
    """Paths with `/` between their parts, and no `./` before them."""
    paths = pc.replace_substring(paths, "\\", "/")
    dotted = pc.any(pc.starts_with(paths, "./")).as_py()
    return pc.replace_substring_regex(paths, r"^\./", "") if dotted else paths


def numbers(text: pa.ChunkedArray) -> Floats:
    """NaN where a cell is no number. A comma is a decimal mark unless the column could mean thousands."""
    try:
        return np.array(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        text = normalised(text)
    has_points = pc.any(pc.match_substring(text, ".")).as_py()
    if not (has_points or pc.all(pc.match_substring_regex(text, _MAY_BE_THOUSANDS)).as_py()):
        text = pc.replace_substring(text, ",", ".")
    return np.array(pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None).cast(pa.float64()))


def column_name(header: str) -> str:
    """`Left Eye X` is `left_eye_x`. Names that start with `_` are left to the cohort's own columns."""
    return "_".join(header.strip(PADDING).lower().split()).lstrip("_")
