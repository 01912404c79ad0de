"""Judgements that both the answer and the sections make, so that they cannot disagree."""

import math

from ...tasks.experiment import Scenario
from ...tasks.qualities import ORIGINAL
from ..statistics import EQUAL
from .run import Row, Run
from .words import counted, joined, named

ABOVE, UNCLEAR, BELOW = "Above", "Unclear", "Below"


def verdict(gain: Row) -> str:
    """The side of zero on which every interval of a row of `paired_gain` lies."""
    ends = [gain[end] for end in ("ci_low", "ci_high", "boot_low", "boot_high") if not math.isnan(gain[end])]
    if ends and min(ends) > EQUAL:
        return ABOVE
    return BELOW if ends and max(ends) < -EQUAL else UNCLEAR


def leaders(run: Run, scenario: Scenario) -> list[str]:
    """The main methods that have the best or tied accuracy."""
    accuracy = {method: run.lead(scenario, method)["accuracy"] for method in run.main_methods}
    best = max((each for each in accuracy.values() if not math.isnan(each)), default=math.nan)
    return [method for method, each in accuracy.items() if each >= best - EQUAL]


def kinds_of_scenario(run: Run) -> dict[str, list[Scenario]]:
    """The degraded and the original ones apart, if the run has both. Each is under its noun."""
    original = [each for each in run.scenarios() if each.quality == ORIGINAL]
    degraded = [each for each in run.scenarios() if each.quality != ORIGINAL]
    if original and degraded:
        return {"degraded scenario": degraded, f"{named(ORIGINAL)} scenario": original}
    return {"scenario": original + degraded}


def standing(run: Run) -> str:
    """How often the first of the main methods leads the others."""
    lead, *rivals = run.main_methods
    counts = [
        f"{sum(lead in leaders(run, each) for each in scenarios)} of {counted(len(scenarios), kind)}"
        for kind, scenarios in kinds_of_scenario(run).items()
    ]
    rule = f" (all {run.pool} matchers agree)" if lead == run.consensus else ""
    return (
        f"Against {joined(map(named, rivals))}, {named(lead)}{rule} has the best or tied accuracy in "
        f"{', and in '.join(counts)}."
    )


def is_deployable(run: Run, method: str) -> bool:
    """Whether it does without the labels of the scenario that it is scored on."""
    return run.settings.method[method].options.get("fit") != "scenario"
