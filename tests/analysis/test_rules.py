"""One suite for every method in the config, and each against a brute force on the LFW embeddings."""

from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

import brute
from matesweep.analysis import files
from matesweep.analysis.case import Context
from matesweep.analysis.findings import find
from matesweep.runner.compose import compose
from support import SMALL, executed, lfw

METHODS = list(compose().analysis.method)
RATES = ["recall_mp", "recall_ma", "accuracy"]


class Study:
    """A run on LFW, and its searches done again from its published enrolment."""

    def __init__(self, data, out):
        shape = "galleries.depths=[2]", "galleries.identities=[150]", "galleries.uneven=3", "trials=2"
        self.plan = executed(
            *lfw(data), *shape, "qualities=[ORG,MS-R]", "analysis.bootstrap=25", f"out={out}"
        )
        self.experiment, self.folder = self.plan.experiment, data / "lfw/embeddings"
        self.enrolment = pa.concat_tables(files.enrolment(self.experiment)).to_pandas()
        self.probes = files.probes(self.experiment).to_pandas()
        self.tables, self.searches = cache(self._tables), cache(self._searches)

    def _tables(self, **changes):
        return find(self.experiment, self.plan.config.analysis.model_copy(update=changes)).tables

    def vectors(self, quality, images):
        for matcher in self.experiment.matchers:
            saved = np.load(self.folder / matcher / f"{quality}.npz")
            vectors = saved["embedding"][pd.Index(saved["image"]).get_indexer(images)].astype(np.float64)
            yield vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _searches(self, gallery, quality, trial):
        """The probes' places, and their MP and MA searches."""
        rows = self.enrolment[self.enrolment["trial"] == trial]
        rows = rows.query(
            {"E2": "slot <= 2", "U3": "slot <= depth_U3", "I150": "slot <= 2 and position <= 150"}[gallery]
        )
        asked = np.flatnonzero(self.probes["identity"].isin(rows["identity"]))
        probes = self.probes.iloc[asked]
        pairs = zip(self.vectors(quality, probes["image"]), self.vectors("ORG", rows["image"]), strict=True)
        scores = np.array([probe @ images.T for probe, images in pairs])
        return asked, brute.search(scores, np.array(rows["identity"], str), np.array(probes["identity"], str))

    def outcomes(self, method, gallery, quality, m, k, pooled=False, split=False):
        """Accepted MP, accepted MA and correct, each as (trial, unit, probe)."""
        cohort = self.plan.cohort
        halves = self.experiment.halves(
            next(each for each in self.experiment.galleries if each.name == gallery)
        )
        half, trials = halves[cohort.person[cohort.probes]], []
        for trial in range(self.experiment.trials):
            (asked, own), (_, calibration) = (
                self.searches(gallery, quality, trial),
                self.searches("E2", "ORG", trial),
            )
            if method == "consensus":
                trials.append(brute.consensus(*own, m, k))
            elif method == "vote":
                trials.append(brute.vote(*own, k))
            elif split:
                by_half = [
                    brute.thresholded(
                        method, own, part(own, half[asked] == other), part(calibration, half == other)
                    )
                    for other in (1, 0)
                ]
                trials.append(np.where(half[asked] == 0, *by_half))
            else:
                trials.append(brute.thresholded(method, own, own, calibration, pooled))
        return np.array(trials).swapaxes(0, 1)


def part(kinds, chosen):
    return [each.of(chosen) for each in kinds]


@pytest.fixture(scope="module")
def study(data, tmp_path_factory):
    return Study(data, tmp_path_factory.mktemp("lfw"))


@pytest.mark.parametrize("setting", [{}, {"pooled": True}, {"split": True}], ids=str)
@pytest.mark.parametrize("method", METHODS)
def test_a_method_agrees_with_a_brute_force(study, method, setting):
    recall = study.tables(**setting)["recall"].query("method == @method")
    scenarios = [("I150", "MS-R")] if setting else [("E2", "ORG"), ("U3", "MS-R"), ("I150", "MS-R")]
    for gallery, quality in scenarios:
        rows = recall[(recall["gallery"] == gallery) & (recall["quality"] == quality)]
        assert len(rows)
        for row in rows.itertuples():
            mp, ma, correct = study.outcomes(method, gallery, quality, row.m, row.k, **setting)
            assert (row.recall_mp, row.recall_ma) == pytest.approx((mp.mean(), 1 - ma.mean()), abs=1e-12)
            assert row.people == mp.shape[2]
            if mp.shape[1] > 1:
                assert row.accuracy_sd == pytest.approx(((mp + 1 - ma) / 2).mean(axis=(0, 2)).std(ddof=1))
            if method == "consensus" and row.k > 1:
                assert np.isnan([row.tpir, row.dir]).all()
            else:
                assert (row.dir, row.tpir) == pytest.approx(((mp & correct).mean(), correct[mp].mean()))


@pytest.mark.parametrize("method", ["oracle", "gap", "fused", "vote"])
def test_a_paired_gain_agrees_with_a_brute_force(study, method):
    def accuracy(method, k):
        mp, ma, _ = study.outcomes(method, "U3", "MS-R", 4, k)
        return ((mp + 1 - ma) / 2).mean(axis=1)

    difference = accuracy("consensus", 1) - accuracy(method, 3)
    people, trials = difference.mean(axis=0), difference.mean(axis=1)
    gains = study.tables()["paired_gain"].set_index(["gallery", "quality", "contrast", "metric"])
    row = gains.loc["U3", "MS-R", f"consensus-{method}", "accuracy"]
    # For a mean, HC3 is the sample's sd over the root of n - 1.
    se = people.std(ddof=1) / np.sqrt(len(people) - 1)
    assert (row.estimate, row.se) == pytest.approx((people.mean(), se))
    assert (row.ci_low, row.ci_high) == pytest.approx(
        stats.t.interval(0.95, len(people) - 1, people.mean(), se)
    )
    assert (row.better, row.worse) == ((people > 1e-12).sum(), (people < -1e-12).sum())
    assert row.mc_error == pytest.approx(stats.sem(trials))
    assert np.isnan(row.boot_low) == (method == "vote")


