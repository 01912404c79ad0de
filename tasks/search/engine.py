"""The one search path: stream the gallery once past every set of probes, on a pool of threads."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from ..arrays import Floats, Ints, Vectors
from ..matches import Matches, Rosters
from .exact import prepared
from .quantise import Coded, centre_of, quantise
from .screen import Screen

type Chunk = tuple[Ints, Vectors]
"""Some cohort rows, and a finite vector for each."""
type _Piece = tuple[Ints, Floats, Ints]
"""A chunk, and the places in it to search, in order."""

_GROUP = 1100
"""The most probes that one thread screens at a time."""
_CHUNK_VALUES = 2**21
"""The most gallery values that are quantised at a time."""


def search(
    probes: Sequence[Chunk], gallery: Iterable[Chunk], rosters: Rosters, cosine: bool, threads: int
) -> list[Matches]:
    """For each set of probes, in row order: exactly the matches that some roster returns.

    Scores are cosines, or minus squared distances. The gallery's chunks may come in any order. The search
    is fastest when the rosters list the smallest gallery first.
    """
    with ThreadPoolExecutor(threads) as pool:
        chunks = _enrolled(gallery, rosters, cosine)
        first = next(chunks, None)
        if first is None:
            return [Matches(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)) for _ in probes]
        centre = centre_of(first[1], cosine)

        def coded(piece: _Piece | None) -> Coded | None:
            return None if piece is None else quantise(*piece, centre, cosine, probes=False)

        def screen(rows: Ints, vectors: Vectors) -> Screen:
            piece = rows, prepared(vectors, cosine), np.arange(len(rows))
            return Screen(quantise(*piece, centre, cosine, probes=True), rosters, cosine)

        upcoming = pool.submit(coded, first)
        building = [[pool.submit(screen, *group) for group in _groups(*each, threads)] for each in probes]
        screens = [[future.result() for future in futures] for futures in building]
        # A screen takes its chunks one after another, but no screen waits for another screen.
        scanning: dict[Screen, Future[None]] = {}
        while (chunk := upcoming.result()) is not None:
            upcoming = pool.submit(lambda: coded(next(chunks, None)))
            for each in (each for group in screens for each in group):
                if each in scanning:
                    scanning[each].result()
                scanning[each] = pool.submit(each.scan, chunk)
        for future in scanning.values():
            future.result()
        return [_joined(list(pool.map(Screen.matches, group))) for group in screens]


def _enrolled(gallery: Iterable[Chunk], rosters: Rosters, cosine: bool) -> Iterator[_Piece]:
    """The images that some roster holds, in pieces of a bounded size.

    Those that most rosters hold go first, since they raise all those rosters' floors at once.
    """
    for rows, vectors in gallery:
        step = max(_CHUNK_VALUES // vectors.shape[1], 64)
        for start in range(0, len(rows), step):
            some = rows[start : start + step]
            holders = np.bitwise_count(rosters.member[some]).sum(axis=1, dtype=int)
            if holders.any():
                places = np.argsort(-holders)[: np.count_nonzero(holders)]
                yield some, prepared(vectors[start : start + step], cosine), places


def _groups(rows: Ints, vectors: Vectors, threads: int) -> list[Chunk]:
    """Groups of probes that share out evenly over the threads, in multiples of the product's width."""
    count = -(-len(rows) // (_GROUP * threads)) * threads
    size = -(-len(rows) // (16 * count)) * 16
    return [
        (rows[start : start + size], vectors[start : start + size]) for start in range(0, len(rows), size)
    ]


def _joined(parts: list[Matches]) -> Matches:
    return Matches(
        *(np.concatenate(each) for each in zip(*(vars(part).values() for part in parts), strict=True))
    )
