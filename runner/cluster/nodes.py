"""A cluster's nodes: what tasks they can hold, and whether they share the run's storage."""

import secrets
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ...tasks import storage
from ...tasks.errors import InputError, RunError, listing
from . import worker

GIB = 2**30


class Resources(NamedTuple):
    cpus: int
    memory: int
    gpus: int

    def holds(self, demand: Resources) -> int:
        """How many such tasks fit at once."""
        return min(have // need for have, need in zip(self, demand, strict=True) if need)

    def __str__(self) -> str:
        return f"{self.cpus} CPU, {self.memory / GIB:.1f} GiB and {self.gpus} GPU"


class Node(NamedTuple):
    id: str
    address: str
    resources: Resources


def working() -> list[Node]:
    """The live nodes that take tasks. A head with no CPUs does not."""
    nodes = (
        Node(
            each["NodeID"],
            each["NodeManagerAddress"],
            Resources(*(int(each["Resources"].get(name, 0)) for name in ("CPU", "memory", "GPU"))),
        )
        for each in ray.nodes()  # type: ignore[no-untyped-call]
        if each["Alive"]
    )
    return [node for node in nodes if node.resources.cpus]


def refuse_unshared(nodes: Sequence[Node], folders: Sequence[str], inputs: Sequence[str]) -> None:
    """In each folder, every node must see a file of the driver's and the driver one of the node's."""
    marks = [storage.join(folder, f".matesweep-check-{secrets.token_hex(8)}") for folder in folders]
    with ExitStack() as cleanup:
        for mark in marks:
            for name in mark, *(f"{mark}.{node.id}" for node in nodes):
                cleanup.callback(storage.delete, name)
            storage.write(mark, b"")
        check = ray.remote(num_cpus=0, max_retries=0)(worker.unreachable)
        answers = [
            check.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node.id, soft=False)).remote(
                marks, inputs, node.id
            )
            for node in nodes
        ]
        faults = [_fault(node, answer, marks) for node, answer in zip(nodes, answers, strict=True)]
    if named := [f"node {node.address} {fault}" for node, fault in zip(nodes, faults, strict=True) if fault]:
        raise InputError(
            f"{listing(named)}. On a cluster, out, cache and the inputs must be in a shared folder that has "
            "the same path on every node, or in an object store that every node has the keys to"
        )


def _fault(node: Node, answer: ray.ObjectRef[str | None], marks: Sequence[str]) -> str | None:
    try:
        fault: str | None = ray.get(answer)
    except RayError as error:
        if node not in working():
            return None
        raise RunError(f"node {node.address} cannot run matesweep: {error}") from None
    unanswered = (mark for mark in marks if storage.read_if_there(f"{mark}.{node.id}") is None)
    return fault or next((f"writes its own copy of {storage.parent(mark)}" for mark in unanswered), None)
