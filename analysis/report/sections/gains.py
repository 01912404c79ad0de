"""Paired gains in the open-set rates, and the table that they share with those in rank-1 accuracy."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from ....tasks.experiment import Scenario
from ...contrasts import SCENARIO
from ..exhibits import Axis, Chart, Level, Mark, Part, Series, Table, dodged, grouped, plain
from ..run import Row, Run, matching
from ..styles import GREY, Style
from ..verdicts import ABOVE, BELOW, UNCLEAR, verdict
from ..words import METRICS, bracket, capital, heading, named, percent, points
from .shapes import along_ladder

ZERO = Level(Style(colour=GREY), "value", 0)
MONTE_CARLO = (
    "MC error is the standard error of the mean over trials. It measures the luck of the drawn galleries, "
    "which the intervals leave out."
)
_VARIED = "\N{EN DASH}"
_INTERVALS = (
    "The HC3 t interval takes a fitted threshold as known. The bootstrap resamples people and fits it again."
)
_COLUMNS: dict[str, Callable[[Row], str]] = {
    "First": lambda row: percent(row["first"], 2),
    "Second": lambda row: percent(row["second"], 2),
    "Gain": lambda row: points(row["estimate"], 2),
    "SE": lambda row: percent(row["se"], 2),
    "HC3": lambda row: _range(row, "ci_low", "ci_high"),
    "Bootstrap": lambda row: _range(row, "boot_low", "boot_high"),
    "MC error": lambda row: percent(row["mc_error"], 2),
    "Trials' range": lambda row: _range(row, "trial_min", "trial_max"),
    "People": lambda row: f"{row['people']:,}",
    "All": lambda row: f"{row['people']:,}",
    "Better": lambda row: f"{row['better']:,}",
    "Worse": lambda row: f"{row['worse']:,}",
    "Equal": lambda row: f"{row['equal']:,}",
}
_RATE_COLUMNS = [
    *plain("First", "Second", "Gain"),
    *grouped(["95% interval"], "HC3", "Bootstrap"),
    *plain("MC error", "People"),
]


def parts(run: Run) -> Iterator[Part]:
    rows = [row for row in run.gains if row["metric"] != "rank1"]
    if not rows:
        return
    metric = _main_metrics(rows)
    main = [
        row
        for row in rows
        if row["metric"] == metric[row["contrast"]] and any(run.is_at(row, each) for each in run.ladder)
    ]
    if between_methods := [row for row in main if run.contrasts[row["contrast"]].varies == "method"]:
        yield _chart(run, between_methods)
    caption = (
        f"The first side minus the second, in points, over the people on both. {_INTERVALS} {MONTE_CARLO}"
    )
    yield gain_table(run, main, _RATE_COLUMNS, caption, name="paired_gains", title="The main paired gains")
    if len(rows) > len(main):
        yield _tally(rows)
        title = "All the paired gains in open-set rates"
        yield gain_table(run, rows, _RATE_COLUMNS, caption, name="paired_gains_all", title=title)


def gain_table(
    run: Run, rows: Sequence[Row], columns: Sequence[tuple[str, str]], caption: str, **exhibit: str
) -> Table:
    """What all the rows have in common goes into the caption, to keep the table narrow."""
    names = [name for name in (*SCENARIO, "method", "metric") if name != "policy" or len(run.policies) > 1]
    labels = {name: [_label(row, name) for row in rows] for name in names}
    common = {name: each[0] for name, each in labels.items() if len(set(each)) == 1}
    own = [each for name, each in labels.items() if name not in common]
    stated = ", ".join(f"{name} {named(each)}" for name, each in common.items() if each != _VARIED)
    return Table(
        **exhibit,
        caption=f"{capital(stated)}. " * bool(stated) + caption,
        source="paired_gain",
        labels=["Contrast", *(name.title() for name in labels if name not in common)],
        columns=columns,
        rows=[
            [row["contrast"], *at, *(_COLUMNS[name](row) for _, name in columns)]
            for row, *at in zip(rows, *own, strict=True)
        ],
    )


def _label(row: Row, name: str) -> str:
    if name == "metric":
        return METRICS[row[name]]
    return row[name] if isinstance(row[name], str) else _VARIED


def gain_series(style: Style, at: Sequence[float], rows: Sequence[Row], interval: str = "ci") -> Series:
    columns = ([row[name] for row in rows] for name in ("estimate", f"{interval}_low", f"{interval}_high"))
    return Series(style, at, next(columns), next(columns), next(columns))


def _range(row: Row, low: str, high: str) -> str:
    return bracket(points(row[low], 2), points(row[high], 2))


def _main_metrics(rows: Sequence[Row]) -> dict[str, str]:
    """For each contrast: accuracy, or else its first."""
    main = {row["contrast"]: row["metric"] for row in reversed(rows)}
    return main | {row["contrast"]: "accuracy" for row in matching(rows, metric="accuracy")}


def _chart(run: Run, rows: Sequence[Row]) -> Chart:
    names = {row["contrast"]: f"{row['contrast']}, {METRICS[row['metric']]}" for row in rows}
    intervals = {"ci": Style("HC3 t interval", marker="o")}
    if any(points(row["boot_low"]) for row in rows):
        intervals["boot"] = Style("bootstrap, thresholds refitted", "#cc6677", "s")

    def marks(scenario: Scenario) -> Iterator[Mark]:
        yield ZERO
        for place, (interval, style) in enumerate(intervals.items()):
            at = dict(zip(names, dodged(range(len(names)), place, len(intervals), apart=0.34), strict=True))
            own = matching(rows, quality=scenario.quality)
            own = [row for row in own if interval == "ci" or points(row["boot_low"])]
            yield gain_series(style.dots, [at[row["contrast"]] for row in own], own, interval)

    return Chart(
        name="paired_gains",
        title=f"Paired gains between methods in {run.where}",
        caption=f"Right of zero favours the first method. Bars are 95% intervals. {_INTERVALS}",
        source="paired_gain",
        at=Axis(names=list(names.values())),
        value=Axis("Gain (points)", "points", shared="panel"),
        sideways=True,
        **along_ladder(run, marks),
    )


def _tally(rows: Sequence[Row]) -> Table:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for row in rows:
        counts[row["contrast"], row["metric"]][verdict(row)] += 1
    contrasts, metrics = (dict.fromkeys(each) for each in zip(*counts, strict=True))

    def cells(contrast: str) -> Iterator[str]:
        for metric in metrics:
            count = counts.get((contrast, metric))
            yield from (str(count[side]) if count else "" for side in (ABOVE, UNCLEAR, BELOW))

    return Table(
        name="gain_verdicts",
        title="Where the paired gains are clear",
        caption="The number of comparisons, over all the scenarios, in which every 95% interval of a gain "
        "lies above zero, in which every one lies below it, and the rest.",
        source="paired_gain",
        labels=["Contrast"],
        columns=grouped(map(heading, metrics), ABOVE, UNCLEAR, BELOW),
        rows=[[contrast, *cells(contrast)] for contrast in contrasts],
    )
