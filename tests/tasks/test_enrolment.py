from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pytest

from matesweep.tasks.cohort import CAPTURE, PERSON, PROBE, Cohort
from matesweep.tasks.enrolment import Candidates, Enrolment, draws_of
from matesweep.tasks.errors import InputError
from matesweep.tasks.galleries import GallerySettings
from matesweep.tasks.matchers import VectorMatcher

PEOPLE, IMAGES, TRIALS = 5, 6, 300
POSES = ["left", "left", "left", "up", "up", "right"]
POINTS = np.array([0.0, 1, 3, 7, 15, 31])


@dataclass(frozen=True, kw_only=True)
class Line(VectorMatcher):
    """Puts each identity's images at POINTS."""

    def key(self, quality):
        return quality

    def vectors(self, cohort, quality, rows):
        yield rows, POINTS[cohort.capture[rows], None]


def enrolment(policy, trials=TRIALS, seed=0, poses=POSES * PEOPLE):
    """Everyone has six candidates, and people 1 and 3 have a probe."""
    person = [*np.repeat(range(PEOPLE), IMAGES), 1, 3]
    columns = {
        "image": [f"{row:02}" for row in range(len(person))],
        "identity": [f"person {each}" for each in person],
        "pose": [*poses, None, None],
        PERSON: person,
        PROBE: [False] * PEOPLE * IMAGES + [True] * 2,
        CAPTURE: [*range(IMAGES)] * PEOPLE + [IMAGES] * 2,
    }
    candidates = Candidates(Cohort(pa.table(columns)), "pose")
    matcher = Line(name="line", cosine=False) if policy == "farthest" else None
    return Enrolment.of(draws_of(candidates, policy, seed, range(trials), matcher), PEOPLE * IMAGES)


def menus(policy):
    """For each trial and identity, its candidates in the order of their slots."""
    return enrolment(policy).slot.reshape(-1, IMAGES).argsort()


@pytest.mark.parametrize("policy", ["uniform", "recent", "balanced", "farthest"])
class TestEveryPolicy:
    def test_gives_each_candidate_one_slot(self, policy):
        assert (np.sort(enrolment(policy).slot.reshape(-1, IMAGES)) == np.arange(1, IMAGES + 1)).all()

    def test_keeps_its_first_trials_when_there_are_more(self, policy):
        few, many = enrolment(policy, 3), enrolment(policy, 7)
        for name, values in vars(few).items():
            assert (values == getattr(many, name)[:3]).all()

    def test_puts_probe_identities_first_and_the_same_in_each_trial(self, policy):
        position = enrolment(policy).position[:, ::IMAGES]
        assert len(np.unique(position[:, [1, 3]], axis=0)) == 1
        assert set(position[0, [1, 3]]) == {1, 2}
        assert len(np.unique(position[:, [0, 2, 4]], axis=0)) == 6


def test_uniform_gives_each_candidate_each_slot_equally_often():
    for slot in menus("uniform").T:
        assert np.bincount(slot) / len(slot) == pytest.approx([1 / 6] * 6, abs=0.04)
    assert (enrolment("uniform", seed=1).slot != enrolment("uniform").slot).any()


def test_recent_is_newest_first():
    assert (menus("recent") == [5, 4, 3, 2, 1, 0]).all()


def test_balanced_goes_round_the_poses():
    poses = np.array(POSES)[menus("balanced")]
    assert (np.sort(poses[:, :3]) == ["left", "right", "up"]).all()
    assert (np.sort(poses[:, 3:5]) == ["left", "up"]).all()
    first = np.bincount(menus("balanced")[:, 0]) / len(poses)
    assert first == pytest.approx([1 / 9] * 3 + [1 / 6] * 2 + [1 / 3], abs=0.04)


def test_balanced_names_who_lacks_a_pose():
    with pytest.raises(InputError, match="person 4 has no right"):
        enrolment("balanced", poses=[*(POSES * PEOPLE)[:-1], "up"])


def test_farthest_takes_the_point_farthest_from_all_those_chosen():
    orders = {tuple(each) for each in POINTS[menus("farthest")]}
    assert len(orders) == 6
    assert {(0, 31, 15, 7, 3, 1), (7, 31, 15, 0, 3, 1), (31, 0, 15, 7, 3, 1)} < orders


def test_an_uneven_gallery_enrols_one_to_its_depth_of_each_identity():
    (gallery,) = GallerySettings(depths=[], identities=[], uneven=4).expand(PEOPLE, IMAGES)
    depths = enrolment("uniform").holds(gallery).reshape(-1, IMAGES).sum(axis=1)
    assert np.bincount(depths) / len(depths) == pytest.approx([0] + [1 / 4] * 4, abs=0.04)


@pytest.mark.parametrize(("enrolled", "step"), [(12_926, 2500), (610, 120), (20, 4), (1_000_000, 200_000)])
def test_auto_gives_five_multiples_of_a_round_step(enrolled, step):
    galleries = GallerySettings(depths=[]).expand(enrolled, 4)
    assert [each.name for each in galleries] == [f"I{step * multiple}" for multiple in range(1, 6)]
    assert {(each.depth, each.probe_identities) for each in galleries} == {(2, step)}
