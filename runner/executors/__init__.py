"""Executors. Each value of `executor=` is a module that defines one."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import ClassVar, Literal, NamedTuple

from ...tasks.settings import Plugin
from ...tasks.task import Task


class Work(NamedTuple):
    """A task, and those of its shards that are still to be written."""

    task: Task
    wanted: tuple[str, ...]

    def __str__(self) -> str:
        return f"the {self.task.stage} task of {self.task.label}"


class Needs(NamedTuple):
    """What a run's tasks must be able to reach, wherever they run."""

    out: str
    cache: str
    inputs: tuple[str, ...]
    names: tuple[str, ...]
    """The dotted names of the user's own classes and functions."""
    sources: tuple[str, ...]
    """The modules and packages that the user has declared."""


type State = Literal["running", "waiting", "done", "failed"]
type Tell = Callable[[Work, State, str], None]
"""Takes a task's new state and, on a cluster, the address of the node that finished it."""
type RunStage = Callable[[Sequence[Work], Tell], None]
"""Runs tasks that do not depend on each other, and raises once one has failed for good."""
type Note = Callable[[str], None]


class Executor(Plugin):
    package: ClassVar[str] = __name__

    @property
    def on_cluster(self) -> bool:
        return False

    @abstractmethod
    def started(self, work: Sequence[Work], needs: Needs, note: Note) -> AbstractContextManager[RunStage]:
        """Get ready for all of a run's work, which is never empty."""
