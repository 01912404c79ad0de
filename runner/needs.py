"""What a config names outside matesweep: the user's files, and the user's code."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from pydantic import BaseModel

from ..tasks.settings import Call, Location, Plugin
from .config import Config
from .executors import Needs

_MARK_OF_LOCATION = get_args(Location)[-1]
_WILDCARD_ONWARDS = re.compile(r"/[^/]*[*?[].*")


def needs_of(config: Config) -> Needs:
    settings = list(_settings(config))
    names = [each.name for each in settings if isinstance(each, Plugin | Call)]
    names += config.galleries.policy
    if factory := getattr(config.matchers, "factory", None):
        names.append(factory.target)
    sources = [
        source for part in (config.matchers, config.executor) for source in getattr(part, "sources", ())
    ]
    inputs = (each for part in (config.dataset, config.matchers) for each in _locations(part))
    return Needs(
        out=config.out,
        cache=config.cache,
        inputs=tuple(
            _WILDCARD_ONWARDS.sub("", each)
            for each in inputs
            if each not in sources and not each.startswith("hf://")
        ),
        names=tuple(sorted({name for name in names if "." in name})),
        sources=tuple(sources),
    )


def _settings(value: Any) -> Iterator[BaseModel]:
    """Every group of settings in a value, at any depth."""
    if isinstance(value, BaseModel):
        yield value
        value = dict(value)
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for each in value:
            yield from _settings(each)


def _locations(settings: BaseModel) -> Iterator[str]:
    for name, field in type(settings).model_fields.items():
        if _is_location(field.rebuild_annotation()) and (value := getattr(settings, name)):
            yield from [value] if isinstance(value, str) else value


def _is_location(annotation: object) -> bool:
    return annotation == _MARK_OF_LOCATION or any(map(_is_location, get_args(annotation)))
