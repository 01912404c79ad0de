"""Contrasts: what a name such as `consensus-oracle` or `E4-E1` compares in an experiment."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..tasks.errors import InputError
from ..tasks.experiment import Experiment, Scenario
from ..tasks.galleries import POLICIES
from ..tasks.settings import function_named
from .settings import RATES, Analysis, Contrast, Metric

SCENARIO = ("policy", "gallery", "quality")


class Selector(NamedTuple):
    """A row of `recall`, such as `consensus_m5_k2`. What it leaves out is as in the method's lead row."""

    method: str | None = None
    """None is the first method that the run supports."""
    m: int | None = None
    k: int | None = None


class Side(NamedTuple):
    scenario: Scenario
    selector: Selector
    metric: Metric


@dataclass(frozen=True)
class Pair:
    """One row of `paired_gain`."""

    contrast: str
    varies: str
    """`method`, or one of the columns of a scenario."""
    first: Side
    second: Side


def pairs_of(settings: Analysis, experiment: Experiment) -> tuple[list[Pair], list[str]]:
    """The pairs of all the contrasts, and a note on each contrast that the experiment cannot support."""
    pairs, unpaired = [], []
    for contrast in settings.contrasts:
        found = list(_pairs(contrast, settings, experiment))
        pairs += found
        if not found:
            unpaired.append(contrast.name)
    return pairs, [f"No paired gain for {', '.join(unpaired)}: the run lacks one of the two."] * bool(
        unpaired
    )


def _pairs(contrast: Contrast, settings: Analysis, experiment: Experiment) -> Iterator[Pair]:
    varies, first, second = _split(contrast.name, settings, experiment)
    if varies == "method":
        if "rank1" in contrast.metrics or contrast.method:
            raise InputError(
                f"analysis.contrasts: {contrast.name} compares methods, so takes no rank1 or method"
            )
        one, other = (_selector(name, settings) for name in (first, second))
        if one and other and {one.method, other.method} <= set(settings.rules):
            for scenario in experiment.scenarios:
                for metric in contrast.metrics or RATES:
                    yield Pair(
                        contrast.name, varies, Side(scenario, one, metric), Side(scenario, other, metric)
                    )
        return
    selector = Selector() if contrast.method is None else _selector(contrast.method, settings)
    if selector is None:
        raise InputError(f"analysis.contrasts: {contrast.method} is not one of {', '.join(settings.method)}")
    place, scenarios = SCENARIO.index(varies), {each.key: each for each in experiment.scenarios}
    for key, scenario in scenarios.items():
        twin = scenarios.get((*key[:place], second, *key[place + 1 :]))  # type: ignore[arg-type]
        if key[place] == first and twin:
            for metric in contrast.metrics or ("rank1", *RATES):
                yield Pair(
                    contrast.name, varies, Side(scenario, selector, metric), Side(twin, selector, metric)
                )


def _split(name: str, settings: Analysis, experiment: Experiment) -> tuple[str, str, str]:
    """What a contrast varies, and its two sides. Their own names may hold hyphens, as in `ORG-HS-R`."""
    galleries = dict.fromkeys(gallery.name for gallery in experiment.galleries)
    kinds: dict[str, Callable[[str], bool]] = {
        "method": lambda side: _selector(side, settings) is not None,
        "policy": _is_policy,
        "gallery": lambda side: side in galleries,
        "quality": lambda side: side in experiment.qualities,
    }
    readings = [
        (kind, name[: hyphen.start()], name[hyphen.end() :])
        for hyphen in re.finditer("-", name)
        for kind, knows in kinds.items()
        if knows(name[: hyphen.start()]) and knows(name[hyphen.end() :])
    ]
    if len(readings) != 1:
        raise InputError(
            f"analysis.contrasts: {name} should read in exactly one way as A-B, for two policies, "
            f"two methods ({', '.join(settings.method)}), two galleries ({', '.join(galleries)}) or "
            f"two qualities ({', '.join(experiment.qualities)})"
        )
    return readings[0]


def _selector(name: str, settings: Analysis) -> Selector | None:
    if name in settings.method:
        return Selector(name)
    match = re.fullmatch(r"(.+?)(?:_m(\d+))?(?:_k(\d+))?", name)
    if match is None or match[1] not in settings.method:
        return None
    return Selector(match[1], *(None if each is None else int(each) for each in match.groups()[1:]))


def _is_policy(name: str) -> bool:
    try:
        function_named(POLICIES, name)
    except ValueError:
        return False
    return True
