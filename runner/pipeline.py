"""From a config to published results: plan, execute and reduce, with the run folder held throughout."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain

from ..analysis.settings import Analysis, Report
from ..tasks import shards
from ..tasks.errors import InputError, listing
from ..tasks.settings import Settings
from . import journal
from .compose import overridden
from .config import Config, validated
from .execution import execute
from .folder import NEXT, Folder, Record
from .lock import locked
from .planning import Plan, make_plan
from .progress import Progress
from .results import Results
from .summary import size_of


class _Reduction(Settings):
    """The part of a config that `analyze` uses. Checking it imports no data set or matcher."""

    analysis: Analysis
    report: Report = Report()


def plan_of(config: Config) -> Plan:
    from ..analysis.checks import check

    plan = make_plan(config.located(config.executor.on_cluster))
    check(config.analysis, plan.experiment, plan.cohort)
    if config.report.faces:
        from .thumbnails import check_images

        check_images(plan)
    return plan


def run_plan(plan: Plan, progress: Progress) -> Results:
    config, folder, record = plan.config, Folder(plan.config.out), Record.of(plan)
    for note in size_of(plan), *plan.notes:
        progress.note(note)
    folder.refuse_foreign()
    with locked(folder.location, progress.note) as confirm:
        folder.begin(record)
        with journal.kept(folder.location) as kept:
            execute(plan, progress, kept)
            kept.stage = "analysis"
            if config.report.faces:
                from .thumbnails import save_thumbnails

                save_thumbnails(plan)
            settings = _Reduction(analysis=config.analysis, report=config.report)
            return _reduce(folder, record, settings, progress, confirm)


def analyze(folder: Folder, overrides: Sequence[str], progress: Progress) -> Results:
    from ..analysis.checks import check

    folder.required_record()
    with locked(folder.location, progress.note) as confirm:
        record = folder.required_record()
        settings, experiment = _overridden(record, overrides), record.experiment
        if damaged := [name for name in experiment.shards() if not shards.is_whole(folder.locate(name))]:
            raise InputError(
                f"the run in {folder.location} is incomplete: {listing(damaged)} missing or damaged. "
                "`matesweep run` with its config computes what is missing."
            )
        check(settings.analysis, experiment, experiment.cohort())
        record = record.model_copy(update={"config": record.config | settings.model_dump(mode="json")})
        results = _reduce(folder, record, settings, progress, confirm)
        if folder.record(NEXT):
            progress.note("These are the results of the last finished run. A later one here is unfinished.")
        else:
            journal.close(folder.location)
        return results


def _overridden(record: Record, overrides: Sequence[str]) -> _Reduction:
    for override in overrides:
        if override.lstrip("+~").partition("=")[0].partition(".")[0] not in _Reduction.model_fields:
            raise InputError(
                f"{override}: analyze takes only analysis.* and report.* keys; use run for others"
            )
    saved = {key: record.config[key] for key in _Reduction.model_fields}
    return validated(_Reduction, overridden(saved, overrides))


def _reduce(
    folder: Folder, record: Record, settings: _Reduction, progress: Progress, confirm: Callable[[], None]
) -> Results:
    from ..analysis.files import result_files
    from ..analysis.findings import find

    with progress.stage("analysis", len(record.experiment.scenarios)) as advance:
        findings = find(record.experiment, settings.analysis, advance)
    for note in findings.notes:
        progress.note(note)
    with progress.stage("report", 1) as advance:
        files: Iterable[tuple[str, bytes]]
        files = result_files(findings, settings.report, record.config, record.notes).items()
        if settings.analysis.export:
            from ..analysis.export import score_files_of

            files = chain(files, score_files_of(record.experiment))
        earlier = folder.finish(record, files, confirm)
        advance()
    if earlier:
        progress.note(f"The results of another run were here. They are now in {earlier}.")
    if faces := folder.clear_faces():
        progress.note(f"Earlier results still hold faces, in {listing(faces)}.")
    return Results.open(folder)
