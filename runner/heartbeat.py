"""Signs of life, for whoever watches a run from another process."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ..tasks.errors import InputError, RunError


@contextmanager
def repeated(action: Callable[[], None], seconds: float) -> Iterator[None]:
    """Calls `action` on a thread until the block ends. A call that storage fails is left to the next."""
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(seconds):
            with suppress(InputError, RunError):
                action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
