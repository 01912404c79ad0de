"""A run as the report sees it: rows of its tables, and the scenarios and methods to show first."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from ...tasks.experiment import Scenario
from ...tasks.galleries import Gallery
from ..contrasts import SCENARIO, Pair, pairs_of
from ..findings import Findings
from ..settings import Report
from . import styles
from .words import named

type Row = Mapping[str, Any]
"""An undefined value is NaN, and so is every value of a row that a table lacks."""

DEPTH, SIZE, UNEVEN = "Image depth", "Identity depth", "Uneven depth"
_USUAL_POLICIES = ("uniform", "balanced", "farthest", "recent")


class Run:
    def __init__(self, findings: Findings, report: Report, thumbnails: Mapping[str, bytes]) -> None:
        self.experiment, self.settings, self.tables = findings.experiment, findings.settings, findings.tables
        self.report, self.thumbnails = report, thumbnails
        self.matchers, self.pool = self.experiment.matchers, len(self.experiment.matchers)
        self.qualities = list(self.experiment.qualities)
        self.policies = list(self.experiment.enrolment_shards)
        self.galleries = [each for each in self.experiment.galleries if each.policy == self.policies[0]]
        """Those of the first policy."""
        self.methods: list[str] = list(self.tables["recall"]["method"].unique())
        self.method_styles = styles.of_methods(self.settings.method)
        self.policy_styles = styles.of_others(dict.fromkeys([*_USUAL_POLICIES, *self.policies]))
        self._rows: dict[tuple[str, str], dict[tuple[str, ...], list[Row]]] = {}

    def rows(self, table: str, scenario: Scenario, **wanted: object) -> list[Row]:
        key = table, scenario.gallery.name
        if key not in self._rows:
            self._rows[key] = defaultdict(list)
            if (frame := self.tables.get(table)) is not None:
                for row in records(frame[frame["gallery"] == scenario.gallery.name]):
                    self._rows[key][tuple(row[name] for name in SCENARIO)].append(row)
        return matching(self._rows[key][scenario.key], **wanted)

    def row(self, table: str, scenario: Scenario, **wanted: object) -> Row:
        return next(iter(self.rows(table, scenario, **wanted)), defaultdict(lambda: math.nan))

    def lead(self, scenario: Scenario, method: str) -> Row:
        """The row of `recall` that a method's bare name stands for."""
        return self.row("recall", scenario, method=method, lead=True)

    def rank1(self, scenario: Scenario) -> Row:
        """One matcher's rank-1 accuracy with its interval, or the mean of several with their range."""
        rows = self.rows("identification", scenario)
        return rows[0] if self.pool == 1 else span((row["rank1"] for row in rows), "rank1")

    def threshold(self, scenario: Scenario, method: str) -> Row:
        """The mean over matchers, with their range."""
        rows = self.rows("thresholds", scenario, method=method)
        return span((row["threshold"] for row in rows), "threshold")

    @cached_property
    def gains(self) -> list[Row]:
        return records(self.tables["paired_gain"])

    @cached_property
    def contrasts(self) -> dict[str, Pair]:
        """One pair of each contrast, which tells what it compares."""
        return {pair.contrast: pair for pair in pairs_of(self.settings, self.experiment)[0]}

    def method(self, rule: str, **options: str) -> str | None:
        """The run's first method that is defined this way, whatever the user has named it."""
        for name in self.methods:
            defined = self.settings.method[name]
            if defined.name == rule and options.items() <= defined.options.items():
                return name
        return None

    @cached_property
    def consensus(self) -> str | None:
        return self.method("consensus")

    @cached_property
    def oracle(self) -> str | None:
        return self.method("score", fit="scenario", criterion="eer")

    @cached_property
    def fixed(self) -> str | None:
        return self.method("score", fit="calibration", criterion="eer")

    @cached_property
    def threshold_styles(self) -> dict[str, styles.Style]:
        """For those two, where a chart shows their thresholds instead of their rates."""
        return {
            method: styles.Style(f"{method} threshold", self.method_styles[method].colour, dash=dash)
            for method, dash in ((self.oracle, "-"), (self.fixed, "--"))
            if method
        }

    @cached_property
    def main_methods(self) -> list[str]:
        """The paper's three, made up with others where the run lacks some."""
        preferred = filter(None, (self.consensus, self.oracle, self.fixed, self.method("gap")))
        return list(dict.fromkeys([*preferred, *self.methods]))[:3]

    @cached_property
    def gallery(self) -> Gallery:
        """For what has room for only one: the calibration gallery if it is named, or else the largest."""
        name = self.settings.calibration.gallery
        return next((each for each in self.galleries if each.name == name), largest(self.galleries))

    @cached_property
    def ladder(self) -> list[Scenario]:
        """That gallery at each quality."""
        return [Scenario(self.gallery, quality) for quality in self.qualities]

    @cached_property
    def hardest(self) -> Scenario:
        """That gallery at the quality of lowest rank-1 accuracy; of equals, the last."""
        return min(reversed(self.ladder), key=lambda scenario: self.rank1(scenario)["rank1"])

    @cached_property
    def families(self) -> dict[str, list[Gallery]]:
        """The first policy's galleries, by what sets those of a family apart."""
        families = defaultdict(list)
        for gallery in self.galleries:
            families[{"E": DEPTH, "U": UNEVEN, "I": SIZE}[gallery.family]].append(gallery)
        return dict(families)

    @cached_property
    def bookends(self) -> list[Gallery]:
        """The first and the last gallery of each family."""
        return list(dict.fromkeys(each[end] for each in self.families.values() for end in (0, -1)))

    def scenarios(self, galleries: Sequence[Gallery] = ()) -> list[Scenario]:
        """Quality by quality: of some galleries under every policy, or of all."""
        names = {each.name for each in galleries or self.galleries}
        chosen = [each for each in self.experiment.galleries if each.name in names]
        return [Scenario(gallery, quality) for quality in self.qualities for gallery in chosen]

    def is_at(self, gain: Row, scenario: Scenario) -> bool:
        """Whether a row of a table of gains is of a scenario, but for what its contrast varies."""
        varies = self.contrasts[gain["contrast"]].varies
        return all(
            gain[name] == own for name, own in zip(SCENARIO, scenario.key, strict=True) if name != varies
        )

    def scope(self, gallery: Gallery | None = None, mark: Callable[[str], str] = str) -> str:
        """Names a gallery, and the first policy if there are others."""
        policy = [f"policy {mark(self.policies[0])}"] * (len(self.policies) > 1)
        return ", ".join([f"gallery {mark(gallery.name)}", *policy] if gallery else policy)

    @property
    def where(self) -> str:
        """`gallery`, for a sentence."""
        return self.scope(self.gallery, named)

    @property
    def rank1_interval(self) -> str:
        """What `rank1` gives, for a caption."""
        return "with its 95% interval" if self.pool == 1 else "as the mean over matchers, with their range"


