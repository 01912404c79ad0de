"""Searches: what every matcher returned for every probe and trial of one scenario."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Bools, Floats, Ints, compiled
from .matches import Matches, Ranking, Rosters, rank


@dataclass(frozen=True)
class Searches:
    """Searches of one kind, MP or MA. Arrays are (trial, matcher, search) unless they say otherwise."""

    probe: Ints
    """(search): the cohort row."""
    person: Ints
    """(search): the probe's identity."""
    image: Ints
    """The rank-1 image's cohort row, or -1 if nothing was returned."""
    identity: Ints
    score: Floats
    """The rank-1 score, or minus infinity."""
    second: Floats
    """The rank-2 identity's score, or minus infinity."""
    mate_rank: Ints
    """From 1; 0 where the mate is absent or beyond `ranks`."""

    @cached_property
    def tied(self) -> Bools:
        """Rank 1 is a tie between identities, or is empty."""
        return np.equal(self.score, self.second)

    @cached_property
    def correct(self) -> Bools:
        return np.equal(self.mate_rank, 1)

    @cached_property
    def vote(self) -> Ints:
        """The rank-1 identity, but for a tie a negative number that agrees with no other matcher's."""
        return np.where(
            self.tied, -1 - np.arange(self.score.shape[1], dtype=np.int32)[:, None], self.identity
        )

    @cached_property
    def support(self) -> Ints:
        """How many of the pool vote as this matcher does, itself included."""
        support = np.zeros(self.vote.shape, np.uint8)
        for matcher in range(self.vote.shape[1]):
            support += self.vote == self.vote[:, [matcher]]
        return support

    @cached_property
    def people(self) -> int:
        return len(np.unique(self.person))

    @cached_property
    def weight(self) -> Floats:
        """(search): its part of its person, so that people weigh equally."""
        return 1 / np.bincount(self.person)[self.person]

    def only(self, chosen: Bools) -> Searches:
        return Searches(*(getattr(self, name)[..., chosen] for name in self.__dataclass_fields__))


def resolve(matches: Sequence[Matches], probes: Ints, rosters: Rosters, with_mate: bool) -> Searches:
    """The searches of `probes` in the rosters of one gallery, with or without each probe's own identity."""
    shape = rosters.trials, len(matches), len(probes)
    image, mate_rank = np.empty(shape, np.int32), np.empty(shape, np.int32)
    score, second = np.empty(shape), np.empty(shape)
    own = rosters.person[probes]
    for matcher, found in enumerate(matches):
        ranking = Ranking.empty(rosters, len(found.image))
        out = image[:, matcher], score[:, matcher], second[:, matcher], mate_rank[:, matcher]
        starts, ends = found.spans(probes)
        _resolve(found.image, found.score, starts, ends, own, with_mate, rosters, ranking, *out)
    return Searches(
        probes, own, image, np.where(image < 0, -1, rosters.person[image]), score, second, mate_rank
    )


@compiled(_nrt=False)
def _resolve(
    images: Ints,
    scores: Floats,
    starts: Ints,
    ends: Ints,
    own: Ints,
    with_mate: bool,
    rosters: Rosters,
    ranking: Ranking,
    image: Ints,
    score: Floats,
    second: Floats,
    mate_rank: Ints,
) -> None:
    for search in range(len(own)):
        start, size = starts[search], ends[search] - starts[search]
        rank(images[start : start + size], own[search], rosters, ranking)
        for trial in range(rosters.trials):
            found = ranking.found[trial]
            # Places among the probe's matches, where `size` stands for none.
            best = ranking.others[trial, 0] if found > 0 else size
            next_ = ranking.others[trial, 1] if found > 1 else size
            mate, place = ranking.mate[trial], 0
            if with_mate and mate >= 0:
                best, next_ = min(best, mate), min(max(best, mate), next_)
                place = 1
                for other in range(found):
                    place += ranking.others[trial, other] < mate
            image[trial, search] = images[start + best] if best < size else -1
            score[trial, search] = scores[start + best] if best < size else -np.inf
            second[trial, search] = scores[start + next_] if next_ < size else -np.inf
            mate_rank[trial, search] = place if place <= rosters.ranks else 0
