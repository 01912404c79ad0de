"""`executor=local`: a plain loop in this process."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from ...tasks.settings import Count
from ...tasks.threads import cores
from . import Executor, Needs, Note, RunStage, Tell, Work


class Local(Executor):
    threads: Count | None = None
    """By default, every core that the process may use."""

    def started(self, work: Sequence[Work], needs: Needs, note: Note) -> AbstractContextManager[RunStage]:
        return nullcontext(self._run)

    def _run(self, stage: Sequence[Work], tell: Tell) -> None:
        for work in stage:
            tell(work, "running", "")
            try:
                work.task.run(work.wanted, self.threads or cores())
            except Exception as error:
                tell(work, "failed", "")
                error.add_note(f"in {work}")
                raise
            tell(work, "done", "")
