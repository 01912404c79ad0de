"""The functions that run in Ray's workers."""

import pickle
from collections.abc import Sequence

import ray

from ...tasks import shards, storage
from ...tasks.errors import InputError, RunError
from ..executors import Work
from .shipping import with_landed_sources


def run(pickled: bytes, threads: int, retry: bool, on_cluster: bool) -> str:
    """Write a task's shards, and return the node's address."""
    node: str = ray.util.get_node_ip_address()  # type: ignore[no-untyped-call]
    try:
        task, wanted = _unpickled(pickled)
        if retry:
            wanted = tuple(shard for shard in wanted if not shards.is_whole(shard))
        if wanted:
            (with_landed_sources(task) if on_cluster else task).run(wanted, threads)
    except (InputError, RunError) as error:
        raise type(error)(f"on node {node}: {error}" if on_cluster else str(error)) from None
    return node


def _unpickled(pickled: bytes) -> Work:
    try:
        work: Work = pickle.loads(pickled)
    except ImportError as error:
        raise InputError(f"{error}; install it on every node, or name it in executor.sources") from None
    return work


def unreachable(marks: Sequence[str], inputs: Sequence[str], node: str) -> str | None:
    """What this node cannot use, if anything. It answers each of the driver's marks with a file beside it."""
    try:
        for mark in marks:
            if storage.read_if_there(mark) is None:
                return f"does not share {storage.parent(mark)} with the driver"
            storage.write(f"{mark}.{node}", b"")
        for location in inputs:
            if not storage.exists(location):
                return f"does not see {location}"
    except (InputError, RunError) as error:
        return f"cannot use the storage ({error.__cause__ or error})"
    return None
