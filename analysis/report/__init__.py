"""The report: one HTML file, with each of its figures as PDF and PNG and each of its tables as LaTeX.

`answers` and `sections` turn the run's tables into text and plain `exhibits`. `drawing` makes figures of the
charts among those, and `markup` sets the rest.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ...tasks.settings import as_yaml
from ..findings import Findings
from ..settings import Report
from . import markup, thumbnails
from .answers import QUESTIONS, size_of
from .exhibits import Chart, Table
from .run import Run
from .sections import sections_of

_WHEREABOUTS = ("out", "cache", "executor")
"""Keys that have no say in the results."""


def report_files(
    findings: Findings, report: Report, config: Mapping[str, Any], notes: Sequence[str]
) -> dict[str, bytes]:
    """The thumbnails are among them, so that they leave OUT when a report without faces replaces this one."""
    simulated = findings.experiment.simulated
    run = Run(findings, report, thumbnails.saved(findings.experiment) if report.faces else {})
    question = QUESTIONS[report.question]
    sections = sections_of(run, first=question.sections)
    parts = [part for section in sections for part in section.parts]
    figures, remarks = _figures(run, [part for part in parts if isinstance(part, Chart)])
    page = markup.html(
        question=question.title,
        size=size_of(run),
        answer=question.answer(run),
        simulated=simulated,
        sections=sections,
        figures=figures,
        notes=[*notes, *findings.notes, *remarks],
        config=as_yaml({key: value for key, value in config.items() if key not in _WHEREABOUTS}),
    )
    return {
        **run.thumbnails,
        **{
            f"tables/{each.name}.tex": markup.latex(each, simulated)
            for each in parts
            if isinstance(each, Table)
        },
        **{f"figures/{name}.{form}": figures[name][form] for name in figures for form in ("pdf", "png")},
        "report.html": page,
    }


def _figures(run: Run, charts: Sequence[Chart]) -> tuple[dict[str, dict[str, bytes]], list[str]]:
    """And notes on what they lack."""
    if not run.report.figures:
        return {}, ["No figures, because of report.figures=false."]
    from .drawing import figures_of

    figures, notes = figures_of(charts, run.experiment.simulated, run.report.fonts)
    if run.report.faces and not run.thumbnails:
        notes.append(
            "No faces: this folder has no thumbnails. `matesweep run` with report.faces=true saves them, "
            "if the data set has images."
        )
    return figures, notes
