"""Which faces the report can show, and where `run` leaves them in OUT. It reads no other image."""

from typing import NamedTuple

from ...tasks import shards, storage
from ...tasks.experiment import Experiment, Scenario
from ...tasks.qualities import ORIGINAL
from ...tasks.seeds import generator
from .run import largest

MOST_MATCHERS = 10


class Thumbnail(NamedTuple):
    row: int
    """In the cohort."""
    quality: str = ORIGINAL

    def name(self, experiment: Experiment) -> str:
        """Below OUT."""
        return f"{_folder(experiment)}/{shards.fingerprint(self)[:12]}.png"


class Example(NamedTuple):
    """One search of the first trial."""

    kind: str
    scenario: Scenario
    probe: Thumbnail
    returned: dict[str, Thumbnail | None]
    """Each matcher's rank-1 image."""


def examples(experiment: Experiment) -> list[Example]:
    """An MP and an MA search of the largest gallery, at the first and the last quality.

    The seed picks the probes, so they do not flatter any method.
    """
    qualities = [name for name, sources in experiment.qualities.items() if sources == (name,)]
    found = []
    for quality in dict.fromkeys(qualities[:1] + qualities[-1:]):
        scenario = Scenario(largest(experiment.galleries), quality)
        for kind, searches in zip(("MP", "MA"), experiment.searches(scenario), strict=True):
            place = generator(experiment.seed, "example").integers(len(searches.probe))
            rows = zip(
                experiment.matchers[:MOST_MATCHERS], searches.image[0, :, place].tolist(), strict=False
            )
            returned = {matcher: Thumbnail(row) if row >= 0 else None for matcher, row in rows}
            found.append(Example(kind, scenario, Thumbnail(int(searches.probe[place]), quality), returned))
    return found


def ladder(experiment: Experiment, shown: list[Example]) -> list[Thumbnail]:
    """The first example's probe at each quality that was searched."""
    return [Thumbnail(each.probe.row, quality) for each in shown[:1] for quality in experiment.match_shards]


def wanted(experiment: Experiment) -> set[Thumbnail]:
    shown = examples(experiment)
    faces = (face for each in shown for face in (each.probe, *each.returned.values()))
    return {*filter(None, faces), *ladder(experiment, shown)}


def saved(experiment: Experiment) -> dict[str, bytes]:
    """By name."""
    folder = _folder(experiment)
    names = [f"{folder}/{file}" for file in storage.files(*experiment.locate(folder))]
    return {name: storage.read(*experiment.locate(name)) for name in names}


def _folder(experiment: Experiment) -> str:
    """Named by the experiment, so that no report shows the faces of another run of its folder."""
    return f"thumbnails/{shards.fingerprint(experiment.model_dump(exclude={'root'}))[:12]}"
