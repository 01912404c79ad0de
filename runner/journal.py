"""OUT/status.json: what the latest run in a folder is doing, or how it ended."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal, Self

from pydantic import BaseModel

from ..tasks import storage
from ..tasks.errors import InputError, RunError
from .executors import State, Work
from .heartbeat import repeated

STATUS = "status.json"
_SECONDS = 2


class Journal(BaseModel):
    """A thread saves it while the run changes it, so its collections are replaced and never edited."""

    state: Literal["running", "finished", "failed", "interrupted"] = "running"
    host: str = ""
    pid: int = 0
    updated: float = 0
    stage: str = ""
    running: tuple[str, ...] = ()
    """The labels of tasks of `stage`."""
    failed: tuple[str, ...] = ()
    error: str = ""
    nodes: dict[str, int] = {}
    """How many tasks each node of a cluster has finished."""

    @classmethod
    def read(cls, out: str) -> Self | None:
        try:
            return cls.model_validate_json(storage.read_if_there(storage.join(out, STATUS)) or b"")
        except ValueError:
            return None

    def tell(self, work: Work, state: State, node: str) -> None:
        label = work.task.label
        others = tuple(each for each in self.running if each != label)
        self.running = (*others, label) if state == "running" else others
        if state == "failed":
            self.failed = (*self.failed, label)
        if state == "done" and node:
            self.nodes = self.nodes | {node: self.nodes.get(node, 0) + 1}


def close(out: str) -> None:
    """Say that a run which stopped after its last task has since been analysed."""
    if (journal := Journal.read(out)) and journal.state != "finished":
        with kept(out):
            pass


@contextmanager
def kept(out: str) -> Iterator[Journal]:
    """A journal that is saved every few seconds, and with how the block ended."""
    journal = Journal(host=socket.gethostname(), pid=os.getpid())

    def save() -> None:
        journal.updated = time.time()
        storage.write(storage.join(out, STATUS), journal.model_dump_json(indent=1).encode())

    save()
    try:
        with repeated(save, _SECONDS):
            yield journal
        journal.state = "finished"
    except Exception as error:
        journal.state = "failed"
        journal.error = str(error) if isinstance(error, InputError | RunError) else repr(error)
        raise
    except BaseException:
        journal.state = "interrupted"
        raise
    finally:
        journal.running = ()
        with suppress(RunError):  # A full disk must not hide the run's own error.
            save()
