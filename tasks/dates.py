"""A manifest's `captured` column, as dates or as numbers."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import AfterValidator

from . import cells
from .arrays import Floats, Ints
from .errors import InputError
from .sheets import Sheet

type Moments = NDArray[np.datetime64]

# Days are compared with these after each run of punctuation has become one space.
_CLEAR = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d%b%Y", "%d %b %y")
_ORDERS = {"day-first": ("%d %m %Y", "%d %m %y"), "month-first": ("%m %d %Y", "%m %d %y")}
_TIMES = ("%H:%M:%S", "%H:%M:%S.%f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
_DAY_AND_TIME = r"^(?P<day>.*?)(?:[T ](?P<time>\d\d?:\d\d[\d:.]*(?: [AaPp][Mm])?) ?(?:Z|UTC|[+-][\d:]+)?)?$"
_COMPACT = r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d$"
_SERIAL_ZERO = np.datetime64("1899-12-30", "us")
_SERIAL_END = 2_958_466
"""The day after a spreadsheet's last, 9999-12-31."""
_LIKELY_SERIALS = range(18_264, 73_051)
"""The years 1950 to 2099."""


def _known(name: str) -> str:
    if name not in ("auto", "number", "serial", *_ORDERS) and "%" not in name:
        raise ValueError("should be auto, day-first, month-first, serial, number, or a format such as %d%m%Y")
    return name


DateFormat = Annotated[str, AfterValidator(_known)]


def read_captured(sheet: Sheet, date_format: str) -> pa.Array:
    """Timestamps as they are written, with any time zone ignored; or floats."""
    encoded = sheet.filled("captured").combine_chunks().dictionary_encode()
    values, which = encoded.dictionary, np.array(encoded.indices)
    numbers = cells.numbers(values)[which]
    if date_format == "number" or (date_format == "auto" and _are_plain(sheet, values, numbers)):
        sheet.refuse(~np.isfinite(numbers), f"captured is not {cells.NUMBER}", "captured")
        return pa.array(numbers)
    if date_format == "serial":
        days = np.where((numbers >= 0) & (numbers < _SERIAL_END), numbers, np.nan)
        moments = _SERIAL_ZERO + np.round(days * 86400).astype("timedelta64[s]")
    elif "%" in date_format:
        moments = _formatted(values, date_format)[which]
    else:
        moments = _usual(sheet, values, which, date_format)[which]
    fault = f"captured is not a date (with dataset.date_format={date_format})"
    sheet.refuse(np.isnat(moments), fault, "captured")
    return pa.array(moments)


def _are_plain(sheet: Sheet, values: pa.Array, numbers: Floats) -> bool:
    """Whether the column is of numbers that are no dates. Only dates keep a probe's day from the gallery."""
    if ((numbers >= _LIKELY_SERIALS.start) & (numbers < _LIKELY_SERIALS.stop)).all():
        raise InputError(
            f"{sheet.source}: captured has values such as {values[0]}, which may be a spreadsheet's dates; "
            "set dataset.date_format to serial or number"
        )
    mostly = bool(np.isfinite(numbers).mean() > 0.5)
    return mostly and not pc.all(pc.match_substring_regex(values, _COMPACT)).as_py()


def _formatted(values: pa.Array, date_format: str) -> Moments:
    try:
        return _parsed(values, [date_format])
    except ValueError as error:
        raise InputError(f"dataset.date_format={date_format}: {error}") from None


def _usual(sheet: Sheet, values: pa.Array, which: Ints, date_format: str) -> Moments:
    """Dates in the usual spellings. One order of day and month holds for the whole column."""
    day, time = pc.extract_regex(pc.replace_substring_regex(values, r"\s+", " "), _DAY_AND_TIME).flatten()
    days, times = day.dictionary_encode(), time.dictionary_encode()
    words = pc.utf8_trim_whitespace(pc.replace_substring_regex(days.dictionary, r"[-./:, ]+", " "))
    words = pc.replace_substring_regex(words, r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3")
    orders = list(_ORDERS) if date_format == "auto" else [date_format]
    readings = [_parsed(words, [*_ORDERS[order], *_CLEAR])[np.array(days.indices)] for order in orders]
    whole = [each for each in readings if not np.isnat(each).any()]
    if len(whole) == 2:
        sheet.refuse(
            (whole[0] != whole[1])[which],
            "captured reads both ways; set dataset.date_format to day-first or month-first",
            "captured",
        )
    clock = _parsed(pc.if_else(pc.equal(times.dictionary, ""), "0:00", times.dictionary), _TIMES)
    since_midnight = (clock - clock.astype("datetime64[D]"))[np.array(times.indices)]
    moments: Moments = min(readings, key=lambda each: np.isnat(each)[which].sum()) + since_midnight
    return moments


def _parsed(values: pa.Array, formats: Sequence[str]) -> Moments:
    """Each value by the first format that fits it, or NaT."""
    import pandas as pd

    text = values.to_pandas()
    moments = np.full(len(text), "NaT", "datetime64[us]")
    for each in formats:
        left = np.isnat(moments)
        found = pd.to_datetime(text[left], format=each, errors="coerce", utc=True).dt.tz_localize(None)
        if "%y" in each:
            # No picture is from the future, so 62 is 1962.
            found = found.mask(found.dt.year > datetime.now().year, found - pd.DateOffset(years=100))
        moments[left] = found
    # pandas reads the clock for these.
    moments[text.isin(["now", "today"])] = "NaT"
    return moments
