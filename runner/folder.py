"""The run folder: its record of the plan, and its results.

Shards are named by their content, so the runs of one folder share them. Everything else belongs to one run.
The results of another stay in place until the new ones are ready, and then move to `earlier/`.
"""

import json
import re
from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Self

from ..tasks import shards, storage
from ..tasks.errors import InputError
from ..tasks.experiment import Experiment
from ..tasks.settings import Settings, as_yaml
from .journal import STATUS
from .shelf import EARLIER, RESULTS, Shelf

if TYPE_CHECKING:
    from .planning import Plan

FORMAT = 1
PLAN, CONFIG = shards.PLAN, "config.yaml"
SWEEP = "sweep.json"
"""Marks the folder of a multirun, whose runs are its subfolders."""
NEXT = "next"
"""Holds the record of an unfinished run while the folder has results."""

_WAITING = f"{NEXT}/{CONFIG}", f"{NEXT}/{PLAN}"
_THUMBNAIL = re.compile(r"thumbnails/[0-9a-f]{12}/[0-9a-f]{12}\.png")
_LISTS = "probes.parquet", "galleries.parquet", "enrolment.parquet"
_OURS = PLAN, SWEEP, CONFIG, RESULTS, STATUS, NEXT, *_LISTS, "report.html", "tables", "figures", "scores"
_LIBRARIES = ("matesweep", "numpy", "numba", "pyarrow", "pandas", "pillow", "onnxruntime", "statsmodels")


class TaskRecord(Settings):
    key: str
    stage: str
    label: str
    shards: tuple[str, ...]
    """Relative to OUT, but for those in the cache."""
    intermediate: bool = False
    """Its shards are in the cache, and the analysis does not need them."""


class Record(Settings):
    """The content of plan.json: all that `analyze` and `status` know of a run."""

    format: int
    versions: dict[str, str]
    config: dict[str, Any]
    notes: tuple[str, ...]
    experiment: Experiment
    tasks: tuple[TaskRecord, ...]

    @classmethod
    def of(cls, plan: Plan) -> Self:
        inside = storage.join(plan.config.out, "")
        tasks = (
            TaskRecord(
                key=shards.fingerprint([each.rpartition("/")[2] for each in task.writes]),
                stage=task.stage,
                label=task.label,
                shards=tuple(each.removeprefix("" if task.intermediate else inside) for each in task.writes),
                intermediate=task.intermediate,
            )
            for task in plan.tasks
        )
        return cls(
            format=FORMAT,
            versions={name: _version(name) for name in _LIBRARIES},
            config=plan.config.model_dump(mode="json"),
            notes=plan.notes,
            experiment=plan.experiment,
            tasks=tuple(tasks),
        )

    @property
    def key(self) -> str:
        """The same for two runs only if their tables are."""
        return shards.fingerprint(self.experiment.model_dump(exclude={"root"}), self.config["analysis"])[:12]

    def files(self) -> dict[str, bytes]:
        saved = {"format": self.format, "versions": self.versions, **self.config}
        return {PLAN: self.model_dump_json(indent=1).encode(), CONFIG: as_yaml(saved).encode()}


class Folder(Shelf):
    def record(self, *below: str) -> Record | None:
        """The record at the top of the folder, or `below` it. The folder may have been moved."""
        content = storage.read_if_there(self.locate(*below, PLAN))
        if content is None:
            return None
        try:
            values = json.loads(content)
            if values["format"] > FORMAT:
                raise InputError(f"{self.location} is from a newer matesweep (format {values['format']})")
            values["experiment"]["root"] = self.location
            return Record.model_validate(values)
        except ValueError, KeyError, TypeError:
            raise self.damaged("/".join([*below, PLAN])) from None

    def required_record(self) -> Record:
        if record := self.record():
            return record
        if self.has(SWEEP):
            raise InputError(f"{self.location} holds a multirun; its runs are its subfolders")
        raise InputError(f"{self.location} is not a run folder: it has no {PLAN}")

    def refuse_foreign(self, mark: str = PLAN) -> None:
        """Refuse a folder that lacks `mark`, yet has something that a run would write over."""
        if mark == PLAN and self.record():
            return
        # Another run may be starting here, and writes its mark first.
        if (taken := next(filter(self.has, _OURS), None)) and not self.has(mark):
            kind = "a run folder" if mark == PLAN else "a multirun's folder"
            raise InputError(f"{self.location} is not {kind}, yet has a {taken}; set another out")

    def begin(self, record: Record) -> None:
        """Record a run that is about to start, leaving any results whole."""
        below = [NEXT] if self.contents().files else []
        for name, content in record.files().items():
            storage.write(self.locate(*below, name), content)
        if not below:
            self.remove(*_WAITING)
        for folder in {"", *(name.partition("/")[0] for name in record.experiment.shards())}:
            storage.delete_partials(self.locate(folder))

    def finish(
        self, record: Record, files: Iterable[tuple[str, bytes]], confirm: Callable[[], None]
    ) -> str | None:
        """Publish a run's results. Returns where another run's went, if there were any."""
        earlier = self.publish(record.key, record.files(), files, confirm)
        if (waiting := self.record(NEXT)) and waiting.key == record.key:
            self.remove(*_WAITING)
        return earlier

    def clear_faces(self) -> list[str]:
        """Delete the thumbnails that a stopped run left. Returns the earlier results that have some."""
        saved = (f"thumbnails/{name}" for name in storage.files(self.locate("thumbnails")))
        self.remove(*set(filter(_THUMBNAIL.fullmatch, saved)) - set(self.contents().files))
        earlier = (
            f"{EARLIER}/{key}" for key in sorted(storage.listed(self.locate(EARLIER), recursive=False))
        )
        return [self.locate(each) for each in earlier if self.has(f"{each}/thumbnails")]


def _version(library: str) -> str:
    try:
        return version(library)
    except ImportError:
        return version(f"{library}-gpu")
