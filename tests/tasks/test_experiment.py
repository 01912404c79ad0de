import numpy as np

from matesweep.tasks.experiment import Scenario
from support import SMALL, executed


def test_a_mix_gives_each_probe_one_of_its_qualities_everywhere(tmp_path):
    sources = ["ORG", "MS-B", "MS-R", "HS-R"]
    experiment = executed(*SMALL, f"qualities=[MIXED,{','.join(sources)}]", f"out={tmp_path}").experiment

    def scores(quality):
        """(anything, probe)"""
        kinds = [
            each
            for gallery in experiment.galleries[:4]
            for each in experiment.searches(Scenario(gallery, quality))
        ]
        return np.array([each.score for each in kinds]).reshape(-1, 30)

    taken = np.array([(scores(each) == scores("MIXED")).all(axis=0) for each in sources])
    assert (taken.sum(axis=0) == 1).all()
    assert sorted(taken.sum(axis=1)) == [7, 7, 8, 8]


def test_a_family_of_galleries_shares_the_probes_of_its_smallest(tmp_path):
    experiment = executed(
        *SMALL, "galleries.identities=[10,40]", "qualities=ORG", f"out={tmp_path}"
    ).experiment
    probes = {each.name: experiment.probes(each)[0].tolist() for each in experiment.galleries}
    assert len(probes["E1"]) == 30
    assert len(probes["I10"]) == 10
    assert probes["I10"] == probes["I40"]
    for scenario in experiment.scenarios:
        mp, ma = experiment.searches(scenario)
        assert (ma.identity != ma.person).all()
        assert (mp.score >= ma.score).all()


def test_the_halves_of_a_small_gallery_split_the_calibration_gallerys_people_too(tmp_path):
    experiment = executed(*SMALL, "galleries.identities=[10]", "qualities=ORG", f"out={tmp_path}").experiment
    person, small = experiment.cohort().person, experiment.galleries[-1]
    for gallery, half in (small, 5), (experiment.galleries[0], 15):
        assert experiment.halves(small)[person[experiment.probes(gallery)[0]]].sum() == half
