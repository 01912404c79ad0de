"""Score files in the three forms of bob.bio.base: four columns, five columns and CSV."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import cells, layout, sheet_files
from .arrays import Bools, Floats, Ints
from .sheets import Sheet

PROBE, PROBE_IDENTITY, SCORE = "probe_template_id", "probe_subject_id", "score"
TEMPLATE, IDENTITY = "bio_ref_template_id", "bio_ref_subject_id"
SUFFIXES = (".txt", ".csv")

_PLAIN = {
    4: (IDENTITY, PROBE_IDENTITY, PROBE, SCORE),
    5: (IDENTITY, TEMPLATE, PROBE_IDENTITY, PROBE, SCORE),
}
_RESERVED = ("template_id", "subject_id", "key", "image", "identity", "role", "captured")
_ADVICE = "dataset.columns gives a file's own names, and a four- or five-column file ends in .txt"


def _as_meant(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return cells.normalised(cells.unescaped(text))


class Spelling(NamedTuple):
    """How a data set's files are written: its settings of those names."""

    encoding: str
    columns: tuple[tuple[str, str | None], ...]


class Names(NamedTuple):
    """A column of text, as its distinct values and each row's place among them."""

    values: pa.Array
    place: Ints

    @classmethod
    def of(cls, sheet: Sheet, column: str) -> Self:
        encoded = sheet.filled(column).dictionary_encode().combine_chunks()
        sheet.ids(column, encoded.dictionary)
        clean = _as_meant(encoded.dictionary).dictionary_encode()
        return cls(clean.dictionary, np.array(clean.indices)[np.array(encoded.indices)])

    def places_in(self, values: pa.Array) -> Ints:
        """Each row's place among other values, or -1."""
        places: Ints = np.array(pc.index_in(self.values, values).fill_null(-1))[self.place]
        return places

    def equals(self, other: Names) -> Bools:
        return np.equal(self.places_in(other.values), other.place)

    def first_rows(self) -> Ints:
        first = np.full(len(self.values), len(self.place))
        np.minimum.at(first, self.place, np.arange(len(self.place)))
        return first


@dataclass(frozen=True)
class Scores:
    """A block of comparisons. An identity that has several templates has several scores for a probe."""

    sheet: Sheet
    probe: Names
    identity: Names
    """The enrolled one."""
    score: Floats

    def attributes(self, prefix: str, rows: Ints) -> dict[str, pa.ChunkedArray]:
        """The further columns of the probe (`probe_`) or the enrolled identity (`bio_ref_`) in some rows."""
        table = self.sheet.table
        names = [name.removeprefix(prefix) for name in table.column_names if name.startswith(prefix)]
        return {
            cells.column_name(name): _as_meant(table[prefix + name].take(rows))
            for name in names
            if name not in _RESERVED
        }


def read_scores(location: str, spelling: Spelling) -> Iterator[Scores]:
    if layout.suffix(location) == ".csv":
        wanted = sheet_files.Wanted(_PLAIN[4], dict(spelling.columns), _ADVICE)
        sheets = sheet_files.csv_blocks(location, spelling.encoding, wanted)
    else:
        sheets = map(_split, sheet_files.line_blocks(location, spelling.encoding))
    for sheet in sheets:
        score = cells.numbers(sheet.filled(SCORE))
        sheet.refuse(~np.isfinite(score), f"score is not {cells.NUMBER}", SCORE)
        yield Scores(sheet, Names.of(sheet, PROBE), Names.of(sheet, IDENTITY), score)


def _split(lines: Sheet) -> Sheet:
    """The columns of a plain file."""
    words = pc.ascii_split_whitespace(lines.table["line"])
    counts = np.array(pc.list_value_length(words))
    usual = 5 if (counts == 5).sum() > (counts == 4).sum() else 4
    lines.refuse(counts != usual, "every row needs four columns, or every row five", "line")
    flat = pc.list_flatten(words).combine_chunks()
    columns = {
        name: flat.take(np.arange(place, len(flat), usual)) for place, name in enumerate(_PLAIN[usual])
    }
    return Sheet(lines.source, pa.table(columns), lines.rows)
