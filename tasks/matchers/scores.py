"""The matchers of `dataset=scores`: their searches are read from files, not run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .. import layout
from ..arrays import Floats, Ints
from ..cohort import Cohort
from ..datasets.scores import Scores, score_layout
from ..errors import InputError, listing
from ..score_files import Spelling, read_scores
from ..settings import Location
from ..task import Task
from . import Matcher, Pool, Workload

if TYPE_CHECKING:
    from ..matches import Matches, Rosters

VERSION = 1


@dataclass(frozen=True, kw_only=True)
class ScoreMatcher(Matcher):
    locations: dict[str, str]
    digests: dict[str, str]
    """Like `locations`, by quality."""
    distances: bool
    truncated: bool
    """Whether a probe lists only its best candidates."""
    spelling: Spelling

    def key(self, quality: str) -> object:
        return "scores", VERSION, self.digests.get(quality), self.distances, self.spelling

    def files(self) -> Iterable[str]:
        return self.locations.values()

    def match(
        self, cohort: Cohort, qualities: Sequence[str], rows: Ints, rosters: Rosters, threads: int
    ) -> list[Matches]:
        from ..matches import Matches

        everywhere = np.bitwise_count(rosters.member).sum(axis=1) == rosters.galleries * rosters.trials
        if self.truncated and not everywhere[rows].all():
            raise InputError("galleries.identities: lists that are cut short fit only the whole gallery")

        def returned(probe: Ints, image: Ints, score: Floats) -> Matches:
            floor = _floors(probe, image, np.where(everywhere[image], score, -np.inf), rosters.ranks)
            good = (score >= floor) | (cohort.person[probe] == cohort.person[image])
            return Matches.sorted(probe[good], image[good], score[good]).returned(rosters)

        files = (self._blocks(cohort, quality, rows) for quality in qualities)
        kept = ([returned(*block).table() for block in blocks] for blocks in files)
        return [Matches.merged(tables).returned(rosters) for tables in kept]

    def _blocks(self, cohort: Cohort, quality: str, rows: Ints) -> Iterator[tuple[Ints, Ints, Floats]]:
        """The cohort rows of probes and candidates, and their scores, where higher is more alike."""
        images, identities = cohort.column("image", cohort.probes), cohort.column("identity", rows)
        for block in read_scores(self.locations[quality], self.spelling):
            probe, image = block.probe.places_in(images), block.identity.places_in(identities)
            used = (probe >= 0) & (image >= 0)
            score = 0.0 - block.score[used] if self.distances else block.score[used]
            yield cohort.probes[probe[used]], rows[image[used]], score


def _floors(probe: Ints, image: Ints, score: Floats, ranks: int) -> Floats:
    """For each comparison, a score that `ranks` identities besides the mate reach with its probe.

    Identities are dealt into groups, so the best scores of different groups are of different identities.
    """
    place = (np.cumsum(np.bincount(probe) > 0) - 1)[probe]
    probes, groups = place.max(initial=0) + 1, 4 * (ranks + 1)
    if probes * groups > len(score):
        return np.full(len(score), -np.inf)
    best = np.full(probes * groups, -np.inf)
    np.maximum.at(best, place * groups + image % groups, score)
    floors: Floats = np.sort(best.reshape(probes, groups))[:, -ranks - 1][place]
    return floors


class ScorePool(Pool):
    path: Location | None = None
    """The data set's path, which `dataset=scores` copies here."""

    def qualities(self) -> list[str] | None:
        return layout.qualities_of(score_layout(self.path)) if self.path else None

    def prepare(self, workload: Workload) -> tuple[Sequence[Matcher], Sequence[Task]]:
        dataset = workload.dataset
        if not isinstance(dataset, Scores):
            raise InputError("score files are a data set: give dataset=scores and dataset.path")
        if self.path != dataset.path:
            raise InputError(f"with dataset=scores, matchers.path must be dataset.path, {dataset.path}")
        found = score_layout(dataset.path)
        layout.require(dataset.path, found, workload.qualities)
        distances = dataset.distances
        if isinstance(distances, bool):
            distances = tuple(found) if distances else ()
        if unknown := sorted(set(distances) - set(found)):
            raise InputError(f"dataset.distances: {listing(unknown)} is not one of {', '.join(found)}")
        files, enrolled = dataset.files(), len(workload.cohort.candidates)
        return [
            ScoreMatcher(
                name=name,
                locations=held,
                digests={quality: files[each].digest for quality, each in held.items()},
                distances=name in distances,
                truncated=any(files[each].listed.min() < enrolled for each in held.values()),
                spelling=dataset.spelling,
            )
            for name, held in found.items()
        ], []
