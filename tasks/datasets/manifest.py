"""`dataset=manifest`: a user's table, with a row for each image."""

from typing import ClassVar

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from .. import sheets, storage
from ..dates import DateFormat, read_captured
from ..settings import Location
from .pictures import Pictures

_ROLES = pa.array(["probe", "gallery"])


class Manifest(Pictures):
    usual_columns: ClassVar[dict[str, str]] = {}
    """The defaults of `columns`."""

    path: Location
    """A CSV or Parquet file with `image` and `identity`, and optionally `captured`, `role` and attributes."""
    columns: sheets.Columns = Field(default_factory=dict)
    date_format: DateFormat = "auto"
    """How `captured` is spelled: `day-first`, `month-first`, a spreadsheet's `serial` numbers, or a format
    for strptime. `auto` takes numbers, and dates that read only one way."""
    encoding: sheets.Encoding = "utf-8"

    def home(self) -> str:
        return storage.parent(self.path)

    def manifest(self) -> pa.Table:
        columns = self.usual_columns | self.columns
        advice = "dataset.columns gives a file's own names, as in dataset.columns.identity=subject"
        sheet = sheets.read_table(self.path, ("image", "identity"), self.encoding, columns, advice)
        used = [name for name in sheet.table.column_names if sheet.table[name].null_count < len(sheet.table)]
        table = {name: sheets.composed(sheet.table[name]) for name in used}
        # An image's id is also its file's name, so its accents stay as they are spelled.
        table |= {
            "image": sheets.slashed(sheet.ids("image")),
            "identity": sheets.composed(sheet.ids("identity")),
        }
        if "captured" in table:
            table["captured"] = read_captured(sheet, self.date_format)
        if "role" in table:
            table["role"] = pc.utf8_lower(sheet.filled("role"))
            unknown = pc.invert(pc.is_in(table["role"], _ROLES))
            sheet.refuse(unknown, "role is neither probe nor gallery", "role")
        return pa.table(table)
