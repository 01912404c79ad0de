"""Streams of work, on threads and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from . import storage

Item = TypeVar("Item")
Result = TypeVar("Result")


def readers(folder: str) -> int:
    """Threads for reading small files. They hide an object store's latency, but on a disk only contend."""
    return 1 if storage.is_local(folder) else 32


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def mapped(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """`map`, never more than two items for each thread ahead of its reader."""
    if threads == 1:
        yield from map(function, items)
        return
    rest = iter(items)
    with ThreadPoolExecutor(threads) as pool:
        ahead = deque(pool.submit(function, item) for item in islice(rest, 2 * threads))
        for item in rest:
            ahead.append(pool.submit(function, item))
            yield ahead.popleft().result()
        yield from (future.result() for future in ahead)
