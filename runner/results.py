"""A finished run or multirun, as pandas tables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from ..tasks import storage
from ..tasks.errors import InputError
from .folder import Folder
from .grid import Grid
from .shelf import EARLIER

if TYPE_CHECKING:
    import pandas as pd


class Tables(Mapping[str, "pd.DataFrame"]):
    """Tables by name. Each is read when it is asked for."""

    def __init__(self, folder: Folder) -> None:
        contents = folder.contents()
        if not contents.finished:
            raise InputError(f"the run in {folder.location} has not finished; see `matesweep status`")
        stems = [name.removesuffix(".parquet") for name in contents.files if name.endswith(".parquet")]
        self._folder, self._key = folder, contents.key
        self._files = {stem.removeprefix("tables/"): f"{stem}.parquet" for stem in stems}
        self.findings = [stem.removeprefix("tables/") for stem in stems if stem.startswith("tables/")]
        """The names of those in OUT/tables."""

    def locate(self, file: str) -> str:
        """Where one of this run's results is now: another run may have taken its folder since."""
        if self._folder.contents().key == self._key:
            return self._folder.locate(file)
        return self._folder.locate(EARLIER, self._key, file)

    def __getitem__(self, name: str) -> pd.DataFrame:
        import pyarrow.parquet as pq

        with storage.open_input(self.locate(self._files[name])) as file:
            table: pd.DataFrame = pq.ParquetFile(file).read().to_pandas()
        return table

    def __contains__(self, name: object) -> bool:
        return name in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)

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
        record = folder.required_record()
        return cls(folder.location, record.config, record.experiment.simulated, Tables(folder))

    @property
    def report(self) -> str:
        """Where the report is."""
        return self.tables.locate("report.html")


@dataclass(frozen=True)
class Sweep:
    out: str
    runs: Mapping[str, Results]
    """By the name of its subfolder."""
    tables: Tables
    """The runs' tables one below the other, with a column in front for each swept key."""

    @classmethod
    def open(cls, folder: Folder) -> Self:
        names, tables = Grid.read(folder).points, Tables(folder)
        return cls(
            folder.location, {name: Results.open(Folder(folder.locate(name))) for name in names}, tables
        )
