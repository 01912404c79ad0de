"""Execution: find the shards that are missing or damaged, and have an executor write them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

from ..tasks import shards
from ..tasks.task import Task
from .executors import Executor, Work
from .progress import Progress


def pending(tasks: Sequence[Task]) -> list[Work]:
    """What is still to do, in order. An intermediate shard counts only if some of that work reads it."""
    work: list[Work] = []
    read: set[str] = set()
    with ThreadPoolExecutor() as pool:
        for _, group in groupby(reversed(tasks), lambda task: task.stage):
            stage = list(group)
            needed = [each for task in stage for each in task.writes if not task.intermediate or each in read]
            whole = pool.map(shards.is_whole, needed)
            missing = {each for each, is_whole in zip(needed, whole, strict=True) if not is_whole}
            for task in stage:
                if wanted := tuple(each for each in task.writes if each in missing):
                    work.append(Work(task, wanted))
                    read.update(task.reads)
    return work[::-1]


def execute(work: Sequence[Work], executor: Executor, progress: Progress) -> None:
    if not work:
        return
    with executor.started(work) as run_stage:
        for name, group in groupby(work, lambda each: each.task.stage):
            stage = list(group)
            with progress.stage(name, len(stage)) as advance:
                for _ in run_stage(stage):
                    advance()
