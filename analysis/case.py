"""A case: one scenario's searches, or some of them, and all that a decision rule may know about them."""

import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from threading import RLock
from typing import Any

import numpy as np

from ..tasks.arrays import Bools, Floats, Ints
from ..tasks.consensus import Tally, count, load_tallies
from ..tasks.experiment import Experiment, Scenario
from ..tasks.searches import Searches
from ..tasks.seeds import generator
from .settings import Analysis
from .thresholds import Scored


class UnsupportedError(Exception):
    """The experiment cannot support a method. Its rows are left out, and the run gives this as the reason."""


class Memo:
    """Remembers values by key, for all threads."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._lock = RLock()

    def __call__[Value](self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            if key not in self._values:
                self._values[key] = make()
            value: Value = self._values[key]
        return value


class Context:
    """What the cases of a run share."""

    def __init__(self, experiment: Experiment, settings: Analysis) -> None:
        self.experiment, self.settings = experiment, settings
        cohort = experiment.cohort()
        self.people: Ints = np.flatnonzero(cohort.has_probe)
        self.once: Ints = np.ones((len(self.people), 1), np.uint8)
        """The counts of the sample that holds everyone once."""
        self._memo = Memo()

    @cached_property
    def resamples(self) -> Ints:
        """(person, replicate): the bootstrap's counts. Every scenario and method sees the same ones."""
        size, draw = len(self.people), generator(self.experiment.seed, "bootstrap")
        counts = np.empty((size, self.settings.bootstrap), np.uint8)
        for replicate in counts.T:
            replicate[:] = np.bincount(draw.integers(size, size=size), minlength=size)
        return counts

    def scored(self, searches: Searches, score: Floats) -> Scored:
        return Scored(score, np.searchsorted(self.people, searches.person), searches.weight)

    def case(self, scenario: Scenario) -> Case:
        def load() -> Case:
            return Case(self, scenario, *self.experiment.searches(scenario))

        return self._memo(scenario, load) if scenario == self.calibration(scenario) else load()

    def calibration(self, scenario: Scenario) -> Scenario | None:
        """The calibration scenario of the same policy."""
        key = scenario.gallery.policy, *self.settings.calibration.named(self.experiment)
        return next((each for each in self.experiment.scenarios if each.key == key), None)


@dataclass(frozen=True, eq=False)
class Case:
    context: Context
    scenario: Scenario
    mp: Searches
    ma: Searches
    part_of: Case | None = None
    memo: Memo = field(default_factory=Memo)

    @property
    def whole(self) -> Case:
        """All the scenario's searches. Thresholds are fitted to these, even when only a part is scored."""
        return self.part_of or self

    @property
    def pool(self) -> int:
        return len(self.context.experiment.matchers)

    def need_pool(self) -> None:
        if self.pool < 2:
            raise UnsupportedError("there is only one matcher")

    @property
    def calibration(self) -> Case:
        scenario = self.context.calibration(self.scenario)
        if scenario is None:
            wanted = self.context.settings.calibration.named(self.context.experiment)
            raise UnsupportedError(
                f"the run lacks the calibration scenario ({', '.join(wanted)}); "
                "analysis.calibration.gallery and analysis.calibration.quality set it"
            )
        return self.context.case(scenario)

    @cached_property
    def halves(self) -> Ints:
        return self.context.experiment.halves(self.scenario.gallery)

    @cached_property
    def tallies(self) -> tuple[list[Tally], ...]:
        """For the MP and for the MA searches, a tally for each m from 2."""
        self.need_pool()
        if self.part_of is None:
            return load_tallies(self.context.experiment, self.scenario)
        return tuple(count(self.context.experiment, each, self.halves) for each in (self.mp, self.ma))

    def only(self, chosen: Callable[[Searches], Bools]) -> Case:
        mp, ma = (each.only(chosen(each)) for each in (self.mp, self.ma))
        # The memo may hold the part, and a cycle would keep every scenario's arrays until a full collection.
        return Case(self.context, self.scenario, mp, ma, part_of=weakref.proxy(self))


@dataclass(frozen=True)
class Fold:
    """Whom a case's thresholds are fitted to, and whom they then score."""

    case: Case
    half: int | None
    """The half of the people that is scored, the other being fitted to. None is everyone for both."""

    def fitting(self, source: Case) -> Case:
        if self.half is None:
            return source
        key = self.case.scenario.gallery.probe_identities, self.half
        part = source.memo(key, lambda: source.only(lambda searches: ~self.scores(searches)))
        if not (len(part.mp.probe) and len(part.ma.probe)):
            raise UnsupportedError("analysis.split needs MP and MA searches in both halves of the people")
        return part

    def scores(self, searches: Searches) -> Bools:
        if self.half is None:
            return np.ones(len(searches.probe), bool)
        return np.equal(self.case.whole.halves[searches.person], self.half)

    @property
    def calibration(self) -> Case:
        return self.fitting(self.case.calibration)
