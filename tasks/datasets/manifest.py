"""`dataset=manifest`: a user's table, with a row for each image."""

from typing import ClassVar

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from .. import cells, sheet_files, storage
from ..dates import DateFormat, read_captured
from ..settings import Location
from .pictures import Pictures

_ROLES = pa.array(["probe", "gallery"])
_ADVICE = "dataset.columns gives a file's own names, as in dataset.columns.identity=subject"


class Manifest(Pictures):
    usual_columns: ClassVar[dict[str, str]] = {}
    """The defaults of `columns`."""

    path: Location
    """A CSV or Parquet file with `image` and `identity`, and optionally `captured`, `role` and attributes."""
    columns: sheet_files.Columns = Field(default_factory=dict)
    date_format: DateFormat = "auto"
    """How `captured` is spelled: `day-first`, `month-first`, a spreadsheet's `serial` dates, a plain
    `number`, or a format for strptime. `auto` takes what reads only one way."""
    encoding: sheet_files.Encoding = "utf-8"

    def home(self) -> str:
        return storage.parent(self.path)

    def manifest(self) -> pa.Table:
        wanted = sheet_files.Wanted(("image", "identity"), self.usual_columns | self.columns, _ADVICE)
        sheet = sheet_files.read_table(self.path, self.encoding, wanted)
        used = [name for name in sheet.table.column_names if sheet.table[name].null_count < len(sheet.table)]
        table = {name: cells.normalised(sheet.table[name]) for name in used}
        # An image's id is also its file's name, so its accents stay as they are spelled.
        table |= {
            "image": cells.slashed(sheet.ids("image")),
            "identity": cells.normalised(sheet.ids("identity")),
        }
        if "captured" in table:
            table["captured"] = read_captured(sheet, self.date_format)
        if "role" in table:
            table["role"] = pc.utf8_lower(sheet.filled("role"))
            unknown = pc.invert(pc.is_in(table["role"], _ROLES))
            sheet.refuse(unknown, "role is neither probe nor gallery", "role")
        return pa.table(table)
