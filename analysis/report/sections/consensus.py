"""Rank consensus as its two settings vary: the number of matchers m, and the distinct identities k."""

from collections.abc import Iterator, Sequence

import numpy as np

from ....tasks.experiment import Scenario
from ...settings import RATES
from ...statistics import EQUAL
from ..exhibits import Axis, Cells, Chart, Level, Mark, Panel, Part, Series, Table, grouped
from ..run import Row, Run
from ..styles import MA, MP, RING, Style, of_others
from ..words import METRICS, consensus_paper, counted, named, number, percent
from .shapes import SHORT_HEADINGS, across_qualities, along_ladder, by_scenario, metrics_by_quality

_BEST, _LEVEL = Style("best accuracy", marker=RING).dots, Style("recalls closest", "#777777", dash=":")


def parts(run: Run) -> Iterator[Part]:
    if run.consensus:
        yield _by_m(run)
        yield _at_some_m(run)
    if "distinct" in run.tables:
        yield _distinct(run)
    if run.consensus:
        yield _by_k(run)
        yield _chosen_k(run)
        yield _grid(run)
    if vote := run.method("vote"):
        yield _by_votes(run, vote)


def _rows(run: Run, scenario: Scenario, **wanted: int) -> list[Row]:
    return run.rows("recall", scenario, method=run.consensus, **wanted)


def _most_accurate(rows: Sequence[Row]) -> Row:
    """Of equals, the first."""
    best = max(row["accuracy"] for row in rows)
    return next(row for row in rows if row["accuracy"] >= best - EQUAL)


def _most_even(rows: Sequence[Row]) -> Row:
    return min(rows, key=lambda row: abs(row["recall_mp"] - row["recall_ma"]))


def _by_m(run: Run) -> Chart:
    styles = of_others(each.name for each in run.bookends)

    def series(metric: str, quality: str) -> Iterator[Series]:
        for gallery in run.bookends:
            rows = _rows(run, Scenario(gallery, quality), k=1)
            m, rate, sd = (np.array([row[name] for row in rows]) for name in ("m", metric, f"{metric}_sd"))
            sd = np.nan_to_num(sd)
            yield Series(styles[gallery.name], m, rate, rate - sd, rate + sd, "band")

    return Chart(
        name="consensus_by_m",
        title="1-consistency against the number of matchers",
        caption="A search is called MP when all m matchers return the same identity. Lines are means over "
        f"at most {counted(run.experiment.subsets, 'subset')} of each size, and bands are one standard "
        "deviation over those. The whole pool is one subset, so it has no spread.",
        source="recall",
        paper=consensus_paper("Fig. 5"),
        at=Axis("Matchers, m", "whole"),
        scope=run.scope(),
        **metrics_by_quality(run, RATES, series),
    )


def _at_some_m(run: Run) -> Table:
    sizes = sorted({2, run.pool // 2 + 1, run.pool})

    def cells(scenario: Scenario) -> Iterator[str]:
        for row in (row for m in sizes for row in _rows(run, scenario, m=m, k=1)):
            for metric in RATES:
                yield " ± ".join(filter(None, (percent(row[metric]), percent(row[f"{metric}_sd"]))))

    return Table(
        name="consensus_by_m",
        title="1-consistency at some numbers of matchers",
        caption="MP recall, MA recall and accuracy in percent: the mean ± the standard deviation over "
        "subsets.",
        source="recall",
        paper=consensus_paper("Tab. 1"),
        columns=grouped((f"m = {m}" for m in sizes), *SHORT_HEADINGS),
        **by_scenario(run, cells, run.bookends),
    )


def _distinct(run: Run) -> Table:
    def cells(scenario: Scenario) -> list[str]:
        row = run.row("distinct", scenario, m=run.pool)
        return [number(row[name], ".2f") for name in ("distinct_mp", "distinct_ma")]

    return Table(
        name="distinct_identities",
        title=f"Distinct rank-1 identities among all {run.pool} matchers",
        caption="The mean for MP and for MA searches. Consensus works as far as the two stay apart.",
        source="distinct",
        paper=consensus_paper("Tab. 2"),
        **across_qualities(run, cells, "MP", "MA"),
    )


def _sweep(rows: Sequence[Row]) -> Iterator[Mark]:
    """The three rates against k."""
    yield Level(_LEVEL, "at", _most_even(rows)["k"])
    for metric, style in zip(RATES, (MP, MA, Style(marker="D")), strict=True):
        yield Series.of(
            style._replace(label=METRICS[metric]), (row["k"] for row in rows), rows, metric, "band"
        )
    best = _most_accurate(rows)
    yield Series(_BEST, [best["k"]], [best["accuracy"]])


def _by_k(run: Run) -> Chart:
    return Chart(
        name="consensus_by_k",
        title="k-consistency of the whole pool against k",
        caption=f"A search is called MP when the {run.pool} matchers return at most k distinct identities. "
        "Bands are 95% intervals.",
        source="recall",
        paper=consensus_paper("Fig. 6"),
        panels=[
            Panel(quality, list(_sweep(_rows(run, Scenario(gallery, quality), m=run.pool))))
            for gallery in run.bookends
            for quality in run.qualities
        ],
        rows=[f"Gallery {each.name}" for each in run.bookends],
        at=Axis("Most distinct identities, k", "whole"),
        value=Axis("Rate (%)", "rate"),
        scope=run.scope(),
    )


def _chosen_k(run: Run) -> Table:
    def cells(scenario: Scenario) -> list[str]:
        rows = _rows(run, scenario, m=run.pool)
        return [number(choose(rows)["k"], ".0f") for choose in (_most_accurate, _most_even)]

    return Table(
        name="consensus_best_k",
        title="The k of best accuracy, and the k of equal error",
        caption="For the whole pool. At equal error the two recalls are closest. Of equals, the lowest k.",
        source="recall",
        paper=consensus_paper("Fig. 6"),
        **across_qualities(run, cells, "Accuracy", "Equal error"),
    )


def _grid(run: Run) -> Chart:
    def marks(scenario: Scenario) -> list[Mark]:
        rows = _rows(run, scenario)
        m, k, accuracy = ([row[name] for row in rows] for name in ("m", "k", "accuracy"))
        best = _most_accurate(rows)
        outline = best["m"] + np.array([-1, 1, 1, -1, -1]) / 2, best["k"] + np.array([-1, -1, 1, 1, -1]) / 2
        return [Cells(m, k, accuracy), Series(Style("best accuracy", "#d7191c"), *outline)]

    return Chart(
        name="consensus_grid",
        title=f"Accuracy at every m and k in {run.where}",
        caption="Means over subsets. The outlined cell is picked on the people that it is scored on, so its "
        "accuracy is optimistic; the section on choosing a pool holds people out.",
        source="recall",
        at=Axis("Matchers, m", "whole"),
        value=Axis("Distinct identities, k", "whole"),
        square=True,
        shade="Accuracy (%)",
        **along_ladder(run, marks),
    )


def _by_votes(run: Run, vote: str) -> Chart:
    return Chart(
        name="vote_by_k",
        title=f"{named(vote)} against the votes that it needs, in {run.where}",
        caption="A search is called MP when at least k of the pool return the same identity. Elsewhere in "
        "this report k is a majority. Bands are 95% intervals.",
        source="recall",
        at=Axis("Fewest votes, k", "whole"),
        value=Axis("Rate (%)", "rate"),
        **along_ladder(run, lambda scenario: _sweep(run.rows("recall", scenario, method=vote))),
    )
