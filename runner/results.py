"""A finished run, as pandas tables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import pyarrow.parquet as pq

from ..tasks import storage
from ..tasks.errors import InputError
from .folder import Folder

if TYPE_CHECKING:
    import pandas as pd


class Tables(Mapping[str, "pd.DataFrame"]):
    """Tables by name. Each is read when it is asked for."""

    def __init__(self, locations: Mapping[str, str]) -> None:
        self._locations = locations

    def __getitem__(self, name: str) -> "pd.DataFrame":
        with storage.open_input(self._locations[name]) as file:
            table: pd.DataFrame = pq.ParquetFile(file).read().to_pandas()
        return table

    def __contains__(self, name: object) -> bool:
        return name in self._locations

    def __iter__(self) -> Iterator[str]:
        return iter(self._locations)

    def __len__(self) -> int:
        return len(self._locations)

    def __repr__(self) -> str:
        return f"Tables({', '.join(self)})"


@dataclass(frozen=True)
class Results:
    out: str
    config: Mapping[str, Any]
    """The resolved config."""
    simulated: bool
    tables: Tables
    """Those of OUT/tables, and `probes`, `enrolment` and `galleries`."""

    @classmethod
    def open(cls, folder: Folder) -> Self:
        record, (names, finished) = folder.required_record(), folder.results()
        if not finished:
            raise InputError(f"the run in {folder.location} has not finished; see `matesweep status`")
        tables = {
            name.removeprefix("tables/").removesuffix(".parquet"): folder.locate(name)
            for name in names
            if name.endswith(".parquet")
        }
        return cls(folder.location, record.config, record.experiment.simulated, Tables(tables))

    @property
    def report(self) -> str:
        """Where the report is."""
        return storage.join(self.out, "report.html")
