"""The schema of a config: every key, its type and its default."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from platformdirs import user_cache_dir
from pydantic import BaseModel, Field, SerializeAsAny, ValidationError, model_validator
from pydantic_core import ErrorDetails

from ..analysis.settings import Analysis, Report
from ..tasks import storage
from ..tasks.datasets import Dataset
from ..tasks.errors import InputError
from ..tasks.galleries import GallerySettings
from ..tasks.matchers import Pool
from ..tasks.qualities import ORIGINAL, Quality
from ..tasks.settings import Count, Distinct, Location, OneOrMore, Settings, Whole
from .executors import Executor


class Search(Settings):
    block: Count = 2**19
    """The most gallery images in one search task."""


class Config(Settings):
    study: str
    dataset: SerializeAsAny[Dataset]
    matchers: SerializeAsAny[Pool]
    qualities: Literal["auto"] | Annotated[tuple[str, ...], OneOrMore, Distinct, Field(min_length=1)] = "auto"
    """`auto` is those that the matchers' files hold, or else the paper's four."""
    quality: dict[str, Quality]
    """The definition of each quality."""
    canvas: Annotated[Count, Field(le=4096)] = 112
    """The side of the square on which a probe is degraded."""
    galleries: GallerySettings = GallerySettings()
    trials: Annotated[Count, Field(le=10_000)] = 5
    seed: Whole = 0
    subsets: Annotated[Count, Field(le=100_000)] = 252
    """The most subsets of each size that consensus is averaged over."""
    ranks: Annotated[Count, Field(le=1000)] = 2
    search: Search = Search()
    analysis: Analysis
    report: Report = Report()
    executor: SerializeAsAny[Executor]
    out: Location = ""
    cache: Location = ""

    @model_validator(mode="after")
    def _check_qualities(self) -> Self:
        if self.quality.get(ORIGINAL, Quality()) != Quality():
            raise ValueError(f"quality.{ORIGINAL} is the gallery's own quality, and cannot be redefined")
        for name, quality in self.quality.items():
            if any(self.quality.get(source, Quality()).mix for source in quality.mix):
                raise ValueError(f"quality.{name}.mix cannot hold another mix")
        return self

    def located(self, on_cluster: bool) -> Self:
        """With the defaults of `out` and `cache`, which on a cluster must be on shared storage."""
        if on_cluster and not self.out:
            raise InputError("on a cluster, set out to a folder or URI that every node can write")
        out = self.out or storage.absolute(f"runs/{self.study}")
        cache = storage.join(storage.parent(out), "cache") if on_cluster else user_cache_dir("matesweep")
        return self.model_copy(update={"out": out, "cache": self.cache or cache})


def validated[Model: BaseModel](schema: type[Model], values: Mapping[str, Any]) -> Model:
    """The settings, or an InputError that names each wrong key."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        # A value that fits no member of a union has an error for each. The last member is the general one.
        problems = dict(_problem(each, values) for each in error.errors())
        raise InputError("; ".join(problems.values())) from None


def _problem(error: ErrorDetails, values: Any) -> tuple[str, str]:
    """The key as a user would type it, and what is wrong with it."""
    names = []
    for part in error["loc"]:
        # pydantic's path also names the members of unions, which are not keys.
        if isinstance(values, Mapping) and (part in values or part is error["loc"][-1]):
            names.append(str(part))
            values = values.get(part)
        elif isinstance(values, list) and isinstance(part, int):
            values = values[part]
    key = ".".join(names)
    if error["type"] == "extra_forbidden":
        close = difflib.get_close_matches(names[-1], set(_keys(Settings)) - {names[-1]}, 1, 0.75)
        return key, f"unknown key {key}" + (f" (did you mean {close[0]}?)" if close else "")
    if error["type"] == "missing":
        return key, f"{key} must be set"
    reason = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if isinstance(error["input"], Mapping):
        return key, f"{key}: {reason}" if key else reason
    return key, f"{key}={error['input']}: {reason}"


def _keys(schema: type[BaseModel]) -> Iterator[str]:
    yield from schema.model_fields
    for each in schema.__subclasses__():
        yield from _keys(each)
