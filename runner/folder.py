"""The run folder: its record of the plan, and the swap of one run's results for another's.

Shards are named by their content, so the runs of one folder share them. Everything else belongs to one run.
The results of another stay in place until the new ones are ready, and then move to `earlier/`.
"""

import json
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, Self

import yaml
from pydantic import ValidationError

from ..tasks import shards, storage
from ..tasks.errors import InputError
from ..tasks.experiment import Experiment
from ..tasks.settings import Settings
from .planning import Plan

FORMAT = 1
PLAN, CONFIG, RESULTS = "plan.json", "config.yaml", "results.json"
NEXT = "next"
"""Holds the record of an unfinished run while the folder's results are another run's."""

_OURS = (CONFIG, RESULTS, "report.html", "probes.parquet", "galleries.parquet", "tables", "figures", "scores")
_LIBRARIES = ("matesweep", "numpy", "numba", "pyarrow", "pandas", "pillow", "onnxruntime", "statsmodels")


class TaskRecord(Settings):
    key: str
    stage: str
    label: str
    shards: tuple[str, ...]
    """Relative to OUT, but for those in the cache."""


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
        tasks = []
        for task in plan.tasks:
            names = tuple(each.removeprefix(storage.join(plan.config.out, "")) for each in task.writes)
            key = shards.fingerprint([name.rpartition("/")[2] for name in names])
            tasks.append(TaskRecord(key=key, stage=task.stage, label=task.label, shards=names))
        return cls(
            format=FORMAT,
            versions={name: version(name) for name in _LIBRARIES},
            config=plan.config.model_dump(mode="json"),
            notes=plan.notes,
            experiment=plan.experiment,
            tasks=tuple(tasks),
        )

    @property
    def key(self) -> str:
        """The same for two runs only if their tables are."""
        return shards.fingerprint(self.experiment.model_dump(exclude={"root"}), self.config["analysis"])[:12]


class Folder:
    def __init__(self, location: str) -> None:
        self.location = storage.absolute(location)

    def locate(self, *names: str) -> str:
        return storage.join(self.location, *names)

    def record(self, *below: str) -> Record | None:
        """The record at the top of the folder, or `below` it. The folder may have been moved."""
        location = self.locate(*below, PLAN)
        if not storage.is_file(location):
            return None
        try:
            values = json.loads(storage.read(location))
            if values["format"] > FORMAT:
                raise InputError(f"{self.location} is from a newer matesweep (format {values['format']})")
            values["experiment"]["root"] = self.location
            return Record.model_validate(values)
        except (ValueError, ValidationError, KeyError, TypeError):
            raise InputError(f"{location} is damaged or is not matesweep's; move it away") from None

    def required_record(self) -> Record:
        record = self.record()
        if record is None:
            raise InputError(f"{self.location} is not a run folder: it has no {PLAN}")
        return record

    def results(self) -> tuple[list[str], bool]:
        """The files that the analysis has published, and whether it got to their end."""
        if not storage.is_file(self.locate(RESULTS)):
            return [], False
        listed = json.loads(storage.read(self.locate(RESULTS)))
        return listed["files"], listed["finished"]

    def begin(self, record: Record) -> None:
        """Record a run that is about to start, leaving any results whole."""
        if self.record() is None:
            for name in _OURS:
                if storage.is_file(self.locate(name)) or storage.is_folder(self.locate(name)):
                    raise InputError(
                        f"{self.location} is not a run folder, yet has a {name}; set another out"
                    )
        self._write_record(record, *([NEXT] if self.results()[0] else []))

    def publish(self, record: Record, files: Mapping[str, bytes]) -> str | None:
        """Make these the folder's results. Returns where another run's went, if there were any."""
        earlier = self._set_aside(record)
        self._write_record(record)
        stale = [name for name in self.results()[0] if name not in files]
        self._write_results([*files, *stale], finished=False)
        for name, content in files.items():
            storage.write(self.locate(name), content)
        for name in stale:
            storage.delete(self.locate(name))
        self._write_results(list(files), finished=True)
        if (waiting := self.record(NEXT)) and waiting.key == record.key:
            for name in CONFIG, PLAN:
                storage.delete(self.locate(NEXT, name))
        return earlier

    def _set_aside(self, record: Record) -> str | None:
        """Copy, and only then delete, so that a kill at any moment leaves the results in one place."""
        old, (names, finished) = self.record(), self.results()
        if old is None or old.key == record.key or not names:
            return None
        earlier = self.locate("earlier", old.key)
        present = [name for name in names if storage.is_file(self.locate(name))]
        for name in PLAN, CONFIG, *present:
            if storage.is_file(self.locate(name)):
                storage.write(storage.join(earlier, name), storage.read(self.locate(name)))
        if finished:
            self._write_results(names, finished=False)
        for name in *present, RESULTS:
            storage.delete(self.locate(name))
        return earlier

    def _write_record(self, record: Record, *below: str) -> None:
        saved = {"format": record.format, "versions": record.versions, **record.config}
        storage.write(self.locate(*below, PLAN), record.model_dump_json(indent=1).encode())
        storage.write(self.locate(*below, CONFIG), as_yaml(saved).encode())

    def _write_results(self, names: list[str], finished: bool) -> None:
        storage.write(self.locate(RESULTS), json.dumps({"finished": finished, "files": names}).encode())


def as_yaml(values: Mapping[str, Any]) -> str:
    return yaml.safe_dump(
        dict(values), sort_keys=False, allow_unicode=True, default_flow_style=None, width=110
    )
