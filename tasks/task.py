"""What every stage's tasks have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import pyarrow as pa

from . import shards


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """A picklable description of some shards, and a pure function that computes them."""

    stage: ClassVar[str]
    intermediate: ClassVar[bool] = False
    """Whether its shards are needed only while another task still has to read them."""

    label: str
    """What it works on, for progress and errors."""
    writes: tuple[str, ...]
    reads: tuple[str, ...] = ()
    """The intermediate shards that it needs."""
    memory: int = 2**29
    """The bytes that it expects to need."""
    gpus: int = 0

    @abstractmethod
    def compute(self, wanted: Sequence[str], threads: int) -> Iterator[tuple[str, pa.Table]]:
        """The location and content of each wanted shard. The content never depends on `threads`."""

    def run(self, wanted: Sequence[str], threads: int) -> None:
        for location, table in self.compute(wanted, threads):
            shards.write(location, table)
