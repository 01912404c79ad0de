"""The Python interface. The command line calls the same functions.

from matesweep.runner.api import open_run, run

results = run("study=pose", "trials=100")
results = open_run("runs/pose")
results.tables["paired_gain"]
"""

import os

from ..analysis.settings import Analysis, Report
from ..tasks import shards
from ..tasks.errors import InputError, RunError, listing
from ..tasks.settings import Settings
from .compose import compose, merged
from .config import Config, validated
from .execution import execute, pending
from .folder import Folder, Record
from .planning import Plan, make_plan
from .progress import Progress
from .results import Results
from .summary import size_of

__all__ = ["InputError", "Plan", "Results", "RunError", "analyze", "open_run", "plan", "run"]

Path = str | os.PathLike[str]


class _Reduction(Settings):
    """The part of a config that `analyze` uses. Checking it imports no data set or matcher."""

    analysis: Analysis
    report: Report


def plan(*overrides: str, config: Path | None = None) -> Plan:
    """What `run` would do. It writes nothing in OUT."""
    return plan_of(compose(overrides, None if config is None else os.fspath(config)))


def plan_of(config: Config) -> Plan:
    from ..analysis.checks import check

    planned = make_plan(config.located(config.executor.on_cluster))
    check(config.analysis, planned.experiment, planned.cohort)
    return planned


def run(*overrides: str, config: Path | None = None, quiet: bool = False) -> Results:
    """Plan, execute what is missing, and analyse. `config` is a YAML file, and the overrides are Hydra's."""
    return run_plan(plan(*overrides, config=config), Progress(quiet))


def run_plan(planned: Plan, progress: Progress) -> Results:
    config, folder, record = planned.config, Folder(planned.config.out), Record.of(planned)
    for note in size_of(planned), *planned.notes:
        progress.note(note)
    folder.begin(record)
    (cohort_shard,) = planned.experiment.locate(planned.experiment.cohort_shard)
    if not shards.is_whole(cohort_shard):
        shards.write(cohort_shard, planned.cohort.table)
    work = pending(planned.tasks)
    progress.note(f"{len(work):,} of {len(planned.tasks):,} tasks to run.")
    execute(work, config.executor, progress)
    if config.report.faces:
        from .thumbnails import save_thumbnails

        save_thumbnails(planned)
    return _reduce(folder, record, _Reduction(analysis=config.analysis, report=config.report), progress)


def analyze(out: Path, *overrides: str, quiet: bool = False) -> Results:
    """Make the tables and the report again from OUT alone. The overrides stay in force afterwards."""
    from ..analysis.checks import check

    folder = Folder(os.fspath(out))
    record = folder.required_record()
    for override in overrides:
        if override.lstrip("+~").partition("=")[0].partition(".")[0] not in _Reduction.model_fields:
            raise InputError(
                f"{override}: analyze takes only analysis.* and report.* keys; use run for others"
            )
    values = merged({key: record.config[key] for key in _Reduction.model_fields}, overrides)
    settings = validated(_Reduction, {key: values[key] for key in _Reduction.model_fields})
    experiment = record.experiment
    if damaged := [name for name in experiment.shards() if not shards.is_whole(folder.locate(name))]:
        raise InputError(
            f"the run in {folder.location} is incomplete: {listing(damaged)} missing or damaged. "
            "`matesweep run` with its config computes what is missing."
        )
    check(settings.analysis, experiment, experiment.cohort())
    record = record.model_copy(update={"config": record.config | settings.model_dump(mode="json")})
    return _reduce(folder, record, settings, Progress(quiet))


def open_run(out: Path) -> Results:
    """A finished run."""
    return Results.open(Folder(os.fspath(out)))


def _reduce(folder: Folder, record: Record, settings: _Reduction, progress: Progress) -> Results:
    from ..analysis.files import result_files
    from ..analysis.findings import find

    with progress.stage("analysis", len(record.experiment.scenarios)) as advance:
        findings = find(record.experiment, settings.analysis, advance)
    for note in findings.notes:
        progress.note(note)
    with progress.stage("report", 1) as advance:
        files = result_files(findings, settings.report, record.config, record.notes)
        advance()
    if earlier := folder.publish(record, files):
        progress.note(f"The results of another run were here. They are now in {earlier}.")
    if settings.analysis.export:
        from ..analysis.export import write_scores

        write_scores(record.experiment)
    return Results.open(folder)
