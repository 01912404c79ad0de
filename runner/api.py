"""The Python interface. The command line calls the same functions.

from matesweep.runner.api import open_run, run

results = run("study=pose", "trials=100")
results = open_run("runs/pose")
results.tables["paired_gain"]

Each function imports what it needs when it is called, so that looking at a run stays quick.
"""

import os
from typing import TYPE_CHECKING

from .folder import Folder
from .progress import Progress
from .results import Results, Sweep
from .status import Status, statuses

if TYPE_CHECKING:
    from .cluster.submission import Job
    from .planning import Plan

__all__ = [
    *("InputError", "Results", "RunError", "Status", "Sweep"),
    *("analyze", "multirun", "open_run", "open_sweep", "plan", "run", "status", "submit"),
]

type Path = str | os.PathLike[str]


def plan(*overrides: str, config: Path | None = None) -> Plan:
    """What `run` would do. It writes nothing in OUT."""
    from .compose import compose
    from .pipeline import plan_of

    return plan_of(compose(overrides, _text(config)))


def run(*overrides: str, config: Path | None = None, quiet: bool = False) -> Results:
    """Plan, execute what is missing, and analyse. `config` is a YAML file, and the overrides are Hydra's."""
    from .pipeline import run_plan

    return run_plan(plan(*overrides, config=config), Progress(quiet))


def multirun(*overrides: str, config: Path | None = None, quiet: bool = False) -> Sweep:
    """A run for each combination of the values in overrides like `seed=1,2,3` or `trials=range(1,4)`."""
    from .multirun import expand, run_grid

    return run_grid(*expand(overrides, _text(config)), Progress(quiet))


def submit(
    address: str, *overrides: str, config: Path | None = None, multirun: bool = False, quiet: bool = False
) -> Job:
    """Start a run on the cluster whose dashboard is at `address`. The job's `wait` follows it."""
    from .cluster.job import Order
    from .cluster.submission import send

    return send(address, Order.of(overrides, _text(config), multirun), Progress(quiet))


def analyze(out: Path, *overrides: str, quiet: bool = False) -> Results:
    """Make the tables and the report again from OUT alone. The overrides stay in force afterwards."""
    from . import pipeline

    return pipeline.analyze(Folder(os.fspath(out)), overrides, Progress(quiet))


def status(out: Path) -> list[Status]:
    """How far the run in a folder has got, or each run of a multirun."""
    return statuses(Folder(os.fspath(out)))


def open_run(out: Path) -> Results:
    """A finished run."""
    return Results.open(Folder(os.fspath(out)))


def open_sweep(out: Path) -> Sweep:
    """A finished multirun."""
    return Sweep.open(Folder(os.fspath(out)))


def _text(path: Path | None) -> str | None:
    return None if path is None else os.fspath(path)