@pytest.mark.parametrize(
    ("method", "metric"), [("oracle", "recall_mp"), ("fixed", "recall_ma"), ("matched", "dir")]
)
def test_the_bootstrap_fits_its_thresholds_again(study, method, metric):
    def rate(mp, ma, correct):
        return {"recall_mp": mp, "recall_ma": ~ma, "dir": mp & correct}[metric].mean()

    def gain(people, trial):
        asked, own = study.searches("I150", "MS-R", trial)
        own = part(own, np.searchsorted(asked, people[np.isin(people, asked)]))
        calibration = part(study.searches("E2", "ORG", trial)[1], people)
        return rate(*brute.consensus(*own, 4, 1)) - rate(*brute.thresholded(method, own, own, calibration))

    counts = Context(study.experiment, study.plan.config.analysis).resamples
    samples = [np.repeat(np.arange(len(counts)), each) for each in counts.T]
    assert {len(each) for each in samples} == {423}
    expected = np.quantile([(gain(each, 0) + gain(each, 1)) / 2 for each in samples], [0.025, 0.975])
    gains = study.tables()["paired_gain"].set_index(["gallery", "quality", "contrast", "metric"])
    row = gains.loc["I150", "MS-R", f"consensus-{method}", metric]
    assert (row.boot_low, row.boot_high) == pytest.approx(expected)


def test_agreement_and_distinct_identities_agree_with_a_brute_force(study):
    absent = np.array([study.searches("E2", "MS-R", trial)[1][1].identity for trial in (0, 1)])
    agreement, distinct = (
        study.tables()[name].query("gallery == 'E2' and quality == 'MS-R'")
        for name in ("agreement", "distinct")
    )
    assert len(agreement) == 6
    for row in agreement.itertuples():
        one, other = map(study.experiment.matchers.index, (row.matcher, row.other))
        assert row.agreement == pytest.approx((absent[:, one] == absent[:, other]).mean())
    whole_pool = np.mean([len(set(column)) for trial in absent for column in trial.T])
    assert distinct["distinct_ma"].iloc[-1] == pytest.approx(whole_pool)


def test_the_chosen_pool_is_the_best_on_the_other_half(study):
    cohort, names = study.plan.cohort, study.experiment.matchers
    half = study.experiment.halves(study.experiment.galleries[0])[cohort.person[cohort.probes]]
    chosen = study.tables()["best_pool"].query("gallery == 'E2' and quality == 'MS-R'")
    assert len(chosen) == 6
    for row in chosen.itertuples():
        outcomes = [study.outcomes("consensus", "E2", "MS-R", row.m, k) for k in range(1, row.m + 1)]
        accuracy = np.array([((mp + 1 - ma) / 2).mean(axis=0) for mp, ma, _ in outcomes])
        subset = list(brute.combinations(names, row.m)).index(tuple(row.matchers.split(" + ")))
        mine = accuracy[row.k - 1, subset]
        best = accuracy[..., half != row.half].mean(axis=2).max()
        assert row.accuracy_chosen == pytest.approx(best) == mine[half != row.half].mean()
        assert row.accuracy == pytest.approx(mine[half == row.half].mean())


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    plan = executed(
        *SMALL, "matchers.dimensions=512", "galleries.identities=[]", f"out={tmp_path_factory.mktemp('run')}"
    )
    return plan, find(plan.experiment, plan.config.analysis).tables["recall"]


@pytest.mark.parametrize("method", METHODS)
class TestEveryMethod:
    def test_has_one_lead_row_in_each_scenario(self, simulated, method):
        plan, recall = simulated
        lead = recall.query("method == @method and lead")
        assert list(zip(lead["policy"], lead["gallery"], lead["quality"], strict=True)) == [
            each.key for each in plan.experiment.scenarios
        ]

    def test_gives_rates_inside_their_intervals(self, simulated, method):
        rows = simulated[1].query("method == @method")
        for rate in RATES:
            ladder = np.c_[
                np.zeros(len(rows)), rows[[f"{rate}_low", rate, f"{rate}_high"]], np.ones(len(rows))
            ]
            assert (np.diff(ladder) >= -1e-12).all()
        assert np.allclose(rows["accuracy"], (rows["recall_mp"] + rows["recall_ma"]) / 2)
        assert not (rows["dir"] > rows["recall_mp"] + 1e-12).any()

    def test_accepts_clear_mates_and_does_worse_on_poor_probes(self, simulated, method):
        lead = simulated[1].query("method == @method and lead and gallery == 'E2'").set_index("quality")
        assert lead.loc["ORG", "dir"] > 0.95
        assert lead.loc["ORG", "dir"] > lead.loc["HS-R", "dir"]

    def test_does_not_depend_on_the_other_methods(self, simulated, method):
        plan, recall = simulated
        alone = plan.config.analysis.model_copy(update={"methods": (method,), "contrasts": ()})
        pd.testing.assert_frame_equal(
            find(plan.experiment, alone).tables["recall"],
            recall.query("method == @method").reset_index(drop=True),
        )
