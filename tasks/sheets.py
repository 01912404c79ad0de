"""Users' tables and lists, read as cells of text. No cell is given a type, so `007`, `7` and `NA` differ."""

import codecs
import csv
import io
import string
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from pydantic import AfterValidator

from . import storage
from .arrays import Bools, Ints
from .errors import InputError, listing

MAX_BYTES = 2**33
"""Of a table, which is held in memory."""
HEADER_ROWS = 50
"""The header is among this many first rows."""
NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"

_SPOILED = r"^(\d[.,]\d+E\+\d\d|#(N/A|REF!|VALUE!|NAME\?))$|[\x00-\x1f]"
"""What a spreadsheet leaves of a long number or a failed lookup, and characters that no id has."""
_DELIMITERS = ",;\t|"
_PADDING = string.whitespace + "\0\u00a0\u200b\u202f\u3000\ufeff"


def _codec(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError as error:
        raise ValueError(error) from None


Encoding = Annotated[str, AfterValidator(_codec)]
Columns = Annotated[
    dict[str, str | None], AfterValidator(lambda given: {column_name(name): given[name] for name in given})
]
"""A file's own name for any column, such as `{identity: Subject}`. None ignores a column."""


@dataclass(frozen=True)
class Sheet:
    """Columns of trimmed text, null where a cell is empty. No row is wholly empty."""

    location: str
    table: pa.Table
    rows: Ints
    """The number of each row in the file, from 1."""

    @classmethod
    def of(cls, location: str, table: pa.Table, rows: Ints) -> Self:
        filled = np.zeros(len(table), bool)
        for place, name in enumerate(table.column_names):
            cells = pc.utf8_trim(table[place], _PADDING)
            present = np.array(pc.not_equal(cells, "").fill_null(False), bool)
            table = table.set_column(
                place, name, cells if present.all() else pc.if_else(present, cells, None)
            )
            filled |= present
        if not filled.any():
            raise InputError(f"{location} has no rows")
        return (
            cls(location, table, rows) if filled.all() else cls(location, table.filter(filled), rows[filled])
        )

    def refuse(self, offends: Bools | pa.ChunkedArray, fault: str, column: str | None = None) -> None:
        """Raise if any row offends, with the rows' numbers and their values in a column."""
        places = np.flatnonzero(offends if isinstance(offends, np.ndarray) else offends.fill_null(False))
        if len(places):
            values = (self.table[column][place].as_py() if column else None for place in places)
            named = (
                f"row {self.rows[place]}" + (f" ({value[:80]!r})" if value else "")
                for place, value in zip(places, values, strict=True)
            )
            raise InputError(f"{self.location}: {fault}: {listing(named, len(places))}")

    def filled(self, column: str) -> pa.ChunkedArray:
        self.refuse(self.table[column].is_null(), f"{column} is empty")
        return self.table[column]

    def ids(self, column: str, distinct: pa.Array | None = None) -> pa.ChunkedArray:
        """A column that names images or identities. Its `distinct` values, if known, are quicker to check."""
        ids = self.filled(column)
        if pc.any(pc.match_substring_regex(ids if distinct is None else distinct, _SPOILED)).as_py():
            fault = f"{column} has a control character, or a spreadsheet has rounded or lost it"
            self.refuse(pc.match_substring_regex(ids, _SPOILED), fault, column)
        return ids


def composed(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """One spelling for accents, which macOS stores as separate characters."""
    return text if pc.all(pc.string_is_ascii(text)).as_py() else pc.utf8_normalize(text, "NFC")


def slashed(paths: pa.ChunkedArray) -> pa.ChunkedArray:
    """Paths with `/` between their parts, and no `./` before them."""
    paths = pc.replace_substring(paths, "\\", "/")
    dotted = pc.any(pc.starts_with(paths, "./")).as_py()
    return pc.replace_substring_regex(paths, r"^\./", "") if dotted else paths


def column_name(header: str) -> str:
    """`Left Eye X` is `left_eye_x`. Names that start with `_` are left to the cohort's own columns."""
    return "_".join(header.strip(_PADDING).lower().split()).lstrip("_")


def read_lines(location: str, encoding: str) -> Sheet:
    """A list, as the column `line`."""
    with _opened(location, encoding) as file:
        return _parsed(location, file, encoding, ["line"], 0, delimiter="\x1f", quote_char=False)


def read_table(location: str, needed: Collection[str], encoding: str, columns: Columns, advice: str) -> Sheet:
    """A CSV or Parquet file that has the `needed` columns, or else an error that ends in `advice`."""
    if ignored := [name for name in needed if not columns.get(name, name)]:
        raise InputError(f"dataset.columns.{ignored[0]} cannot be null")
    headers = {column_name(columns.get(name) or name) for name in {*needed, *filter(columns.get, columns)}}
    with _opened(location, encoding) as file:
        if location.lower().endswith((".parquet", ".pq")):
            sheet = _parquet(location, file)
        else:
            sheet = _csv(location, file, encoding, headers)
    names = sheet.table.column_names
    if absent := sorted(headers - set(names)):
        raise InputError(
            f"{location} has no column {', '.join(absent)} (it has: {', '.join(names)}); {advice}"
        )
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{location} has more than one column named {listing(repeated)}")
    sources = {name: name for name in names if name not in columns and name not in headers - set(needed)}
    sources |= {name: column_name(header) for name, header in columns.items() if header}
    table = pa.table({name: sheet.table[sources[name]] for name in sorted(sources)})
    return Sheet(location, table, sheet.rows)


@contextmanager
def _opened(location: str, encoding: str) -> Iterator[pa.NativeFile]:
    with storage.open_input(location) as file:
        if not file.size():
            raise InputError(f"{location} is empty")
        if file.size() > MAX_BYTES:
            raise InputError(f"{location} is larger than the limit for a table, {MAX_BYTES >> 30} GiB")
        try:
            yield file
        except (UnicodeError, pa.ArrowException, OSError, csv.Error) as error:
            if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
                raise InputError(
                    f"{location} is not {encoding} text; save it as UTF-8 (in Excel, as CSV UTF-8), or for "
                    "a data set's file set dataset.encoding, such as cp1252 or utf-16"
                ) from None
            raise InputError(f"cannot read {location}: {error}") from None


def _names(headers: Sequence[str]) -> list[str]:
    return [column_name(header) or f"column_{place}" for place, header in enumerate(headers, 1)]


def _parquet(location: str, file: pa.NativeFile) -> Sheet:
    """The columns that hold one value in each row: lists, such as embeddings, are no attributes."""
    reader = pq.ParquetFile(file)
    plain = [
        field.name
        for field in reader.schema_arrow
        if not pa.types.is_nested(field.type) and not field.name.startswith("__index_level_")
    ]
    cells = [column.cast(pa.string()) for column in reader.read(plain).columns]
    return Sheet.of(location, pa.table(cells, _names(plain)), np.arange(1, reader.metadata.num_rows + 1))


def _csv(location: str, file: pa.NativeFile, encoding: str, headers: set[str]) -> Sheet:
    """The header is the first row that names the most of `headers`. Rows above it are titles."""
    start = codecs.getincrementaldecoder(encoding)().decode(file.read_at(min(file.size(), 2**16), 0))
    lines, choices = io.StringIO(start.lstrip("\ufeff"), newline=None).readlines(), []
    for number, line in enumerate(lines[:HEADER_ROWS], 1):
        delimiter = ","
        with suppress(csv.Error):
            delimiter = csv.Sniffer().sniff(line, _DELIMITERS).delimiter
        choices.append((number, delimiter, _names(next(csv.reader([line], delimiter=delimiter)))))
    if len(lines) < 2:
        raise InputError(f"{location} has no rows")
    number, delimiter, names = max(choices, key=lambda choice: (len(headers & {*choice[2]}), len(choice[2])))
    if not headers <= set(names):
        return Sheet(location, pa.table([pa.nulls(0)] * len(names), names), np.empty(0, int))
    file.seek(0)
    sheet = _parsed(location, file, encoding, names, number, delimiter=delimiter, newlines_in_values=True)
    # In any other column, an open quote leaves its row short of cells.
    swallowed = rf"[\r\n]([^\r\n]*[{delimiter}]){{{min(len(names) - 1, 100)}}}"
    sheet.refuse(pc.match_substring_regex(sheet.table[-1], swallowed), "a quote is not closed")
    return sheet


def _parsed(
    location: str, file: pa.NativeFile, encoding: str, names: list[str], skip: int, **dialect: object
) -> Sheet:
    blank: list[int] = []
    ragged: list[str] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(_PADDING + _DELIMITERS):
            ragged.append(f"row {row.number} has {row.actual_columns}")
        else:
            blank.append(row.number)
        return "skip"

    table = pyarrow.csv.read_csv(
        file,
        pyarrow.csv.ReadOptions(use_threads=False, skip_rows=skip, column_names=names, encoding=encoding),
        pyarrow.csv.ParseOptions(ignore_empty_lines=False, invalid_row_handler=set_aside, **dialect),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    if ragged:
        raise InputError(f"{location}: each row needs {len(names)} cells, but {listing(ragged)}")
    numbers = np.arange(skip + 1, skip + 1 + len(table) + len(blank), dtype=np.uint32)
    return Sheet.of(location, table, np.delete(numbers, np.array(blank, int) - skip - 1))
