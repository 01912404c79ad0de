"""`-m`: a run for each combination of swept values, each in a subfolder, and tables that combine them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from math import prod
from typing import TYPE_CHECKING

import pyarrow as pa

from ..tasks import shards, storage
from ..tasks.errors import InputError
from .compose import MOST_RUNS, compose, swept_values
from .config import Config
from .folder import SWEEP, Folder
from .grid import NEXT_SWEEP, Grid, name_of
from .lock import locked
from .pipeline import plan_of, run_plan
from .progress import Progress
from .results import Results, Sweep

if TYPE_CHECKING:
    import pandas as pd


def expand(overrides: Sequence[str], file: str | None) -> tuple[Grid, tuple[Config, ...]]:
    """The grid and each point's config, so that a wrong value is refused before any run starts."""
    keys = [each.partition("=")[0].lstrip("+") for each in overrides]
    options = list(map(swept_values, overrides))
    swept = {key: place for place, key in enumerate(keys) if options[place]}
    if not swept:
        raise InputError("-m needs an override with several values, like seed=1,2,3 or seed=range(10)")
    if twice := [key for key in swept if keys.count(key) > 1]:
        raise InputError(f"{twice[0]} is swept, so it cannot be given twice")
    if prod(len(options[place]) for place in swept.values()) > MOST_RUNS:
        raise InputError(f"a multirun has at most {MOST_RUNS:,} runs")
    points = [dict(zip(swept, each, strict=True)) for each in product(*filter(None, options))]
    configs = [
        compose(
            [
                f"{key}={point[key]}" if key in point else each
                for key, each in zip(keys, overrides, strict=True)
            ],
            file,
        )
        for point in points
    ]
    out = _out(configs)
    grid = Grid(out=out, points={name_of(point): point for point in points})
    return grid, tuple(_below(out, name, config) for name, config in zip(grid.points, configs, strict=True))


def _out(configs: Sequence[Config]) -> str:
    if len({config.out for config in configs}) > 1:
        raise InputError("a multirun has one out, and gives each of its runs a subfolder of it")
    if configs[0].out or any(config.executor.on_cluster for config in configs):
        return configs[0].located(on_cluster=True).out
    return storage.absolute(f"runs/{'-'.join(dict.fromkeys(config.study for config in configs))}-sweep")


def _below(out: str, name: str, config: Config) -> Config:
    """The cache's default is that of a run into the sweep's folder, so all the runs share it."""
    located = config.model_copy(update={"out": out}).located(config.executor.on_cluster)
    return located.model_copy(update={"out": storage.join(out, name)})


def run_grid(grid: Grid, configs: Sequence[Config], progress: Progress) -> Sweep:
    folder = Folder(grid.out)
    folder.refuse_foreign(SWEEP)
    with locked(folder.location, progress.note) as confirm:
        record = grid.model_dump_json(indent=1).encode()
        storage.write(folder.locate(NEXT_SWEEP if folder.contents().files else SWEEP), record)
        runs = {}
        for number, (name, config) in enumerate(zip(grid.points, configs, strict=True), start=1):
            progress.note(f"Run {number:,} of {len(configs):,}: {name}")
            runs[name] = run_plan(plan_of(config), progress)
        key = shards.fingerprint([(name, Folder(run.out).contents().key) for name, run in runs.items()])[:12]
        if earlier := folder.publish(key, {SWEEP: record}, _combined(grid, runs), confirm):
            progress.note(f"The combined tables of another multirun were here. They are now in {earlier}.")
        folder.remove(NEXT_SWEEP)
        return Sweep.open(folder)


def _combined(grid: Grid, runs: Mapping[str, Results]) -> Iterator[tuple[str, bytes]]:
    """Each table of the runs, one below the other, with a column in front for each swept key."""
    import pandas as pd

    from ..analysis.files import table_files

    values = pd.DataFrame.from_dict(grid.points, orient="index").apply(_typed)
    for table in dict.fromkeys(table for run in runs.values() for table in run.tables.findings):
        rows = pd.concat({name: run.tables[table] for name, run in runs.items() if table in run.tables})
        keys = values.loc[rows.index.get_level_values(0)]
        keys = keys.rename(columns={key: f"swept.{key}" for key in keys if key in rows})
        frame = pd.concat([keys.reset_index(drop=True), rows.reset_index(drop=True)], axis=1)
        yield from table_files(table, pa.Table.from_pandas(frame, preserve_index=False)).items()


def _typed(column: pd.Series[str]) -> pd.Series[str] | pd.Series[float]:
    """Numbers, unless that would make two values one."""
    import pandas as pd

    with suppress(ValueError):
        if (numbers := pd.to_numeric(column)).nunique() == column.nunique():
            return numbers
    return column
