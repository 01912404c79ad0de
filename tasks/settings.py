"""The building blocks of the config schema: strict models, and plug-ins that are chosen by name."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Mapping
from functools import cache
from typing import Annotated, Any, ClassVar, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    create_model,
    model_validator,
)

from . import storage, usercode


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a whole number")
    return value


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(values))


Whole = Annotated[int, Field(ge=0), BeforeValidator(_not_boolean)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_boolean)]
Location = Annotated[str, Field(min_length=1), AfterValidator(storage.absolute)]
"""A file or folder: a path, made absolute, or a URI that pyarrow knows."""
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
"""Lets a user leave out the brackets around a list of one."""
Distinct = AfterValidator(_distinct)


class Settings(BaseModel):
    """A frozen group of settings that refuses unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, serialize_by_alias=True
    )


def as_yaml(values: Mapping[str, Any]) -> str:
    return yaml.safe_dump(
        dict(values), sort_keys=False, allow_unicode=True, default_flow_style=None, width=100
    )


def _imported(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot import {name}: {error}") from error


class Plugin(Settings):
    """Settings whose `name` picks their class.

    A plain name is a module of `package` that defines one subclass. A dotted name is a user's own class.
    """

    package: ClassVar[str]
    name: str

    @model_validator(mode="wrap")
    @classmethod
    def _dispatch(cls, value: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if Plugin not in cls.__bases__ or not isinstance(value, dict) or "name" not in value:
            return handler(value)
        return cls.named(str(value["name"])).model_validate(value)

    @classmethod
    def named(cls, name: str) -> type[Self]:
        found = _imported(name if "." in name else f"{cls.package}.{name}")
        members = [found]
        if inspect.ismodule(found):
            members = [each for each in vars(found).values() if inspect.getmodule(each) is found]
        for member in members:
            if inspect.isclass(member) and issubclass(member, cls):
                return member
        raise ValueError(f"{name} is not a {cls.__name__}")


@cache
def _first_import(name: str) -> None:
    loaded, found = usercode.loaded_files(), _imported(name)
    if inspect.isfunction(found):
        usercode.remember([usercode.file_of(found)], loaded)


def function_named(module: str, name: str) -> Callable[..., Any]:
    """A plain name is a public function of `module`. A dotted name is a user's own function."""
    if "." in name:
        _first_import(name)
        known = {name: _imported(name)}
    else:
        members = inspect.getmembers(importlib.import_module(module), inspect.isfunction)
        known = {key: each for key, each in members if each.__module__ == module and key[0] != "_"}
    if not inspect.isfunction(known.get(name)):
        raise ValueError(f"{name} is not one of {', '.join(known)}")
    function: Callable[..., Any] = known[name]
    return function


def source_of(module: str, name: str) -> str:
    """What a shard's key needs to know of a function, so that editing it never reuses stale work."""
    function = function_named(module, name)
    if "." in name:
        return f"{name} {usercode.digest(usercode.file_of(function))}"
    return inspect.getsource(function)


@cache
def _options_schema(function: Callable[..., Any]) -> type[Settings]:
    fields: dict[str, Any] = {
        name: (
            Any if each.annotation is each.empty else each.annotation,
            ... if each.default is each.empty else each.default,
        )
        for name, each in usercode.parameters(function).items()
        if each.kind is each.KEYWORD_ONLY
    }
    return create_model(function.__name__, __base__=Settings, __module__=function.__module__, **fields)


class Call(Settings):
    """A function of `module`, picked by `name`. The other keys are its keyword-only arguments."""

    model_config = ConfigDict(extra="allow")
    module: ClassVar[str]
    name: str

    @model_validator(mode="before")
    @classmethod
    def _check_options(cls, value: Any) -> Any:
        if not isinstance(value, dict) or "name" not in value:
            return value
        options = dict(value)
        name = str(options.pop("name"))
        return {"name": name, **dict(_options_schema(function_named(cls.module, name))(**options))}

    @property
    def function(self) -> Callable[..., Any]:
        return function_named(self.module, self.name)

    @property
    def arity(self) -> int:
        """How many arguments the function takes by position."""
        parameters = usercode.parameters(self.function).values()
        return sum(each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}

    def key(self) -> object:
        return source_of(self.module, self.name), self.options
