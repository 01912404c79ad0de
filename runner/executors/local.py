"""`executor=local`: a plain loop in this process."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

from ...tasks.settings import Count
from ...tasks.threads import cores
from . import Executor, RunStage, Work


class Local(Executor):
    threads: Count | None = None
    """By default, every core that the process may use."""

    def started(self, work: Sequence[Work]) -> AbstractContextManager[RunStage]:
        return nullcontext(self._run)

    def _run(self, stage: Sequence[Work]) -> Iterator[Work]:
        for work in stage:
            work.task.run(work.wanted, self.threads or cores())
            yield work
