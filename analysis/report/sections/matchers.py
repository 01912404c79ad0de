"""Single matchers, in the terms of bob.measure and NIST."""

from collections.abc import Iterator

from ....tasks.experiment import Scenario
from ..exhibits import Axis, Chart, Part, Series, Table, grouped, plain
from ..run import Run
from ..styles import GREY, MOST_STYLES, Style, of_others
from ..words import named, number, percent, rate_cell
from .shapes import across_qualities, along_ladder, by_scenario


def closed_set(run: Run) -> Iterator[Part]:
    yield _rank1(run)
    if run.pool > 1:
        yield _rank1_by_matcher(run)
    if run.experiment.ranks > 1:
        yield _cmc(run)
    yield _ties(run)


def open_set(run: Run) -> Iterator[Part]:
    yield _curves(run)
    if "open_set" in run.tables:
        yield _at_targets(run)


def _total(run: Run, table: str, scenario: Scenario, column: str) -> int:
    return sum(row[column] for row in run.rows(table, scenario))


def _curves_of(run: Run, table: str, scenario: Scenario, at: str, value: str) -> Iterator[Series]:
    """One for each matcher. In a pool too large for the palette, all are grey."""
    for matcher, style in of_others(run.matchers).items():
        rows = run.rows(table, scenario, matcher=matcher)
        style = style if run.pool <= MOST_STYLES else Style(f"each of {run.pool} matchers", GREY)
        yield Series(style, [row[at] for row in rows], [row[value] for row in rows])


def _rank1(run: Run) -> Table:
    def cells(scenario: Scenario) -> list[str]:
        hits, searches = (_total(run, "identification", scenario, each) for each in ("successes", "searches"))
        return [
            rate_cell(run.rank1(scenario), "rank1"),
            percent(hits / searches),
            f"{hits:,}",
            f"{searches:,}",
        ]

    return Table(
        name="rank1",
        title="Rank-1 accuracy in every scenario",
        caption="The percentage of MP searches that return the mate first. The equal-person figure is given "
        f"{run.rank1_interval}. The pooled counts take each probe again for every trial and matcher, so "
        "they are not a sample size.",
        source="identification",
        columns=[*plain("Equal-person"), *grouped(["Pooled"], "Rate", "Successes", "Searches")],
        **by_scenario(run, cells),
    )


def _rank1_by_matcher(run: Run) -> Table:
    return Table(
        name="rank1_by_matcher",
        title=f"Each matcher's rank-1 accuracy in {run.where}",
        caption="In percent, with people weighed equally and 95% intervals.",
        source="identification",
        labels=["Matcher"],
        columns=plain(*run.qualities),
        rows=[
            [
                name,
                *(rate_cell(run.row("identification", each, matcher=name), "rank1") for each in run.ladder),
            ]
            for name in run.matchers
        ],
    )


def _cmc(run: Run) -> Chart:
    return Chart(
        name="cmc",
        title=f"Cumulative match characteristic in {run.where}",
        caption="The share of MP searches that return the mate at each rank or better. The setting "
        f"{named('ranks')} says how far it goes.",
        source="cmc",
        at=Axis("Rank", "whole"),
        value=Axis("Identified (%)", "rate"),
        **along_ladder(run, lambda scenario: _curves_of(run, "cmc", scenario, "rank", "rate")),
    )


def _ties(run: Run) -> Part:
    def cells(scenario: Scenario) -> list[str]:
        return [f"{_total(run, 'ties', scenario, column):,}" for column in ("tied_mp", "tied_ma")]

    if not run.tables["ties"][["tied_mp", "tied_ma"]].to_numpy().any():
        return "No search of this run has a tie between identities at rank 1."
    return Table(
        name="ties",
        title="Searches whose rank 1 is a tie between identities",
        caption="Summed over trials and matchers. A tie goes to the image whose id sorts first, and in "
        "consensus a tied matcher agrees with no other.",
        source="ties",
        **across_qualities(run, cells, "MP", "MA"),
    )


def _curves(run: Run) -> Chart:
    def marks(scenario: Scenario) -> Iterator[Series]:
        for series in _curves_of(run, "open_set_curve", scenario, "fpir", "fnir"):
            yield series._replace(at=[100 * fpir for fpir in series.at])

    return Chart(
        name="fnir_fpir",
        title=f"FNIR against FPIR in {run.where}",
        caption="FPIR is the share of MA searches that are accepted. FNIR is the share of MP searches that "
        "are rejected or return the wrong identity. Both count searches, not people, and are means over "
        "trials.",
        source="open_set_curve",
        at=Axis("FPIR (%)", "log"),
        value=Axis("FNIR (%)", "rate"),
        **along_ladder(run, marks),
    )


def _at_targets(run: Run) -> Table:
    def cells(scenario: Scenario, matcher: str) -> Iterator[str]:
        for row in run.rows("open_set", scenario, matcher=matcher):
            yield from (percent(row["fnir"]), percent(row["fpir"], 2), number(row["threshold"]))

    targets = (f"Target FPIR {100 * each:g}%" for each in run.settings.fpir_targets)
    return Table(
        name="open_set",
        title=f"FNIR at each target of FPIR in {run.where}",
        caption="In percent: the lowest FNIR whose FPIR does not exceed the target. A target below one MA "
        "search of a trial cannot be measured, and is left out.",
        source="open_set",
        labels=["Quality", "Matcher"],
        columns=grouped(targets, "FNIR", "FPIR", "Threshold"),
        rows=[[each.quality, name, *cells(each, name)] for each in run.ladder for name in run.matchers],
    )
