"""Every method of the run: what it does, and how it fares in one gallery."""

from collections.abc import Iterator

from ....tasks.experiment import Scenario
from ...settings import RATES
from ..exhibits import Axis, Chart, Panel, Part, Series, Table, plain
from ..run import Run
from ..words import heading, named, percent, rate_cell
from .shapes import RATE_HEADINGS

_RULES = {
    "consensus": "all {m} matchers return the same identity",
    "vote": "at least {k:.0f} of the {m} matchers return the same identity",
    "score": "one matcher's rank-1 score reaches a threshold",
    "gap": "one matcher's margin of rank 1 over rank 2 reaches a threshold",
    "fused": "the pool's mean standardised rank-1 score reaches a threshold",
}
_CRITERIA = {"eer": "equal error", "accuracy": "best accuracy", "matched": "false accepts of consensus"}
_FITS = {"scenario": "each scenario", "calibration": "the calibration scenario"}
_SHOWN = (*RATES, "dir")


def parts(run: Run) -> Iterator[Part]:
    if run.methods:
        yield _definitions(run)
        yield _chart(run)
        yield _table(run)


def _definitions(run: Run) -> Table:
    def row(method: str) -> list[str]:
        rule, lead = run.settings.method[method], run.lead(run.ladder[0], method)
        does = _RULES[rule.name].format_map(lead) if rule.name in _RULES else f"the rule {rule.name} says so"
        criterion, fit = (str(rule.options.get(option)) for option in ("criterion", "fit"))
        return [method, does, _CRITERIA.get(criterion, ""), _FITS.get(fit, "")]

    return Table(
        name="method_definitions",
        title="What each method does",
        caption=_fitting(run),
        labels=["Method", "Calls a search MP when", "Threshold set by", "Fitted to"],
        rows=[row(method) for method in run.methods],
    )


def _fitting(run: Run) -> str:
    settings = run.settings
    gallery, quality = settings.calibration.named(run.experiment)
    calibration = f"The calibration scenario is {named(gallery)} at {named(quality)}. "
    is_there = quality in run.qualities and any(each.name == gallery for each in run.galleries)
    unit = "once for all the matchers in each trial" if settings.pooled else "for each matcher and trial"
    people = (
        "one half of the people and scored on the other, both ways round"
        if settings.split
        else "all the people, none of whom is held out"
    )
    return calibration * is_there + (
        f"Thresholds are fitted {unit}, to {people}. One that is fitted to each scenario needs that "
        "scenario's labels, which a deployment lacks. The rates of a one-matcher method are means over the "
        "matchers."
    )


def _chart(run: Run) -> Chart:
    def dots(scenario: Scenario, metric: str) -> list[Series]:
        styles = [run.method_styles[method].dots._replace(label="") for method in run.methods]
        return [
            Series.of(style, [place], [run.lead(scenario, method)], metric)
            for place, (method, style) in enumerate(zip(run.methods, styles, strict=True))
        ]

    return Chart(
        name="all_methods",
        title=f"Every method in {run.where}",
        caption="DIR is the share of all MP searches that are accepted with the right identity. Bars are 95% "
        "intervals, and may be narrower than their markers.",
        source="recall",
        panels=[
            Panel(heading(metric), dots(scenario, metric)) for scenario in run.ladder for metric in _SHOWN
        ],
        rows=run.qualities,
        at=Axis(names=run.methods),
        value=Axis("Rate (%)", "rate"),
        scope=run.scope(run.gallery),
        sideways=True,
    )


def _table(run: Run) -> Table:
    def cells(scenario: Scenario, method: str) -> list[str]:
        row = run.lead(scenario, method)
        return [*(rate_cell(row, metric) for metric in _SHOWN), percent(row["tpir"])]

    return Table(
        name="all_methods",
        title=f"Every method in {run.where}",
        caption="In percent, with 95% intervals.",
        source="recall",
        labels=["Quality", "Method"],
        columns=plain(*RATE_HEADINGS, "DIR", "TPIR"),
        rows=[[each.quality, method, *cells(each, method)] for each in run.ladder for method in run.methods],
    )
