"""What the commands print. Names from users' files are never read as markup."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..tasks.settings import as_yaml
from .executors import Work
from .results import Results, Sweep
from .status import Status

if TYPE_CHECKING:
    import pandas as pd

    from .planning import Plan

_MOST_GAINS = 12


def console() -> Console:
    screen = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not screen.is_terminal:
        screen.width = 1000
    return screen


def table(title: str, header: Iterable[object], rows: Iterable[Iterable[object]]) -> Table:
    shown = Table(title=Text(title), title_justify="left", box=box.SIMPLE_HEAD, min_width=len(title))
    for name in header:
        shown.add_column(Text(str(name)), overflow="fold")
    for row in rows:
        shown.add_row(*(Text(str(cell)) for cell in row))
    return shown


def size_of(plan: Plan) -> str:
    cohort, experiment = plan.cohort, plan.experiment
    return (
        f"{'Simulated data: ' if experiment.simulated else ''}{cohort.is_enrolled.sum():,} identities, "
        f"{len(cohort.candidates):,} candidates, {len(cohort.probes):,} probes (queries). "
        f"Scenarios: {len(experiment.scenarios):,}. Matchers: {len(experiment.matchers)}. "
        f"Subsets: {experiment.subset_count:,}. Trials: {experiment.trials:,}."
    )


def show_plan(plan: Plan, work: Sequence[Work]) -> None:
    screen, experiment = console(), plan.experiment
    screen.print(as_yaml(plan.config.model_dump(mode="json")))
    screen.print(size_of(plan), *plan.notes, f"Matchers: {', '.join(experiment.matchers)}\n", sep="\n")
    qualities = " ".join(experiment.qualities)
    rows = ((each.policy, each.name, each.depth, each.identities, qualities) for each in experiment.galleries)
    screen.print(table("Scenarios", ("policy", "gallery", "depth", "identities", "qualities"), rows))
    tasks, to_run = Counter(task.stage for task in plan.tasks), Counter(each.task.stage for each in work)
    counts = ((stage, count, count - to_run[stage], to_run[stage]) for stage, count in tasks.items())
    screen.print(table("Tasks", ("stage", "tasks", "done", "to run"), counts))


def show_results(results: Results) -> None:
    screen, tables = console(), results.tables
    mark = " (simulated data)" if results.simulated else ""
    question = results.config["report"]["question"]
    if question in ("policies", "depth"):
        title = f"Rank-1 accuracy, people weighed equally{mark}"
        screen.print(_pivot(title, tables["identification"], "rank1", ["quality", "gallery"], "policy"))
    else:
        recall = tables["recall"]
        lead = recall[recall["lead"]]
        if question == "size":
            screen.print(_pivot(f"MA recall{mark}", lead, "recall_ma", ["method", "quality"], "gallery"))
        elif len(lead):
            # A mean over some galleries cannot stand beside one over all.
            galleries = lead.groupby(["method", "quality"])["method"].transform("size")
            lead = lead.assign(accuracy=lead["accuracy"].where(galleries == galleries.max()))
            title = f"Accuracy, mean over galleries{mark}"
            screen.print(_pivot(title, lead, "accuracy", ["method"], "quality"))
    gains = tables["paired_gain"]
    if 0 < len(gains) <= _MOST_GAINS:
        screen.print(_gains(gains, mark))
    screen.print(f"Tables: {results.out}/tables\nReport: {results.report}")


def show_sweep(sweep: Sweep) -> None:
    for name, results in sweep.runs.items():
        console().print(f"\n{name}\n")
        show_results(results)
    console().print(f"\nCombined tables: {sweep.out}/tables")


def show_status(statuses: Sequence[Status]) -> None:
    screen = console()
    for status in statuses:
        journal = status.journal
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(journal.updated))
        seen = f" (process {journal.pid} on {journal.host}, last heard {when})" if journal.pid else ""
        at = f" at {journal.stage}" if journal.stage and journal.state != "finished" else ""
        screen.print(f"{status.out}: {status.state}{at}{seen}")
        if status.stages:
            screen.print(table("", ("stage", "tasks", "done", "running", "failed"), status.stages))
        lines = [f"Running: {label}" for label in journal.running if status.state == "running"]
        lines += [f"Failed: {label}" for label in journal.failed]
        lines += [f"Error: {journal.error}"] if journal.error else []
        lines += ["Run it again to resume."] if status.state in ("killed", "interrupted", "damaged") else []
        for line in lines:
            screen.print(line)


def _pivot(title: str, frame: pd.DataFrame, value: str, rows: list[str], column: str) -> Table:
    means = frame.pivot_table(value, rows, column, sort=False)
    cells = means.map(lambda rate: "" if math.isnan(rate) else f"{rate:.4f}").reset_index()
    return table(title, cells.columns, cells.itertuples(index=False))


def _gains(gains: pd.DataFrame, mark: str) -> Table:
    rows = (
        (
            gain["contrast"],
            " ".join(gain[["policy", "gallery", "quality", "method"]].dropna()),
            gain["metric"],
            f"{gain['estimate']:+.4f}",
            f"[{gain['ci_low']:+.4f}, {gain['ci_high']:+.4f}]" if math.isfinite(gain["se"]) else "",
            gain["people"],
        )
        for _, gain in gains.iterrows()
    )
    header = "contrast", "at", "metric", "gain", "95% HC3 t interval", "people"
    return table(f"Paired gain{mark}", header, rows)
