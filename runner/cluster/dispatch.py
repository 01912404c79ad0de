"""Running a stage as Ray tasks: what each asks for, how many are in flight, and what a failure leads to."""

import pickle
from collections import deque
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import ray
from ray.exceptions import NodeDiedError, OutOfMemoryError, RayError, RayTaskError, WorkerCrashedError

from ...tasks import storage
from ...tasks.errors import InputError, RunError
from ..executors import Needs, Note, Tell, Work
from ..executors.ray import Ray
from . import nodes, worker
from .nodes import GIB, Node, Resources

_IN_FLIGHT = 2
"""For each task that fits on the nodes. The second one spares a worker the wait for the driver."""
_LOOK_SECONDS = 5
_CAUSES = {
    OutOfMemoryError: "its node ran out of memory",
    NodeDiedError: "its node was lost",
    WorkerCrashedError: "its worker died",
}


class Attempt(NamedTuple):
    work: Work
    demand: Resources
    number: int = 1


class Dispatcher:
    def __init__(self, settings: Ray, work: Sequence[Work], needs: Needs, note: Note) -> None:
        """Refuses a cluster that could not finish the work."""
        self._settings, self._note = settings, note
        self._folders = [needs.out, *([needs.cache] if any(_uses_cache(each) for each in work) else [])]
        self._inputs = list(filter(storage.exists, needs.inputs)) if settings.on_cluster else []
        self._checked: set[str] = set()
        # Ray's own retries have no bound after an out-of-memory kill. With `max_calls` left alone,
        # a GPU's worker would end after each task, and the next would load the model again.
        self._remote = ray.remote(max_retries=0, max_calls=0)(worker.run)
        present = self._nodes()
        for demand, each in {self._least(each): each for each in work}.items():
            if not _capacity(present, demand):
                raise InputError(_no_room(each, demand, present))
        cpus, gpus = (sum(getattr(node.resources, name) for node in present) for name in ("cpus", "gpus"))
        note(f"Ray is ready. Nodes: {len(present):,}. CPUs: {cpus:,}. GPUs: {gpus:,}.")

    def run_stage(self, stage: Sequence[Work], tell: Tell) -> None:
        """If this raises, the tasks still in flight end with the connection to Ray."""
        present = self._nodes()
        waiting = deque(Attempt(each, self._demand(each, len(stage), present)) for each in stage)
        flying: dict[ray.ObjectRef[str], Attempt] = {}
        running: set[ray.ObjectRef[str]] = set()
        while waiting or flying:
            first = next(iter(flying.values())) if flying else waiting[0]
            if not (capacity := _capacity(present, first.demand)):
                raise RunError(f"nodes were lost, and now {_no_room(first.work, first.demand, present)}")
            while waiting and len(flying) < _IN_FLIGHT * capacity:
                attempt = waiting.popleft()
                flying[self._launch(attempt)] = attempt
            oldest = set(islice(flying, capacity))
            for result in oldest - running:
                tell(flying[result].work, "running", "")
            running = oldest
            ended = _ended(list(flying))
            present = self._nodes()
            for result in ended:
                waiting.extendleft(self._settle(result, flying.pop(result), present, tell))

    def _nodes(self) -> list[Node]:
        """The nodes as they are now. One that has joined is checked before any of its work counts."""
        present = nodes.working()
        new = [node for node in present if node.id not in self._checked]
        if new and self._settings.on_cluster:
            nodes.refuse_unshared(new, self._folders, self._inputs)
            self._checked.update(node.id for node in new)
        return present

    def _least(self, work: Work) -> Resources:
        memory = int(self._settings.memory * GIB) if self._settings.memory else work.task.memory
        return Resources(self._settings.cpus or 1, memory, work.task.gpus)

    def _demand(self, work: Work, tasks: int, present: Sequence[Node]) -> Resources:
        """Cores that memory, GPUs or a short stage would leave idle go to the tasks that do run."""
        least = self._least(work)
        able = [node.resources for node in present if node.resources.holds(least)]
        if self._settings.cpus or not able:
            return least
        spare = min(each.cpus // each.holds(least) for each in able)
        share = min(sum(each.cpus for each in able) // tasks, *(each.cpus for each in able))
        return least._replace(cpus=max(spare, share))

    def _launch(self, attempt: Attempt) -> ray.ObjectRef[str]:
        cpus, memory, gpus = attempt.demand
        task = self._remote.options(name=attempt.work.task.stage, num_cpus=cpus, memory=memory, num_gpus=gpus)
        return task.remote(pickle.dumps(attempt.work), cpus, attempt.number > 1, self._settings.on_cluster)

    def _settle(
        self, result: ray.ObjectRef[str], attempt: Attempt, present: Sequence[Node], tell: Tell
    ) -> list[Attempt]:
        """The next attempt, if the task needs one."""
        try:
            node = ray.get(result)
        except RayError as error:
            if isinstance(error, RayTaskError) or attempt.number > self._settings.retries:
                tell(attempt.work, "failed", "")
                raise _failure(attempt, error) from None
            self._note(f"Retrying {attempt.work}: {_cause(error)}.")
            tell(attempt.work, "waiting", "")
            if isinstance(error, OutOfMemoryError):
                attempt = attempt._replace(demand=_roomier(attempt.demand, present))
            return [attempt._replace(number=attempt.number + 1)]
        tell(attempt.work, "done", node if self._settings.on_cluster else "")
        return []


def _ended(results: list[ray.ObjectRef[str]]) -> list[ray.ObjectRef[str]]:
    """All that have ended, once one has or it is time to look at the nodes again."""
    ray.wait(results, timeout=_LOOK_SECONDS)
    return ray.wait(results, num_returns=len(results), timeout=0)[0]


def _cause(error: RayError) -> str:
    return next((text for kind, text in _CAUSES.items() if isinstance(error, kind)), str(error))


def _failure(attempt: Attempt, error: RayError) -> Exception:
    if not isinstance(error, RayTaskError):
        return RunError(
            f"{attempt.work} failed on each of {attempt.number} attempts; on the last, {_cause(error)}. "
            "Finished work is kept: run again to resume."
        )
    if isinstance(error.cause, InputError | RunError):
        return error.cause
    return RunError(f"{attempt.work} failed:\n{error.traceback_str}")


def _uses_cache(work: Work) -> bool:
    return work.task.intermediate or bool(work.task.reads)


def _capacity(present: Sequence[Node], demand: Resources) -> int:
    return sum(node.resources.holds(demand) for node in present)


def _roomier(demand: Resources, present: Sequence[Node]) -> Resources:
    """Twice the memory, where a node has it, so that fewer tasks run beside this one."""
    most = max(
        (node.resources.memory for node in present if node.resources.holds(demand)), default=demand.memory
    )
    return demand._replace(memory=min(2 * demand.memory, most))


def _no_room(work: Work, demand: Resources, present: Sequence[Node]) -> str:
    sizes = "; ".join(sorted({str(node.resources) for node in present})) or "no CPUs"
    return (
        f"no node can run {work}, which needs {demand}. The nodes have {sizes}. "
        "See executor.cpus, executor.memory and matchers.device"
    )
