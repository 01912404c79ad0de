"""The code that goes to a cluster: matesweep itself, and of the user's only what the config names."""

import importlib.util
import os
import shutil
import site
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from importlib.resources import files
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ...tasks import storage
from ...tasks.embed import EmbedTask
from ...tasks.errors import InputError
from ...tasks.matchers.python import PythonModel
from ...tasks.task import Task
from ..executors import Needs

JOB = "MATESWEEP_JOB"
"""Set in a submitted job, whose code is on the cluster already."""
_PACKAGES = ("conf", "runner", "tasks", "analysis")
_LEFT_OUT = shutil.ignore_patterns(".*", "__pycache__")


class Parcel(NamedTuple):
    package: Path
    """matesweep travels alone, so that a node keeps it and its compiled loops from job to job."""
    home: Path
    """The working folder of the driver and the workers."""
    users: list[str]
    """The user's files and folders in it."""

    @property
    def runtime_env(self) -> dict[str, Any]:
        return {"py_modules": [str(self.package)], "working_dir": str(self.home)}


def in_job() -> bool:
    return JOB in os.environ


@contextmanager
def parcel(needs: Sequence[Needs]) -> Iterator[Parcel]:
    """Copies in a scratch folder, for Ray to upload."""
    with TemporaryDirectory() as scratch:
        package, home = Path(scratch, "matesweep"), Path(scratch, "home")
        for name in _PACKAGES:
            shutil.copytree(str(files(f"matesweep.{name}")), package / name, ignore=_LEFT_OUT)
        # As a regular package it cannot merge with a matesweep that is installed on the node.
        (package / "__init__.py").touch()
        metadata = f"Metadata-Version: 2.1\nName: matesweep\nVersion: {version('matesweep')}\n"
        storage.write(str(home / "matesweep.dist-info/METADATA"), metadata.encode())
        users = _users_code(needs)
        for name, source in users.items():
            _copy(source, home / name)
        yield Parcel(package, home, sorted(users))


def landed(source: str) -> str:
    """Where a declared source is, in a process on the cluster."""
    return os.path.abspath(os.path.basename(source))


def with_landed_sources(task: Task) -> Task:
    if isinstance(task, EmbedTask) and isinstance(task.model, PythonModel):
        return replace(task, model=replace(task.model, sources=tuple(map(landed, task.model.sources))))
    return task


def modules_of(names: Iterable[str]) -> dict[str, Path]:
    """The module that holds each dotted name, and its packages' `__init__.py`, by their importable paths.

    What is installed in the environment is left out: nodes install it too.
    """
    installed = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    found = {}
    for name in names:
        parts = name.replace(":", ".").split(".")
        if parts[0] == "__main__":
            raise InputError(f"Ray's workers cannot import {name}; move it to a module")
        for module in accumulate(parts, "{}.{}".format) if parts[0] != "matesweep" else ():
            if (spec := importlib.util.find_spec(module)) is None:
                break
            is_package = spec.submodule_search_locations is not None
            if spec.has_location and not any(map(Path(str(spec.origin)).is_relative_to, installed)):
                file, folders = Path(str(spec.origin)), module.split(".")[: None if is_package else -1]
                found["/".join([*folders, file.name])] = file
            if not is_package:
                break
    return found


def _users_code(needs: Sequence[Needs]) -> dict[str, Path]:
    declared: dict[str, Path] = {}
    for source in (Path(source) for each in needs for source in each.sources):
        if not source.exists():
            raise InputError(f"the source {source} does not exist")
        if declared.setdefault(source.name, source) != source:
            raise InputError(f"the sources {source} and {declared[source.name]} have the same name")
    importable = {name.removesuffix(".py") for name in declared}
    names = (name for each in needs for name in each.names if name.partition(".")[0] not in importable)
    return modules_of(names) | declared


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=_LEFT_OUT, ignore_dangling_symlinks=True)
    else:
        shutil.copyfile(source, target)
