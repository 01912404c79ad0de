"""One group of probes against a stream of gallery images: screen each pair, and score the few that pass."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..arrays import Floats, Ints, compiled
from ..matches import Matches, Ranking, Rosters, rank
from .exact import LANES, total
from .product import Product
from .quantise import Coded

TILE = 192
"""Gallery images in one product: few enough for the result to stay in the CPU's cache."""
_UNDERFLOW = 2.0**-90
"""More than all that terms too small for float32 can take from a bound."""


class Shortlists(NamedTuple):
    """For each probe, the matches that a search may yet return, best first."""

    image: Ints
    score: Floats
    size: Ints
    limit: Ints
    """The size at which a shortlist is next pruned."""
    own: Ints
    """The probe's identity."""
    floor: Floats
    """(gallery, probe): no lower score can enter a roster of this gallery or of a later one."""
    bar: Floats
    """(gallery, probe): the floor, in the terms of the screen."""
    offset: Floats
    """The part of the bar that does not depend on the floor."""


class Screen:
    def __init__(self, probes: Coded, rosters: Rosters, cosine: bool) -> None:
        count, dimensions = probes.vectors.shape
        slack = (dimensions + 16) * 2.0**-49  # Well above the error of a float64 cosine.
        self._probes, self._rosters, self._cosine = probes, rosters, cosine
        self._product = Product(probes.codes)
        self._lists = Shortlists(
            image=np.empty((count, 32), np.int32),
            score=np.empty((count, 32)),
            size=np.zeros(count, np.int32),
            limit=np.full(count, 4, np.int32),
            own=rosters.person[probes.rows],
            floor=np.full((rosters.galleries, count), -np.inf),
            bar=np.full((rosters.galleries, count), -np.inf, np.float32),
            offset=probes.half_square - cosine * (1 + slack) - _UNDERFLOW,
        )
        self._ranking = Ranking.empty(rosters, 32)

    def scan(self, gallery: Coded) -> None:
        scratch = np.empty(LANES), np.zeros(-(-len(self._probes.rows) // 8), np.uint64)
        start = 0
        while start < len(gallery.rows):
            product = self._product(gallery.codes[start : start + TILE])
            while len(product):
                done, full = _scan(
                    product, start, gallery, self._probes, self._cosine,
                    self._rosters, self._lists, self._ranking, *scratch,
                )  # fmt: skip
                product, start = product[done:], start + done
                if full:
                    self._widen()

    def _widen(self) -> None:
        image, score = np.tile(self._lists.image, 2), np.tile(self._lists.score, 2)
        self._lists = self._lists._replace(image=image, score=score)
        self._ranking = Ranking.empty(self._rosters, image.shape[1])

    def matches(self) -> Matches:
        lists = self._lists
        _prune_all(self._cosine, self._rosters, lists, self._ranking)
        used = np.arange(lists.image.shape[1]) < lists.size[:, None]
        return Matches(np.repeat(self._probes.rows, lists.size), lists.image[used], lists.score[used])


@compiled(_nrt=False)
def _scan(
    product: Ints,
    start: int,
    gallery: Coded,
    probes: Coded,
    cosine: bool,
    rosters: Rosters,
    lists: Shortlists,
    ranking: Ranking,
    lanes: Floats,
    passed: Ints,
) -> tuple[int, bool]:
    """Take the gallery's images from `start` until the product ends or a shortlist fills.

    Returns how many it took, and whether one is full.
    """
    flags = passed.view(np.uint8)
    for done in range(len(product)):
        row = start + done
        image = gallery.rows[row]
        first = _first_roster(rosters, image) // rosters.trials
        if not _flag(product[done], gallery, row, rosters.person[image], probes, lists, first, flags):
            continue
        full = False
        for word in range(len(passed)):
            waiting = passed[word]
            while waiting:
                probe = word * 8 + int(np.int64(trailing_zeros(waiting))) // 8
                waiting &= waiting - np.uint64(1)
                score = total(probes.vectors[probe], gallery.vectors[gallery.place[row]], cosine, lanes)
                score = score / (probes.norm[probe] * gallery.norm[row]) if cosine else 0.0 - score
                if score >= lists.floor[first, probe] or lists.own[probe] == rosters.person[image]:
                    _insert(lists, probe, image, score)
                    if lists.size[probe] >= lists.limit[probe]:
                        _prune(probe, cosine, rosters, lists, ranking)
                    full |= lists.size[probe] == lists.image.shape[1]
        if full:
            return done + 1, True
    return len(product), False


@compiled(_nrt=False, forceinline=True)
def _first_roster(rosters: Rosters, image: int) -> int:
    word = 0
    while not rosters.member[image, word]:
        word += 1
    return word * 64 + int(np.int64(trailing_zeros(rosters.member[image, word])))


@compiled(_nrt=False, forceinline=True, fastmath={"contract"})
def _flag(
    product: Ints,
    gallery: Coded,
    row: int,
    identity: int,
    probes: Coded,
    lists: Shortlists,
    first: int,
    flags: Ints,
) -> bool:
    """Flag the image's mates, and the probes for which the bound of `quantise` reaches the bar, if any."""
    scale, error, reach = gallery.scale[row], gallery.error[row], gallery.length[row] + gallery.error[row]
    half_square = np.float32(gallery.half_square[row])
    scales, lengths, errors, own, bar = probes.scale, probes.length, probes.error, lists.own, lists.bar[first]
    flagged = False
    for probe in range(len(product)):
        bound = np.float32(product[probe]) * scale * scales[probe] - half_square + lengths[probe] * error
        # Asked this way round, a NaN from an overflow passes too.
        beaten = (bound + errors[probe] * reach < bar[probe]) & (own[probe] != identity)
        flags[probe] = not beaten
        flagged |= not beaten
    return flagged


@compiled(_nrt=False, forceinline=True)
def _insert(lists: Shortlists, probe: int, image: int, score: float) -> None:
    images, scores, place = lists.image[probe], lists.score[probe], lists.size[probe]
    while place and (scores[place - 1] < score or (scores[place - 1] == score and images[place - 1] > image)):
        images[place], scores[place] = images[place - 1], scores[place - 1]
        place -= 1
    images[place], scores[place] = image, score
    lists.size[probe] += 1


@compiled(_nrt=False)
def _prune(probe: int, cosine: bool, rosters: Rosters, lists: Shortlists, ranking: Ranking) -> None:
    """Drop the matches that no roster returns, and raise the floors."""
    images, scores, size = lists.image[probe], lists.score[probe], lists.size[probe]
    rank(images[:size], lists.own[probe], rosters, ranking)
    lowest = 0
    for gallery in range(rosters.galleries - 1, -1, -1):
        for roster in range(gallery * rosters.trials, (gallery + 1) * rosters.trials):
            filled = ranking.found[roster] == rosters.ranks
            lowest = max(lowest, ranking.others[roster, rosters.ranks - 1] if filled else size)
        floor = scores[lowest] if lowest < size else -np.inf
        lists.floor[gallery, probe] = floor
        lists.bar[gallery, probe] = (floor if cosine else floor / 2) + lists.offset[probe]
    kept = 0
    for place in range(size):
        images[kept], scores[kept] = images[place], scores[place]
        kept += ranking.returned[place]
    lists.size[probe], lists.limit[probe] = kept, kept + kept // 3 + 2


@compiled()
def _prune_all(cosine: bool, rosters: Rosters, lists: Shortlists, ranking: Ranking) -> None:
    for probe in range(len(lists.size)):
        _prune(probe, cosine, rosters, lists, ranking)
