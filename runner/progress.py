"""Progress and notes, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

_LOG_SECONDS = 10


class Progress:
    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False)

    def note(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)

    @contextmanager
    def stage(self, name: str, total: int) -> Iterator[Callable[[], None]]:
        """A bar with the time left, and the function that advances it. A log gets a line now and then."""
        bar = progress.Progress(
            progress.TextColumn("{task.description:<10}"),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=self._console,
            speed_estimate_period=3600,
            auto_refresh=self._console.is_terminal,
        )
        task = bar.add_task(name, total=total)
        logged = time.monotonic()

        def advance() -> None:
            nonlocal logged
            bar.advance(task)
            if not self._console.is_terminal and time.monotonic() > logged + _LOG_SECONDS:
                logged = time.monotonic()
                self._console.print(bar)

        with bar:
            yield advance
