"""Streams of work, on threads and in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from . import storage


def readers(folder: str) -> int:
    """Threads for reading small files. They hide an object store's latency, but on a disk only contend."""
    return 1 if storage.is_local(folder) else 32


def mapped[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """`map`, never more than two items for each thread ahead of its reader."""
    if threads == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(function, items, buffersize=2 * threads)
