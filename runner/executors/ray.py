"""`executor=ray`: the same tasks as Ray tasks, on a private Ray or on a cluster."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from ...tasks.settings import Count, Location, OneOrMore, Whole
from . import Executor, Needs, Note, RunStage, Work


class Ray(Executor):
    address: str | None = None
    """`auto` or HOST:PORT, on a node of a running cluster. Without it, the run starts a Ray of its own."""
    cores: Count | None = None
    """Of the run's own Ray. By default, every core that the process may use."""
    cpus: Count | None = None
    """For each task, which runs as many threads. By default 1, or more where cores would stand idle."""
    memory: Annotated[float, Field(gt=0)] | None = None
    """GiB for each task, in place of its own estimate."""
    retries: Whole = 3
    """How often a task runs again after its worker died, ran out of memory or was lost with its node."""
    sources: Annotated[tuple[Location, ...], OneOrMore] = ()
    """Modules and packages to ship to a cluster, besides those that hold what the config names."""
    python: str = "python"
    """The interpreter that `submit` starts on the head node."""

    @field_validator("address")
    @classmethod
    def _is_a_head(cls, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"auto|[^/\s]+:\d{1,5}", address):
            raise ValueError("should be auto or HOST:PORT; a URL is for `matesweep submit --address`")
        return address

    @model_validator(mode="after")
    def _cores_are_its_own(self) -> Self:
        if self.address and self.cores:
            raise ValueError("cores is for a Ray that the run starts; a cluster's nodes have their own")
        return self

    @property
    def on_cluster(self) -> bool:
        return self.address is not None

    @contextmanager
    def started(self, work: Sequence[Work], needs: Needs, note: Note) -> Iterator[RunStage]:
        from ..cluster import session
        from ..cluster.dispatch import Dispatcher

        with session.joined(self.address, needs) if self.address else session.private(self.cores, needs):
            yield Dispatcher(self, work, needs, note).run_stage
