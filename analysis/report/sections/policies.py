"""Gains in rank-1 accuracy, as the pose paper reports them, and the menus that the policies drew."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..exhibits import Axis, Chart, Level, Panel, Part, Series, Table, grouped, plain
from ..run import Row, Run, matching, mean, records
from ..styles import GREY, MA, MP, Style
from ..words import counted, named
from .gains import MONTE_CARLO, ZERO, gain_table

_MOST_CONTRASTS, _MOST_NAMES, _MENUS = 4, 48, 3


def parts(run: Run) -> Iterator[Part]:
    if rows := matching(run.gains, metric="rank1"):
        yield _table(run, rows)
    if people := _differences(run, "person_gain"):
        yield _by_person(run, people)
    if run.experiment.trials > 1 and (trials := _differences(run, "trial_gain")):
        yield _by_trial(run, trials)
    if len(run.policies) > 1:
        yield _menus(run)


def _table(run: Run, rows: Sequence[Row]) -> Table:
    columns = [
        *plain("First", "Second", "Gain", "SE"),
        ("95% interval", "HC3"),
        *plain("MC error", "Trials' range"),
        *grouped(["People"], "All", "Better", "Worse", "Equal"),
    ]
    return gain_table(
        run,
        rows,
        columns,
        name="rank1_gains",
        title="Paired gains in rank-1 accuracy",
        caption="The first side minus the second, in points, from an intercept-only OLS on each person's "
        f"difference, with HC3 errors and a t interval. {MONTE_CARLO} People weigh equally in each trial "
        "too.",
        paper="Table 1 of the pose-coverage paper",
    )


def _differences(run: Run, table: str) -> dict[str, list[Row]]:
    """By contrast, in the run's one gallery at its first quality."""
    if (frame := run.tables.get(table)) is None:
        return {}
    for column, value in ("gallery", run.gallery.name), ("quality", run.qualities[0]):
        frame = frame[frame[column].isna() | (frame[column] == value)]
    rows = [row for row in records(frame) if run.is_at(row, run.ladder[0])]
    contrasts = list(dict.fromkeys(row["contrast"] for row in rows))[:_MOST_CONTRASTS]
    return {each: matching(rows, contrast=each) for each in contrasts}


def _scope(run: Run, contrasts: Sequence[str]) -> str:
    """What the contrasts do not vary."""
    varied = {run.contrasts[each].varies for each in contrasts}
    at = {"gallery": run.gallery.name, "quality": run.qualities[0]}
    at |= {"policy": run.policies[0]} if len(run.policies) > 1 else {}
    text = ", ".join(f"{name} {value}" for name, value in at.items() if varied != {name})
    return text + ", unless varied" * (len(varied) > 1)


def _by_person(run: Run, differences: dict[str, list[Row]]) -> Chart:
    gains = {name: {row["identity"]: row["gain"] for row in rows} for name, rows in differences.items()}
    first, *others = gains.values()
    few = len(first) <= _MOST_NAMES and all(each.keys() == first.keys() for each in others)
    names = sorted(first, key=first.__getitem__) if few else []

    def panel(own: dict[str, float]) -> Panel:
        if few:
            series = Series(
                MP.dots._replace(label="one person"), range(len(own)), [own[each] for each in names]
            )
        else:
            series = Series(Style("people", MP.colour), range(1, len(own) + 1), sorted(own.values()))
        return Panel("", [ZERO, series, _mean(list(own.values()))])

    return Chart(
        name="gain_by_person",
        title="Each person's difference in rank-1 accuracy",
        caption="A person's value is the mean over their probes, the matchers and the trials. Above zero "
        "favours the first side.",
        source="person_gain",
        panels=[panel(each) for each in gains.values()],
        rows=list(gains),
        at=Axis("Person", names=names) if few else Axis("People, in order of their gain", "whole"),
        value=Axis("Gain (points)", "points", shared="row"),
        scope=_scope(run, list(gains)),
    )


def _by_trial(run: Run, differences: dict[str, list[Row]]) -> Chart:
    def panel(rows: Sequence[Row]) -> Panel:
        trials, gains = ([row[name] for row in rows] for name in ("trial", "gain"))
        return Panel("", [ZERO, Series(Style("one trial", GREY, "o").dots, trials, gains), _mean(gains)])

    return Chart(
        name="gain_by_trial",
        title="The gain in rank-1 accuracy in each trial",
        caption="Each trial draws the galleries again, for the same people and probes. The spread is what a "
        "single gallery may give.",
        source="trial_gain",
        panels=[panel(rows) for rows in differences.values()],
        rows=list(differences),
        at=Axis("Trial", "whole"),
        value=Axis("Gain (points)", "points", shared="row"),
        scope=_scope(run, list(differences)),
    )


def _mean(gains: Sequence[float]) -> Level:
    return Level(Style("mean", MA.colour, dash="--"), "value", mean(gains))


def _menus(run: Run) -> Table:
    cohort, rows = run.experiment.cohort(), []
    person = cohort.person[cohort.candidates]
    for own in np.unique(person)[:_MENUS]:
        places = np.flatnonzero(person == own)
        identity = cohort.column("identity", cohort.candidates[places])[0].as_py()
        for policy in run.policies:
            slots = run.experiment.enrolment(policy).slot[0, places]
            menu = cohort.images(cohort.candidates[places[np.argsort(slots)[: run.gallery.depth]]])
            rows += [[identity, policy, str(slot), image] for slot, image in enumerate(menu, start=1)]
    return Table(
        name="menus",
        title="The first trial's menus for a few identities",
        caption=f"Each policy's first {counted(run.gallery.depth, 'choice')}. {named('enrolment.parquet')} "
        "has the menu of every identity, policy and trial.",
        labels=["Identity", "Policy", "Slot", "Image"],
        rows=rows,
    )
