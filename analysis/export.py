"""A run's searches as score files in bob.bio.base's CSV form, which `dataset=scores` reads back."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..tasks import cells, score_files
from ..tasks.arrays import Ints, compiled
from ..tasks.experiment import Experiment
from ..tasks.galleries import Gallery
from ..tasks.matches import Matches, Ranking, Rosters, rank


def score_files_of(experiment: Experiment) -> Iterator[tuple[str, bytes]]:
    """The files of `scores/<policy>/<gallery>/trial-<t>/` for each gallery and trial, one at a time.

    Each holds `enrolled.txt` and `<matcher>/<quality>.csv`, with the best image of each probe's mate and of
    its best other identities.
    """
    cohort = experiment.cohort()
    for gallery in experiment.galleries:
        for trial, held in enumerate(experiment.enrolment(gallery.policy).holds(gallery)):
            enrolled = cohort.column("identity", cohort.candidates[held]).unique().sort().to_pylist()
            yield (
                f"{_folder(gallery, trial)}/enrolled.txt",
                "".join(f"{each}\n" for each in enrolled).encode(),
            )
    names = [cells.escaped(cohort.table[name]).combine_chunks() for name in ("image", "identity")]
    for quality in experiment.qualities:
        for gallery in experiment.galleries:
            searched = np.union1d(*experiment.probes(gallery))
            rosters = experiment.rosters(gallery)
            for matcher, matches in zip(experiment.matchers, experiment.matches(quality), strict=True):
                for trial, places in enumerate(_lists(matches, searched, rosters)):
                    name = f"{_folder(gallery, trial)}/{_safe(matcher)}/{_safe(quality)}.csv"
                    yield name, _csv(matches, places, *names)


def _folder(gallery: Gallery, trial: int) -> str:
    return f"scores/{gallery.policy}/{gallery.name}/trial-{trial}"


def _safe(name: str) -> str:
    """A name that is one part of a path."""
    return re.sub(r"[/\\]|^\.", "_", name)


def _lists(matches: Matches, probes: Ints, rosters: Rosters) -> list[Ints]:
    """For each trial, the places among the matches of what the probes' searches return."""
    ranking = Ranking.empty(rosters, len(matches.image))
    places = np.full((len(probes), rosters.trials, rosters.ranks + 1), -1)
    starts, ends = matches.spans(probes)
    _deal(matches.image, starts, ends, rosters.person[probes], rosters, ranking, places)
    return [np.sort(each[each >= 0]) for each in places.swapaxes(0, 1)]


@compiled()
def _deal(
    images: Ints, starts: Ints, ends: Ints, own: Ints, rosters: Rosters, ranking: Ranking, places: Ints
) -> None:
    for probe in range(len(own)):
        rank(images[starts[probe] : ends[probe]], own[probe], rosters, ranking)
        for trial in range(rosters.trials):
            for other in range(ranking.found[trial]):
                places[probe, trial, other] = starts[probe] + ranking.others[trial, other]
            if ranking.mate[trial] >= 0:
                places[probe, trial, -1] = starts[probe] + ranking.mate[trial]


def _csv(matches: Matches, places: Ints, image: pa.Array, identity: pa.Array) -> bytes:
    probe, template = matches.probe[places], matches.image[places]
    columns = {
        score_files.PROBE: image.take(probe),
        score_files.PROBE_IDENTITY: identity.take(probe),
        "probe_key": image.take(probe),  # bob's CMC groups by this.
        score_files.TEMPLATE: image.take(template),
        score_files.IDENTITY: identity.take(template),
        score_files.SCORE: matches.score[places],
    }
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.table(columns), sink)
    return bytes(sink.getvalue())
