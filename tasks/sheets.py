"""A sheet: rows of a user's table, as text. No cell is given a type, so `007`, `7` and `NA` differ."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .arrays import Bools, Ints
from .cells import PADDING
from .errors import InputError, listing

_SPOILED = r"^(\d[.,]\d+E\+\d\d|#(N/A|REF!|VALUE!|NAME\?))$|[\x00-\x1f]"
"""What a spreadsheet leaves of a long number or a failed lookup, and characters that no id has."""


@dataclass(frozen=True)
class Sheet:
    """Columns of trimmed text, null where a cell is empty. No row is wholly empty."""

    source: str
    """What a message calls it."""
    table: pa.Table
    rows: Ints
    """The number of each row in the file, from 1."""

    @classmethod
    def of(cls, source: str, table: pa.Table, rows: Ints) -> Self:
        filled = np.zeros(len(table), bool)
        for place, name in enumerate(table.column_names):
            cells = pc.utf8_trim(table[place], PADDING)
            present = np.array(pc.not_equal(cells, "").fill_null(False), bool)
            cells = cells if present.all() else pc.if_else(present, cells, None)
            table = table.set_column(place, name, cells)
            filled |= present
        return cls(source, table, rows) if filled.all() else cls(source, table.filter(filled), rows[filled])

    def refuse(self, offends: Bools | pa.ChunkedArray, fault: str, column: str | None = None) -> None:
        """Raise if any row offends, with the rows' numbers and their values in a column."""
        places = np.flatnonzero(offends if isinstance(offends, np.ndarray) else offends.fill_null(False))
        if len(places):
            values = (self.table[column][place].as_py() if column else None for place in places)
            named = (
                f"row {self.rows[place]}" + (f" ({value[:80]!r})" if value else "")
                for place, value in zip(places, values, strict=True)
            )
            raise InputError(f"{self.source}: {fault}: {listing(named, len(places))}")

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
