"""Reading sheets from users' lists, CSV files and Parquet files, whole or a block at a time."""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Annotated, NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import webencodings
from pydantic import AfterValidator

from . import storage
from .cells import PADDING, column_name
from .errors import InputError, listing
from .sheets import Sheet

MAX_BYTES = 2**33
HEADER_ROWS = 50
"""The header is among this many first rows."""
BLOCK = 2**23
"""The characters in a block, before its last line is completed."""

_LONGEST_LINE = 2**16
_DELIMITERS = ",;\t|"
type _Split = Callable[[str, TextIO], Iterator[tuple[str, str]]]


def _codec(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError as error:
        raise ValueError(error) from None


Encoding = Annotated[str, AfterValidator(_codec)]
"""Of files without a byte-order mark."""
Columns = Annotated[
    dict[str, str | None], AfterValidator(lambda given: {column_name(name): given[name] for name in given})
]
"""A file's own name for any column, such as `{identity: Subject}`. None ignores a column."""


class Wanted(NamedTuple):
    """The columns that a table must have, and what to tell a user whose table lacks one."""

    needed: Collection[str]
    columns: Columns
    advice: str

    @property
    def headers(self) -> set[str]:
        """As the file names them."""
        if ignored := [name for name in self.needed if not self.columns.get(name, name)]:
            raise InputError(f"dataset.columns.{ignored[0]} cannot be null")
        named = {*self.needed, *filter(self.columns.get, self.columns)}
        return {column_name(self.columns.get(name) or name) for name in named}

    def sources(self, location: str, names: Sequence[str]) -> dict[str, str]:
        """The file's name for each column that is read."""
        if absent := sorted(self.headers - set(names)):
            lack = f"{location} has no column {', '.join(absent)} (it has: {', '.join(names)})"
            raise InputError(f"{lack}; {self.advice}")
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"{location} has more than one column named {listing(repeated)}")
        taken = {*self.columns, *self.headers.difference(self.needed)}
        sources = {name: name for name in names if name not in taken}
        sources |= {name: column_name(header) for name, header in self.columns.items() if header}
        return dict(sorted(sources.items()))


def read_list(location: str, encoding: str) -> Sheet:
    """As the column `line`."""
    tables, rows = zip(*((each.table, each.rows) for each in line_blocks(location, encoding)), strict=True)
    return Sheet(location, pa.concat_tables(tables), np.concatenate(rows))


def read_table(location: str, encoding: str, wanted: Wanted) -> Sheet:
    if location.lower().endswith((".parquet", ".pq")):
        [sheet] = _with_rows(location, [_parquet(location, wanted)])
    else:
        [sheet] = _with_rows(location, _csv(location, encoding, wanted, _whole))
    return sheet


def line_blocks(location: str, encoding: str) -> Iterator[Sheet]:
    return _with_rows(location, _lines(location, encoding))


def csv_blocks(location: str, encoding: str, wanted: Wanted) -> Iterator[Sheet]:
    """For a table with no line break inside a cell."""
    return _with_rows(location, _csv(location, encoding, wanted, _blocks))


def _with_rows(location: str, sheets: Iterable[Sheet]) -> Iterator[Sheet]:
    filled = (sheet for sheet in sheets if len(sheet.rows))
    if (first := next(filled, None)) is None:
        raise InputError(f"{location} has no rows")
    return chain([first], filled)


@contextmanager
def _opened(location: str) -> Iterator[pa.NativeFile]:
    with storage.open_input(location) as file:
        if not file.size():
            raise InputError(f"{location} is empty")
        if file.size() > MAX_BYTES:
            raise InputError(f"{location} is larger than the limit for a table, {MAX_BYTES >> 30} GiB")
        try:
            yield file
        except (pa.ArrowException, OSError, csv.Error) as error:
            raise InputError(f"cannot read {location}: {error}") from None


@contextmanager
def _text(location: str, encoding: str) -> Iterator[TextIO]:
    with _opened(location) as file:
        stream = io.BufferedReader(file, _LONGEST_LINE)
        stated = webencodings.Encoding(encoding, codecs.lookup(encoding))
        _, marked = webencodings.decode(stream.peek(), stated)
        try:
            yield io.TextIOWrapper(stream, marked.name)
        except UnicodeError:
            raise InputError(
                f"{location} is not {marked.name} text; save it as UTF-8 (in Excel, as CSV UTF-8), or for "
                "a data set's file set dataset.encoding, such as cp1252"
            ) from None


