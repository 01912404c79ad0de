"""Conditions as a deployment has them: probes of several qualities at once, and uneven enrolment."""

from collections.abc import Iterator

from ....tasks.experiment import Scenario
from ...settings import RATES
from ..exhibits import Part, Table, grouped, plain
from ..run import DEPTH, UNEVEN, Run, mean
from ..words import joined, named, percent, rate_cell
from .shapes import RATE_HEADINGS, by_scenario


def parts(run: Run) -> Iterator[Part]:
    mixes = {name: sources for name, sources in run.experiment.qualities.items() if sources != (name,)}
    if mixes and run.methods:
        yield _mixed(run, mixes)
    if UNEVEN in run.families:
        yield _uneven(run)


def _mixed(run: Run, mixes: dict[str, tuple[str, ...]]) -> Table:
    def cells(mix: str, method: str) -> list[str]:
        row = run.lead(Scenario(run.gallery, mix), method)
        apart = mean(run.lead(Scenario(run.gallery, each), method)["accuracy"] for each in mixes[mix])
        return [*(rate_cell(row, metric) for metric in RATES), percent(apart)]

    sources = (f"{named(mix)} draws on {joined(map(named, each))}." for mix, each in mixes.items())
    return Table(
        name="mixed_quality",
        title=f"Probes of mixed quality in {run.where}",
        caption="Each probe has a seeded one of several qualities, and one threshold has to serve them all. "
        f"{' '.join(sources)} Rates are in percent, with 95% intervals. Where the run has those qualities "
        "too, the last column is the mean accuracy over them, each scored on its own.",
        source="recall",
        labels=["Quality", "Method"],
        columns=[*grouped(["Mixed"], *RATE_HEADINGS), ("Apart", "Accuracy")],
        rows=[[mix, method, *cells(mix, method)] for mix in mixes for method in run.methods],
    )


def _uneven(run: Run) -> Table:
    def cells(scenario: Scenario) -> Iterator[str]:
        yield f"1 to {scenario.gallery.depth}" if scenario.gallery.uneven else str(scenario.gallery.depth)
        yield rate_cell(run.rank1(scenario), "rank1")
        yield from (rate_cell(run.lead(scenario, method), "accuracy") for method in run.main_methods)

    return Table(
        name="uneven_galleries",
        title="Uneven enrolment",
        caption="An uneven gallery enrols a seeded number of images of each identity. Rank-1 accuracy is "
        f"given {run.rank1_interval}, and each method's accuracy with its 95% interval, all in percent.",
        source="recall",
        columns=[*plain("Images each", "Rank-1 accuracy"), *grouped(["Accuracy"], *run.main_methods)],
        **by_scenario(run, cells, [*run.families.get(DEPTH, []), *run.families[UNEVEN]]),
    )
