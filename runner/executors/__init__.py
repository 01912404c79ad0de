"""Executors. Each value of `executor=` is a module that defines one."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import ClassVar, NamedTuple

from ...tasks.settings import Plugin
from ...tasks.task import Task


class Work(NamedTuple):
    """A task, and those of its shards that are still to be written."""

    task: Task
    wanted: tuple[str, ...]


RunStage = Callable[[Sequence[Work]], Iterator[Work]]
"""Runs tasks that do not depend on each other, and yields each as it ends."""


class Executor(Plugin):
    package: ClassVar[str] = __name__

    @property
    def on_cluster(self) -> bool:
        return False

    @abstractmethod
    def started(self, work: Sequence[Work]) -> AbstractContextManager[RunStage]:
        """Get ready for all of a run's work, which is never empty."""
