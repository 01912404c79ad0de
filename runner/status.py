"""How far a run has got, from its folder alone."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, Self

from ..tasks import shards, storage
from .folder import NEXT, PLAN, SWEEP, Folder, Record, TaskRecord
from .grid import NEXT_SWEEP, Grid
from .journal import Journal
from .lock import LEASE_SECONDS, is_locked


class Stage(NamedTuple):
    """Counts of tasks."""

    name: str
    tasks: int
    done: int
    running: int
    failed: int


@dataclass(frozen=True)
class Status:
    out: str
    state: str
    """`running`, `finished`, `failed`, `interrupted` or `killed`. A finished run that has since lost a shard
    is `damaged`, and a run of a multirun that has not begun is `waiting`."""
    stages: tuple[Stage, ...]
    journal: Journal

    @classmethod
    def of(cls, folder: Folder) -> Self:
        record = folder.record(NEXT) or folder.required_record()
        state, journal = _state(folder)
        done = _done(folder, record)
        if state == "finished" and len(done) < len(record.tasks):
            state = "damaged"
        finished = Counter(task.stage for task in done)
        stages = []
        for name, tasks in Counter(task.stage for task in record.tasks).items():
            current = name == journal.stage
            running = len(journal.running) if current and state == "running" else 0
            failed = len(journal.failed) if current else 0
            stages.append(Stage(name, tasks, finished[name], min(running, tasks - finished[name]), failed))
        return cls(folder.location, state, tuple(stages), journal)


def statuses(folder: Folder) -> list[Status]:
    if not folder.has(SWEEP):
        return [Status.of(folder)]
    grid = Grid.read(folder, NEXT_SWEEP if folder.has(NEXT_SWEEP) else SWEEP)
    return [
        Status.of(run) if run.has(PLAN) else Status(run.location, "waiting", (), Journal())
        for run in (Folder(folder.locate(name)) for name in grid.points)
    ]


def _state(folder: Folder) -> tuple[str, Journal]:
    # The lock is read first, because a run writes how it ended before it lets go.
    locked, journal = is_locked(folder.location), Journal.read(folder.location)
    if journal is None:
        return "finished" if folder.contents().finished else "running" if locked else "killed", Journal()
    if journal.state != "running":
        return journal.state, journal
    alive = time.time() < journal.updated + LEASE_SECONDS if locked is None else locked
    return "running" if alive else "killed", journal


def _done(folder: Folder, record: Record) -> list[TaskRecord]:
    """The run's own shards are verified. The cache is large, so there it is enough that a shard exists."""

    def verified(task: TaskRecord) -> bool:
        return all(shards.is_whole(folder.locate(name)) for name in task.shards)

    own = [task for task in record.tasks if not task.intermediate]
    with ThreadPoolExecutor() as pool:
        done = [task for task, whole in zip(own, pool.map(verified, own), strict=True) if whole]
    cached = [task for task in record.tasks if task.intermediate]
    if len(done) < len(own):
        folders = {storage.parent(shard) for task in cached for shard in task.shards}
        present = {storage.join(each, name) for each in folders for name in storage.files(each)}
        cached = [task for task in cached if present.issuperset(task.shards)]
    return cached + done
