"""Execution: find the shards that are missing or damaged, and have an executor write them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby

from ..tasks import shards
from ..tasks.task import Task
from .executors import State, Work
from .journal import Journal
from .needs import needs_of
from .planning import Plan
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


def execute(plan: Plan, progress: Progress, journal: Journal) -> None:
    """Write every shard of the plan that is not there and whole."""
    (cohort_shard,) = plan.experiment.locate(plan.experiment.cohort_shard)
    if not shards.is_whole(cohort_shard):
        shards.write(cohort_shard, plan.cohort.table)
    work = pending(plan.tasks)
    progress.note(f"{len(work):,} of {len(plan.tasks):,} tasks to run.")
    if not work:
        return
    with plan.config.executor.started(work, needs_of(plan.config), progress.note) as run_stage:
        for name, group in groupby(work, lambda each: each.task.stage):
            stage, journal.stage = list(group), name
            with progress.stage(name, len(stage)) as advance:
                run_stage(stage, partial(_tell, journal, advance))
    if journal.nodes:
        counts = (f"{node} ({count:,})" for node, count in sorted(journal.nodes.items()))
        progress.note(f"Tasks by node: {', '.join(counts)}.")


def _tell(journal: Journal, advance: Callable[[], None], work: Work, state: State, node: str) -> None:
    journal.tell(work, state, node)
    if state == "done":
        advance()
