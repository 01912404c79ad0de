"""The lead answer says what the tables say."""

import math

import pytest

from matesweep.analysis.report.answers import QUESTIONS, size_of
from matesweep.analysis.report.verdicts import ABOVE, BELOW, UNCLEAR, verdict
from matesweep.analysis.report.words import CLOSE, MINUS, OPEN
from support import SMALL, TINY


def plain(text):
    return text.replace(OPEN, "").replace(CLOSE, "").replace(MINUS, "-")


def answer(run, question=None):
    return plain(" ".join(QUESTIONS[question or run.report.question].answer(run)))


def accuracies(run):
    lead = run.tables["recall"].query("lead")
    return lead.pivot(index=["quality", "gallery"], columns="method", values="accuracy")


def test_the_scenarios_that_consensus_leads_are_counted(sweep):
    table = accuracies(sweep)
    leads = table["consensus"] >= table[["oracle", "fixed"]].max(axis=1) - 1e-12
    degraded, original = leads.drop("ORG", level="quality").sum(), leads["ORG"].sum()
    assert 0 < degraded < 18
    assert f"in {degraded} of 18 degraded scenarios, and in {original} of 6 ORG scenarios" in answer(sweep)


def test_the_best_method_is_named_even_if_it_is_not_consensus(sweep):
    means = accuracies(sweep).drop("ORG", level="quality").mean()
    assert means.idxmax() != "consensus"
    assert f"best mean accuracy of any method is {means.max():.1%}, by {means.idxmax()}" in answer(sweep)


def test_a_gain_comes_with_both_of_its_intervals(sweep):
    gains = sweep.tables["paired_gain"].set_index(["gallery", "quality", "contrast", "metric"])
    row = gains.loc["E2", "HS-R", "consensus-oracle", "accuracy"]
    gain, low, high, boot_low, boot_high = (
        f"{100 * row[name]:+z.1f}" for name in ("estimate", "ci_low", "ci_high", "boot_low", "boot_high")
    )
    assert "In gallery E2 at HS-R, the hardest quality" in answer(sweep)
    assert (
        f"over oracle is {gain} points (95% interval {low} to {high}; with thresholds refitted, "
        f"{boot_low} to {boot_high})"
    ) in answer(sweep)


def test_size_is_answered_from_the_smallest_and_the_largest_gallery(sweep):
    rows = sweep.tables["recall"].query("lead and method == 'oracle' and quality == 'HS-R'")
    small, large = rows.set_index("gallery")["recall_ma"][["I30", "I60"]]
    at_hardest = answer(sweep, "size").partition("At HS-R, as the gallery grows from 30 to 60 identities")[2]
    assert f"from {small:.1%} to {large:.1%} for oracle" in at_hardest.partition("MP recall")[0]


def test_the_header_says_when_a_family_is_scored_on_fewer_probes(view, sweep):
    assert "MP probes" not in size_of(sweep)
    run = view(*TINY, "galleries.identities=[10,60]")
    assert "the same 10 MP probes: those whose mates I10 enrols" in plain(size_of(run))


def test_the_pose_study_is_answered_by_its_paired_gain(view, data):
    run = view("study=pose", f"dataset.path={data / 'cmu/faces'}")
    [gain] = run.tables["paired_gain"].itertuples()
    assert answer(run).startswith("Policy balanced beats uniform in gallery E4 at ORG")
    assert f"{100 * gain.estimate:+.1f} points" in answer(run)
    assert f"{gain.better} of 20 people did better, {gain.worse} worse and {gain.equal} the same" in answer(
        run
    )
    assert f"ranges from {100 * gain.trial_min:+.1f} to {100 * gain.trial_max:+.1f}" in answer(run)
    assert f"Monte Carlo error of {100 * gain.mc_error:.2f} points" in answer(run)
    assert f"{gain.second:.1%} under uniform and {gain.first:.1%} under balanced" in answer(run)


def test_the_budget_study_names_the_depths_with_a_clear_gain(view, data):
    run = view("study=budget", f"dataset.path={data / 'cmu/faces'}", "galleries.depths=[1,3,4]")
    gains = run.tables["paired_gain"].query("contrast == 'farthest-uniform'")
    assert list(gains["gallery"][gains["ci_low"] > 0]) == ["E3", "E4"]
    assert "farthest-uniform lies above zero at depths 3 and 4, and below it at no depth" in answer(run)


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_run_that_cannot_answer_says_so(view, question):
    run = view(
        *SMALL, "galleries.depths=2", "galleries.identities=[]", "qualities=ORG", "analysis.methods=oracle"
    )
    assert answer(run, question).startswith(
        f"This run cannot answer that, which takes {QUESTIONS[question].needs}."
    )


@pytest.mark.parametrize(
    ("ends", "side"),
    [
        ((0.1, 0.3, math.nan, math.nan), ABOVE),
        ((-0.3, -0.1, -0.4, -0.05), BELOW),
        ((0.1, 0.3, -0.1, 0.4), UNCLEAR),
        ((0, 0, 0, 0), UNCLEAR),
        ((math.nan,) * 4, UNCLEAR),
    ],
)
def test_a_gain_is_clear_only_if_every_interval_says_so(ends, side):
    assert verdict(dict(zip(("ci_low", "ci_high", "boot_low", "boot_high"), ends, strict=True))) == side