def records(frame: pd.DataFrame) -> list[Row]:
    # Comparing pandas' NA raises an error, where NaN is just unequal.
    columns = [each.astype(float) if each.dtype == "Int64" else each for _, each in frame.items()]
    names = list(frame.columns)
    return [
        dict(zip(names, row, strict=True)) for row in zip(*(each.tolist() for each in columns), strict=True)
    ]


def matching(rows: Iterable[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if wanted.items() <= row.items()]


def under(policy: str, gallery: Gallery, quality: str) -> Scenario:
    """The scenario of a gallery of the same shape, under any policy."""
    return Scenario(gallery.model_copy(update={"policy": policy}), quality)


def largest(galleries: Iterable[Gallery]) -> Gallery:
    return max(galleries, key=lambda each: (each.identities, not each.uneven, each.depth))


def mean(values: Iterable[float]) -> float:
    """NaN if there is no value, or if any is undefined."""
    values = list(values)
    return math.fsum(values) / len(values) if values else math.nan


def span(values: Iterable[float], name: str) -> Row:
    """The mean, the least and the greatest, as the columns `name`, `name_low` and `name_high`."""
    values = list(values)
    ends = (min(values), max(values)) if len(values) > 1 else (math.nan, math.nan)
    return {name: mean(values), f"{name}_low": ends[0], f"{name}_high": ends[1]}
