"""`matchers=python`: the user's factory turns each checkpoint into a function from faces to embeddings."""

import importlib
import inspect
import posixpath
import pydoc
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field, model_validator

from .. import storage, usercode
from ..checkpoints import File
from ..errors import InputError
from ..images import CROP
from ..networks import Model, Network
from ..preprocessing import Preprocessing, Side
from ..settings import Location, OneOrMore, Settings
from .models import ModelPool


class Factory(Settings):
    """A function or class, and its keyword arguments as further keys. Its name alone will do.

    It gets a checkpoint's path, and `device` and `threads` if it has parameters of those names.
    """

    model_config = ConfigDict(extra="allow")

    target: str = Field(alias="_target_")

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"_target_": value} if isinstance(value, str) else value


@dataclass(frozen=True, kw_only=True)
class PythonModel(Model):
    # PyTorch keeps `no_grad` and the current device for each thread.
    concurrent: ClassVar[bool] = False

    factory: Factory
    sources: tuple[str, ...]
    code: tuple[str, ...]
    """The names and digests of the source files."""

    def key(self) -> object:
        return super().key(), self.factory.model_dump(), self.code

    def load(self, threads: int) -> Network:
        factory, code = _resolve(self.factory.target, self.sources)
        if code != self.code:
            raise InputError(f"the source of {self.factory.target} changed during the run; run again")
        parameters = usercode.parameters(factory)
        offered = {"device": self.device, "threads": threads}
        options = {name: value for name, value in offered.items() if name in parameters}
        with (
            _on_disk(self.file.verified()) as path,
            _blaming(f"{self.factory.target} on {self.file.location}"),
        ):
            function = factory(path, **options | (self.factory.model_extra or {}))

        def network(tensor: NDArray[Any]) -> Any:
            with _blaming(f"the model of {self.file.location}"):
                return np.asarray(function(tensor))

        return network


class PythonPool(ModelPool):
    factory: Factory
    sources: Annotated[tuple[Location, ...], OneOrMore] = ()
    """The modules and packages of the user's that the factory needs. They can be imported by their names,
    a change to one embeds again, and `submit` ships them."""
    size: Side | None = None
    """Without a preset, models get uint8 RGB faces of shape (batch, size, size, 3). The default is 112."""

    @model_validator(mode="after")
    def _stated_once(self) -> Self:
        if self.preset and self.size:
            raise ValueError("size is for models without a preset; a preset has its own")
        if "device" in (self.factory.model_extra or {}):
            raise ValueError("the factory gets its device from matchers.device")
        return self

    def model(self, location: str) -> Model:
        factory, code = _resolve(self.factory.target, self.sources)
        if self.device != "cpu" and "device" not in usercode.parameters(factory):
            raise InputError(
                f"matchers.device={self.device}: {self.factory.target} has no `device` parameter"
            )
        raw = Preprocessing(size=self.size or CROP, layout="NHWC", channels="RGB", mean=(0,), std=(1,))
        return PythonModel(
            file=File.at(location),
            preprocessing=self.preset or raw,
            dtype="float32" if self.preset else "uint8",
            batch=self.batch or 32,
            device=self.device,
            mirror=self.mirror,
            factory=self.factory,
            sources=self.sources,
            code=code,
        )


def _resolve(target: str, sources: tuple[str, ...]) -> tuple[Callable[..., Any], tuple[str, ...]]:
    """The factory, and the digests of its own file and of the declared ones."""
    files = [file for source in sources for file in _files(source)]
    sys.path += sorted(set(map(storage.parent, sources)) - set(sys.path))
    importlib.invalidate_caches()
    loaded = usercode.loaded_files()
    try:
        # Unlike pkgutil's resolver, this one tells a missing module from one whose own imports fail.
        factory = pydoc.locate(target)
    except pydoc.ErrorDuringImport as error:
        raise InputError(f"matchers.factory: cannot import {target}: {error}") from error
    if not inspect.isfunction(factory) and not inspect.ismethod(factory) and not inspect.isclass(factory):
        raise InputError(
            f"matchers.factory: there is no function or class {target}; is its file in matchers.sources?"
        )
    files.append(usercode.file_of(factory))
    usercode.remember(files, loaded)
    return factory, tuple(
        sorted(f"{posixpath.basename(file)} {usercode.digest(file)}" for file in set(files))
    )


def _files(source: str) -> list[str]:
    if not storage.is_local(source):
        raise InputError(f"matchers.sources: Python cannot import {source}; give a path on disk")
    if not storage.is_folder(source):
        return [source]
    found = storage.files(source)
    return [
        storage.join(source, file) for file in found if not (storage.is_hidden(file) or "__pycache__" in file)
    ]


@contextmanager
def _on_disk(location: str) -> Iterator[str]:
    if storage.is_local(location):
        yield location
        return
    with TemporaryDirectory() as folder:
        storage.write(path := storage.join(folder, posixpath.basename(location)), storage.read(location))
        yield path


@contextmanager
def _blaming(what: str) -> Iterator[None]:
    """Turns an error in the user's code into one message, with the line that raised it."""
    try:
        yield
    except Exception as error:
        line = traceback.extract_tb(error.__traceback__)[-1]
        raise InputError(
            f"{what} failed: {type(error).__name__}: {error} ({line.filename}, line {line.lineno})"
        ) from error