def _whole(location: str, text: TextIO) -> Iterator[tuple[str, str]]:
    if block := text.read():
        yield location, block


def _blocks(location: str, text: TextIO) -> Iterator[tuple[str, str]]:
    """Whole lines, and what a message calls them, since its count of faults covers no others."""
    for number, block in enumerate(iter(lambda: text.read(BLOCK) + text.readline(), ""), 1):
        yield (location if number == 1 and len(block) < BLOCK else f"{location}, block {number}"), block


def _lines(location: str, encoding: str) -> Iterator[Sheet]:
    first = 1
    with _text(location, encoding) as text:
        for source, block in _blocks(location, text):
            lines = pc.split_pattern(pa.array([block]), "\n").flatten()
            yield Sheet.of(source, pa.table({"line": lines}), first + np.arange(len(lines)))
            first += len(lines) - 1


def _names(headers: Sequence[str]) -> list[str]:
    return [column_name(header) or f"column_{place}" for place, header in enumerate(headers, 1)]


def _renamed(sheet: Sheet, sources: dict[str, str]) -> Sheet:
    return Sheet(sheet.source, sheet.table.select([*sources.values()]).rename_columns([*sources]), sheet.rows)


def _parquet(location: str, wanted: Wanted) -> Sheet:
    """The columns that hold one value in each row: lists, such as embeddings, are no attributes."""
    with _opened(location) as file:
        reader = pq.ParquetFile(file)
        plain = [
            field.name
            for field in reader.schema_arrow
            if not pa.types.is_nested(field.type) and not field.name.startswith("__index_level_")
        ]
        sources = wanted.sources(location, _names(plain))
        table = pa.table([column.cast(pa.string()) for column in reader.read(plain).columns], _names(plain))
    return _renamed(Sheet.of(location, table, 1 + np.arange(len(table))), sources)


class _Header(NamedTuple):
    row: int
    delimiter: str
    names: list[str]


def _header(text: TextIO, headers: set[str]) -> _Header:
    """The first row that names the most of `headers`. Rows above it are titles."""
    choices = []
    for row, line in enumerate(islice(iter(lambda: text.readline(_LONGEST_LINE), ""), HEADER_ROWS), 1):
        delimiter = ","
        with suppress(csv.Error):
            delimiter = csv.Sniffer().sniff(line, _DELIMITERS).delimiter
        cells = next(csv.reader([line.lstrip("\ufeff")], delimiter=delimiter, skipinitialspace=True))
        choices.append(_Header(row, delimiter, _names(cells)))
    return max(choices, key=lambda each: (len(headers.intersection(each.names)), len(each.names)))


def _csv(location: str, encoding: str, wanted: Wanted, split: _Split) -> Iterator[Sheet]:
    with _text(location, encoding) as text:
        header = _header(text, wanted.headers)
        sources = wanted.sources(location, header.names)
        text.seek(0)
        for _ in range(header.row):
            text.readline()
        above = header.row
        for source, block in split(location, text):
            sheet, above = _parsed(source, block, header, above)
            yield _renamed(sheet, sources)


def _parsed(source: str, block: str, header: _Header, above: int) -> tuple[Sheet, int]:
    """The rows that follow `above` others in their file, and the number of the last."""
    _, delimiter, names = header
    uneven: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    table = pyarrow.csv.read_csv(
        pa.BufferReader(block.encode()),
        pyarrow.csv.ReadOptions(use_threads=False, column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    if ragged := [row for row in uneven if row.text.strip(PADDING + _DELIMITERS)]:
        sizes = (f"row {above + row.number} has {row.actual_columns}" for row in ragged)
        raise InputError(f"{source}: each row needs {len(names)} cells, but {listing(sizes)}")
    count = len(table) + len(uneven)
    rows = np.delete(above + 1 + np.arange(count), [row.number - 1 for row in uneven])
    sheet = Sheet.of(source, table, rows)
    # In any other column, an open quote leaves its row short of cells.
    if '"' in block:
        swallowed = rf"\n([^\n]*[{delimiter}]){{{min(len(names) - 1, 100)}}}"
        sheet.refuse(pc.match_substring_regex(sheet.table[-1], swallowed), "a quote is not closed")
    return sheet, above + count
