"""The matchers of `dataset=scores`: their searches are read from files, not run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .. import layout
from ..arrays import Ints
from ..cohort import Cohort
from ..datasets.scores import Scores, score_layout
from ..errors import InputError, listing
from ..score_files import Spelling, contents, read_scores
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
    spelling: Spelling

    def key(self, quality: str) -> object:
        return "scores", VERSION, self.digests.get(quality), self.distances, self.spelling

    def match(
        self, cohort: Cohort, qualities: Sequence[str], rows: Ints, rosters: "Rosters", threads: int
    ) -> list["Matches"]:
        return [self._read(cohort, quality, rows).returned(rosters) for quality in qualities]

    def _read(self, cohort: Cohort, quality: str, rows: Ints) -> "Matches":
        from ..matches import Matches

        scores = read_scores(self.locations[quality], self.spelling)
        probe = scores.probe.places_in(cohort.column("image", cohort.probes))
        image = scores.identity.places_in(cohort.column("identity", rows))
        used = (probe >= 0) & (image >= 0)
        score = 0.0 - scores.score[used] if self.distances else scores.score[used]
        return Matches.sorted(cohort.probes[probe[used]], rows[image[used]], score)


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
        return [
            ScoreMatcher(
                name=name,
                locations=held,
                digests={quality: contents(each, dataset.spelling).digest for quality, each in held.items()},
                distances=name in distances,
                spelling=dataset.spelling,
            )
            for name, held in found.items()
        ], []
