"""Matches: the scored (probe, gallery image) pairs that some search returns.

A search is one probe in one *roster*: a gallery as it is in one trial. Rosters overlap heavily, so a pair is
stored once however many of them return it, and `rank` finds each roster's list again when it is needed. The
matches of several gallery blocks merge by concatenation.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numba.cpython.unsafe.numbers import trailing_zeros

from .arrays import Bits, Bools, Floats, Ints, compiled


class Rosters(NamedTuple):
    """Which rosters hold each image. Roster `g * trials + t` is gallery `g` in trial `t`."""

    member: Bits
    """For each cohort row, a bit for each roster."""
    person: Ints
    """Each cohort row's identity."""
    galleries: int
    trials: int
    ranks: int
    """How many identities a search returns besides the mate."""

    @classmethod
    def of(cls, holds: Iterable[Bools], rows: Ints, person: Ints, ranks: int) -> Self:
        """`holds` has a (trial, row) array for each gallery. No roster holds a row outside `rows`."""
        words: list[Bits] = []
        rosters = galleries = 0
        for gallery in holds:
            galleries += 1
            for roster in gallery:
                if rosters % 64 == 0:
                    words.append(np.zeros(len(rows), np.uint64))
                words[-1] |= roster * np.uint64(1 << rosters % 64)
                rosters += 1
        member = np.zeros((len(person), len(words)), np.uint64)
        member[rows] = np.column_stack(words)
        return cls(member, person, galleries, rosters // galleries, ranks)


class Ranking(NamedTuple):
    """What each roster returns for one probe, as places in the probe's matches."""

    others: Ints
    """(roster, rank): the best image of each of the best other identities."""
    found: Ints
    """How many of `others` each roster filled."""
    mate: Ints
    """The mate's best image, or -1."""
    returned: Bools
    """For each match, whether any roster returns it."""
    open_: Bits
    """Scratch: the rosters that still want (0) another identity, and (1) the mate."""

    @classmethod
    def empty(cls, rosters: Rosters, longest: int) -> Self:
        count = rosters.galleries * rosters.trials
        return cls(
            np.empty((count, rosters.ranks), np.int32),
            np.empty(count, np.int32),
            np.empty(count, np.int32),
            np.empty(longest, bool),
            np.empty((2, rosters.member.shape[1]), np.uint64),
        )


@compiled(_nrt=False)
def rank(images: Ints, own: int, rosters: Rosters, out: Ranking) -> None:
    """Deal one probe's matches, best first, to the rosters that hold them. `own` is the probe's identity."""
    member, person, ranks = rosters.member, rosters.person, rosters.ranks
    others, found, mate, returned, open_ = out
    one = np.uint64(1)
    found[:] = 0
    mate[:] = -1
    open_[:] = ~np.uint64(0)
    for place in range(len(images)):
        image = images[place]
        identity = person[image]
        is_mate = int(identity == own)
        returned[place] = False
        for word in range(member.shape[1]):
            waiting = member[image, word] & open_[is_mate, word]
            while waiting:
                bit = trailing_zeros(waiting)
                waiting &= waiting - one
                roster = word * 64 + np.int64(bit)
                if is_mate:
                    mate[roster] = place
                else:
                    listed = False
                    for earlier in range(found[roster]):
                        listed |= person[images[others[roster, earlier]]] == identity
                    if listed:
                        continue
                    others[roster, found[roster]] = place
                    found[roster] += 1
                returned[place] = True
                if is_mate or found[roster] == ranks:
                    open_[is_mate, word] &= ~(one << bit)


@dataclass(frozen=True)
class Matches:
    """Pairs of cohort rows and their scores: by probe, then best first, then by image id."""

    probe: Ints
    image: Ints
    score: Floats

    @classmethod
    def sorted(cls, probe: Ints, image: Ints, score: Floats) -> Self:
        order = np.lexsort((image, -score, probe))
        return cls(probe[order].astype(np.int32), image[order].astype(np.int32), score[order])

    @classmethod
    def merged(cls, tables: Sequence[pa.Table]) -> Self:
        table = pa.concat_tables(tables)
        columns = (np.array(table[name]) for name in ("probe", "image", "score"))
        return cls(*columns) if len(tables) == 1 else cls.sorted(*columns)

    def table(self) -> pa.Table:
        return pa.table({"probe": self.probe, "image": self.image, "score": self.score})

    def spans(self, probes: Ints) -> tuple[Ints, Ints]:
        """Where each probe's matches start and end."""
        return np.searchsorted(self.probe, probes), np.searchsorted(self.probe, probes, side="right")

    def returned(self, rosters: Rosters) -> Self:
        """Only the pairs that some search returns."""
        probes = np.unique(self.probe)
        keep = np.zeros(len(self.probe), bool)
        ranking = Ranking.empty(rosters, len(keep))
        for probe, start, end in zip(probes, *self.spans(probes), strict=True):
            rank(self.image[start:end], rosters.person[probe], rosters, ranking)
            keep[start:end] = ranking.returned[: end - start]
        return type(self)(self.probe[keep], self.image[keep], self.score[keep])
