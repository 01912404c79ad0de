"""One run at a time in a run folder.

On disk the lock is the operating system's, and ends with its process. An object store has no locks, so
there a run holds a lease: a claim that it rewrites every few seconds, and that lapses if it stops.
"""

import errno
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from ..tasks import storage
from ..tasks.errors import InputError, RunError
from .heartbeat import repeated

NAME = ".matesweep-lock"
LEASE_SECONDS = 30.0
_FULL = errno.ENOSPC, errno.EDQUOT


@contextmanager
def locked(out: str, note: Callable[[str], None]) -> Iterator[Callable[[], None]]:
    """Holds the folder. Yields a function that raises if another run has taken it since."""
    with _file_lock(out) if storage.is_local(out) else _lease(out, note) as confirm:
        yield confirm


def is_locked(out: str) -> bool | None:
    """None where only time can tell."""
    path = storage.join(out, NAME)
    if not storage.is_local(out):
        return None if storage.files(path) else False
    if not storage.is_file(path):
        return False
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:
        return None


def _busy(out: str) -> InputError:
    return InputError(
        f"another run is writing to {out}; wait for it (see `matesweep status`) or set another out"
    )


@contextmanager
def _file_lock(out: str) -> Iterator[Callable[[], None]]:
    lock = FileLock(storage.join(out, NAME))
    try:
        lock.acquire(timeout=1)  # `is_locked` takes it for an instant.
    except Timeout:
        raise _busy(out) from None
    except OSError as error:
        kind = RunError if error.errno in _FULL else InputError
        raise kind(f"cannot write to {out}: {error.strerror or error}") from None
    try:
        yield lambda: None
    finally:
        lock.release()


@contextmanager
def _lease(out: str, note: Callable[[str], None]) -> Iterator[Callable[[], None]]:
    """A run writes its claim and then looks for others, so two that start together cannot both miss."""
    mine = storage.join(out, NAME, secrets.token_hex(8))
    lost = storage.join(out, NAME, "lapsed", mine.rpartition("/")[2])

    def renew() -> None:
        storage.write(mine, secrets.token_bytes(8))

    def confirm() -> None:
        if storage.is_file(lost):
            raise RunError(f"this run stalled for so long that another one took over {out}")

    try:
        renew()
    except RunError as error:
        raise InputError(f"cannot write to {out}: {error.__cause__}") from None
    try:
        _outlast_rivals(out, mine, renew, note)
        with repeated(renew, LEASE_SECONDS / 10):
            yield confirm
    finally:
        with suppress(InputError, RunError):
            storage.delete(mine)
            storage.delete(lost)


def _outlast_rivals(out: str, mine: str, renew: Callable[[], None], note: Callable[[str], None]) -> None:
    """Refuses if another claim changes, and ends those that do not. No two clocks are compared."""
    folder = storage.parent(mine)
    claims = {storage.join(folder, name): name for name in storage.files(folder) if "/" not in name}
    rivals = {claim: storage.read_if_there(claim) for claim in claims if claim != mine}
    if rivals:
        note(f"Another run has claimed {out}. Waiting up to {LEASE_SECONDS:g} s for a sign of life from it.")
    deadline = time.monotonic() + LEASE_SECONDS
    while rivals and time.monotonic() < deadline:
        time.sleep(LEASE_SECONDS / 30)
        renew()
        for claim, content in list(rivals.items()):
            if (now := storage.read_if_there(claim)) is None:
                del rivals[claim]
            elif now != content:
                raise _busy(out)
    for claim in rivals:
        storage.move(claim, storage.join(folder, "lapsed", claims[claim]))
