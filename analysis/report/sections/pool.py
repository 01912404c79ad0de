"""How far the matchers agree on strangers, and the best subset of each size."""

from collections.abc import Iterator

from ....tasks.experiment import Scenario
from ..exhibits import Axis, Cells, Chart, Mark, Part, Series, Table, grouped
from ..run import Row, Run
from ..styles import of_others
from ..words import counted, named, percent, rate_cell
from .shapes import RATE_HEADINGS, along_ladder

_HALVES = "first", "second"
_LISTED_SIZES = 2, 3, 5
_MOST_NAMES = 12


def parts(run: Run) -> Iterator[Part]:
    if "agreement" in run.tables:
        yield _agreement(run)
    if any(run.rows("best_pool", each) for each in run.ladder):
        yield _by_size(run)
        yield _chosen(run)


def _agreement(run: Run) -> Chart:
    """Each pair once, in a triangle. The matchers of a large pool go by number."""
    by_name = run.pool <= _MOST_NAMES
    place = {name: number for number, name in enumerate(run.matchers, start=1)}
    # On an axis of names, the first is at 0.
    first_x, first_y = (1, 2) if by_name else (0, 0)

    def marks(scenario: Scenario) -> list[Mark]:
        rows = run.rows("agreement", scenario)
        one = [place[row["matcher"]] - first_x for row in rows]
        other = [place[row["other"]] - first_y for row in rows]
        return [Cells(one, other, [row["agreement"] for row in rows])]

    numbers = ", ".join(f"{number} {named(name)}" for name, number in place.items())
    return Chart(
        name="agreement",
        title=f"Agreement of each pair of matchers on MA searches in {run.where}",
        caption="How often both return the same stranger. A pair that agrees less rejects more MA searches."
        + f" The matchers are {numbers}." * (not by_name),
        source="agreement",
        at=Axis("One matcher", "whole", run.matchers[:-1] * by_name),
        value=Axis("The other", "whole", run.matchers[1:] * by_name),
        square=True,
        shade="Agreement (%)",
        **along_ladder(run, marks),
    )


def _by_size(run: Run) -> Chart:
    styles = list(of_others((f"best pool, scored on the {half} half" for half in _HALVES), after=1).values())

    def marks(scenario: Scenario) -> Iterator[Mark]:
        for half, style in enumerate(styles):
            rows = run.rows("best_pool", scenario, half=half)
            yield Series.of(style, (row["m"] for row in rows), rows, "accuracy", "band")
        if run.consensus:
            rows = run.rows("recall", scenario, method=run.consensus, k=1)
            style = run.method_styles[run.consensus]._replace(label="mean subset at k = 1, everyone")
            yield Series.of(style, (row["m"] for row in rows), rows, "accuracy", "band")

    return Chart(
        name="best_pool",
        title=f"Held-out accuracy of the best subset and k for each pool size, in {run.where}",
        caption=f"The k and one of at most {counted(run.experiment.subsets, 'subset')} are chosen on one "
        "half of the people and scored on the other. Bands are 95% intervals, and each panel has its own "
        "range.",
        source="best_pool",
        at=Axis("Matchers, m", "whole"),
        value=Axis("Accuracy (%)", "rate", shared="panel"),
        **along_ladder(run, marks),
    )


def _chosen(run: Run) -> Table:
    def cells(row: Row) -> list[str]:
        subset = "all" if row["m"] == run.pool else row["matchers"]
        chosen = [str(row["m"]), _HALVES[row["half"]], subset, str(row["k"]), percent(row["accuracy_chosen"])]
        return [*chosen, percent(row["recall_mp"]), percent(row["recall_ma"]), rate_cell(row, "accuracy")]

    return Table(
        name="best_pool",
        title=f"The best subsets of some sizes in {run.where}",
        caption="In percent, with 95% intervals. Accuracy on the half that made the choice is optimistic, "
        "so quote the held-out figure.",
        source="best_pool",
        labels=["Quality", "m", "Half scored", "Matchers"],
        columns=[*grouped(["Choice"], "k", "Accuracy"), *grouped(["Held out"], *RATE_HEADINGS)],
        rows=[
            [scenario.quality, *cells(row)]
            for scenario in run.ladder
            for row in run.rows("best_pool", scenario)
            if row["m"] in (*_LISTED_SIZES, run.pool)
        ],
    )
