"""The answer that the report leads with, for each value of `report.question`."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...tasks.experiment import Scenario
from .run import DEPTH, SIZE, Row, Run, matching, mean, under
from .verdicts import ABOVE, BELOW, UNCLEAR, is_deployable, kinds_of_scenario, standing, verdict
from .words import counted, gain_phrase, joined, named, number, points, share


class Question(NamedTuple):
    title: str
    paragraphs: Callable[[Run], Iterator[str]]
    """None, if the run lacks what it `needs`."""
    needs: str
    sections: Sequence[str]
    """Those that come first."""

    def answer(self, run: Run) -> list[str]:
        return list(self.paragraphs(run)) or [
            f"This run cannot answer that, which takes {self.needs}. In {run.where}, rank-1 accuracy is "
            + joined(f"{share(run.rank1(each)['rank1'])} at {named(each.quality)}" for each in run.ladder)
            + _over_matchers(run)
        ]


def size_of(run: Run) -> str:
    experiment, cohort = run.experiment, run.experiment.cohort()
    people = counted(cohort.has_probe.sum(), "person", "people")
    text = (
        f"{counted(cohort.is_enrolled.sum(), 'identity', 'identities')} to enrol, "
        f"{counted(len(cohort.probes), 'probe')} of {people}, {counted(run.pool, 'matcher')}, "
        f"{counted(len(experiment.scenarios), 'scenario')} and {counted(experiment.trials, 'trial')}."
    )
    if SIZE in run.families:
        smallest = run.families[SIZE][0]
        scored = len(experiment.probes(smallest)[0])
        if scored < cohort.is_enrolled[cohort.person[cohort.probes]].sum():
            text += (
                f" Every {named('I')} gallery has the same {counted(scored, 'MP probe')}: those whose mates "
                f"{named(smallest.name)} enrols."
            )
    return text


def _methods(run: Run) -> Iterator[str]:
    if len(run.methods) < 2:
        return
    yield standing(run) if run.consensus else "This run has no rank consensus, so it compares other methods."
    yield " ".join(_most_accurate(run, kind, each) for kind, each in kinds_of_scenario(run).items())
    yield " ".join(_at_hardest(run))


def _most_accurate(run: Run, kind: str, scenarios: Sequence[Scenario]) -> str:
    """Of all the methods, and of those that a deployment could use."""
    means = {each: mean(run.lead(one, each)["accuracy"] for one in scenarios) for each in run.methods}

    def best(methods: Sequence[str]) -> list[str]:
        """With those that it cannot be told from as printed."""
        top = share(np.nanmax([means[each] for each in methods]))
        return [each for each in methods if share(means[each]) == top]

    def phrase(methods: Sequence[str]) -> str:
        who = joined(map(named, methods)) if len(methods) <= 3 else f"{len(methods)} methods"
        return f"{share(means[methods[0]])}, by {who}"

    overall, deployable = best(run.methods), [each for each in run.methods if is_deployable(run, each)]
    where = f"Over the {kind}s" if len(scenarios) > 1 else f"In the one {kind}"
    text = f"{where}, the best mean accuracy of any method is {phrase(overall)}"
    if deployable and not set(overall) & set(deployable):
        text += f"; without fitting to each scenario it is {phrase(best(deployable))}"
    if (lead := run.main_methods[0]) not in overall + (best(deployable) if deployable else []):
        text += f"; {named(lead)} has {share(means[lead])}"
    return f"{text}."


def _at_hardest(run: Run) -> Iterator[str]:
    """Methods of like accuracy can make opposite errors, so this gives both recalls."""
    scenario, (lead, *rivals) = run.hardest, run.main_methods
    hardest = ", the hardest quality" if len(run.qualities) > 1 else ""
    where = f"In {run.where} at {named(scenario.quality)}{hardest}"
    rates = (
        joined(share(run.lead(scenario, method)[metric]) for metric in ("recall_mp", "recall_ma", "tpir"))
        + f" for {named(method)}"
        for method in run.main_methods
    )
    yield f"{where}, MP recall, MA recall and TPIR are {'; '.join(rates)}."
    if gains := [
        f"over {named(rival)} is {gain_phrase(row)}"
        for rival in rivals
        for row in _gains_at(run, scenario, contrast=f"{lead}-{rival}", metric="accuracy")
    ]:
        yield f"There the paired gain in accuracy of {named(lead)} {', and '.join(gains)}."


def _policies(run: Run) -> Iterator[str]:
    if len(run.policies) < 2:
        return
    scenario = run.ladder[0]
    for contrast in _policy_contrasts(run):
        for row in _gains_at(run, scenario, contrast=contrast, metric="rank1"):
            yield _policy_gain(run, row)
    rates = [
        f"{share(run.rank1(under(policy, run.gallery, scenario.quality))['rank1'])} under {named(policy)}"
        for policy in run.policies
    ]
    yield (
        f"Rank-1 accuracy in {named(run.gallery.name)} at {named(scenario.quality)} is {joined(rates)}"
        + _over_matchers(run)
    )


def _policy_gain(run: Run, row: Row) -> str:
    pair = run.contrasts[row["contrast"]]
    first, second = (named(side.scenario.gallery.policy) for side in (pair.first, pair.second))
    finding = {
        ABOVE: f"Policy {first} beats {second}",
        BELOW: f"Policy {first} loses to {second}",
        UNCLEAR: f"This run does not tell {first} from {second}",
    }
    text = (
        f"{finding[verdict(row)]} in gallery {named(row['gallery'])} at {named(row['quality'])}: the paired "
        f"gain in rank-1 accuracy is {gain_phrase(row)}. With {first}, {row['better']:,} of "
        f"{counted(row['people'], 'person', 'people')} did better, {row['worse']:,} worse and "
        f"{row['equal']:,} the same."
    )
    if points(row["mc_error"]):
        text += (
            f" The gain in a single trial ranges from {points(row['trial_min'])} to "
            f"{points(row['trial_max'])}, and the mean of {run.experiment.trials:,} has a Monte Carlo error "
            f"of {number(100 * row['mc_error'], '.2f')} points."
        )
    return text


def _depth(run: Run) -> Iterator[str]:
    galleries, quality = run.families.get(DEPTH, []), run.qualities[0]
    if len(galleries) < 2:
        return
    changes = [
        f"{_change([run.rank1(under(policy, each, quality)) for each in galleries], 'rank1')} "
        f"under {named(policy)}"
        for policy in run.policies
    ]
    yield (
        f"From {galleries[0].depth} to {galleries[-1].depth} images for each person, rank-1 accuracy at "
        f"{named(quality)} goes {joined(changes)}{_over_matchers(run)}"
    )
    depths = {each.name: each.depth for each in galleries}
    for contrast in _policy_contrasts(run):
        rows = matching(run.gains, contrast=contrast, metric="rank1", quality=quality)
        if gains := {depths[row["gallery"]]: row for row in rows if row["gallery"] in depths}:
            yield _gain_by_depth(contrast, gains)


def _gain_by_depth(contrast: str, gains: dict[int, Row]) -> str:
    def where(side: str) -> str:
        depths = [str(depth) for depth, row in gains.items() if verdict(row) == side]
        return f"depth{'s' * (len(depths) > 1)} {joined(depths)}" if depths else "no depth"

    depth = max(gains, key=lambda each: abs(gains[each]["estimate"]))
    return (
        f"The interval of the gain {named(contrast)} lies above zero at {where(ABOVE)}, and below it at "
        f"{where(BELOW)}. The gain is furthest from zero at depth {depth}: {gain_phrase(gains[depth])}."
    )


def _size(run: Run) -> Iterator[str]:
    galleries = run.families.get(SIZE, [])
    if len(galleries) < 2 or not run.methods:
        return
    for quality in dict.fromkeys([run.qualities[0], run.hardest.quality]):
        scenarios = [Scenario(each, quality) for each in galleries]
        ma, mp = (
            joined(
                f"{_change([run.lead(each, method) for each in scenarios], metric)} for {named(method)}"
                for method in run.main_methods
            )
            for metric in ("recall_ma", "recall_mp")
        )
        text = (
            f"At {named(quality)}, as the gallery grows from {galleries[0].identities:,} to "
            f"{galleries[-1].identities:,} identities, MA recall goes {ma}. MP recall goes {mp}."
        )
        if run.oracle:
            first, last = (number(run.threshold(scenarios[end], run.oracle)["threshold"]) for end in (0, -1))
            text += f" The threshold of {named(run.oracle)} goes from {first} to {last}{_over_matchers(run)}"
        yield text


def _change(rows: Sequence[Row], metric: str) -> str:
    return f"from {share(rows[0][metric])} to {share(rows[-1][metric])}"


def _over_matchers(run: Run) -> str:
    """Ends a sentence."""
    return "." if run.pool == 1 else ", on average over the matchers."


def _gains_at(run: Run, scenario: Scenario, **wanted: object) -> list[Row]:
    return [row for row in matching(run.gains, **wanted) if run.is_at(row, scenario)]


def _policy_contrasts(run: Run) -> list[str]:
    return [name for name, pair in run.contrasts.items() if pair.varies == "policy"]


QUESTIONS = {
    "methods": Question(
        "Which method best tells whether a probe's mate is enrolled?",
        _methods,
        "two methods",
        ("comparison", "methods", "gains"),
    ),
    "policies": Question(
        "Does it matter which images of a person are enrolled?",
        _policies,
        "two policies",
        ("policies", "identification"),
    ),
    "depth": Question(
        "How does accuracy change with the images enrolled for each person?",
        _depth,
        "two of galleries.depths",
        ("depth", "identification", "policies"),
    ),
    "size": Question(
        "What becomes of MA recall and thresholds as the gallery grows?",
        _size,
        "a method and two of galleries.identities",
        ("size", "comparison"),
    ),
}
