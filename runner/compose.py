"""From a YAML file and command-line overrides to one config, by Hydra's rules."""

import io
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import hydra
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from ..tasks import storage
from ..tasks.errors import InputError
from .config import Config, validated

GROUPS = ("study", "dataset", "matchers", "executor")
SAVED = ("format", "versions")
"""The keys that a run folder's config.yaml has besides the config."""

_PACKAGE = "matesweep.conf"
_TEXT_KEY = re.compile(r"(.+\.)?(path|root|out|cache|enrolled|distractors|address|by|attribute|matcher)")
"""Their values are text as typed, whatever Hydra's grammar would make of it."""


def compose(overrides: Sequence[str] = (), file: str | None = None) -> Config:
    """The config that the overrides make of the user's file, or of the packaged defaults."""
    if file is None:
        return validated(Config, merged({}, overrides))
    file = storage.absolute(file)
    folder = os.path.dirname(file) if storage.is_local(file) else None
    return validated(Config, merged(_load(file), overrides, folder))


def merged(own: Mapping[str, Any], overrides: Sequence[str], folder: str | None = None) -> dict[str, Any]:
    """The packaged defaults, then `own`, then the overrides. Group files in `folder` come first."""
    primary, study = _primary(own)
    overrides = [_for_hydra(each) for each in overrides]
    ConfigStore.instance().store("matesweep-primary", primary)
    try:
        with _search_path(folder):
            values: Any = OmegaConf.to_container(
                hydra.compose("matesweep-primary", overrides), resolve=True, throw_on_missing=True
            )
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        known = f"; there are {', '.join(error.options)}" if error.options else ""
        raise InputError(f"there is no {group or 'config'} named {name}{known}") from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        cause = str(error.__cause__ or "").partition("\n")[0]
        raise InputError(f"{str(error).partition('See https://')[0].strip()} {cause}".strip()) from None
    studies = [each.partition("=")[2] for each in overrides if each.startswith("study=")]
    return {**values, "study": [study, *studies][-1]}


def _search_path(folder: str | None) -> AbstractContextManager[None]:
    if folder is None:
        return hydra.initialize_config_module(_PACKAGE, version_base=None)
    return hydra.initialize_config_dir(folder, version_base=None)


def _load(file: str) -> dict[str, Any]:
    try:
        values: Any = OmegaConf.to_container(OmegaConf.load(io.BytesIO(storage.read(file))))
    except (yaml.YAMLError, OmegaConfBaseException, OSError) as error:
        raise InputError(f"{file} is not a YAML config: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise InputError(f"{file} should hold keys and their values, not a list")
    return values


def _primary(own: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
    """The user's config as Hydra's primary one, and its study.

    A user picks from a group with `dataset: cmu`, with `dataset: {name: cmu}` or in a `defaults` list.
    """
    values = {key: value for key, value in own.items() if key not in SAVED}
    included, choices = [], {}
    for entry in values.pop("defaults", None) or []:
        if isinstance(entry, dict):
            choices |= {key.removeprefix("override ").lstrip("/"): name for key, name in entry.items()}
        elif entry != "matesweep":
            included.append(entry)
    for group in GROUPS:
        value = values.get(group)
        if isinstance(value, str):
            choices[group] = values.pop(group)
        elif isinstance(value, dict) and "." not in str(value.get("name", ".")):
            choices[group] = value["name"]
            values[group] = {key: each for key, each in value.items() if key != "name"}
    study = choices.get("study", "consensus")
    if SAVED[0] in own:
        # A saved config spells out all that its study set, and the study's file may be gone.
        choices.pop("study", None)
    defaults = [
        "matesweep",
        *included,
        *([] if "_self_" in included else ["_self_"]),
        *({f"override {group}": name} for group, name in choices.items()),
    ]
    return {"defaults": defaults, "hydra": {"searchpath": [f"pkg://{_PACKAGE}"]}, **values}, study


def _for_hydra(override: str) -> str:
    """Hydra may add any key, since most defaults are in the schema. The schema then refuses unknown ones."""
    key, equals, value = override.lstrip("+").partition("=")
    if override.startswith("~"):
        return override
    if not equals:
        raise InputError(f"{override} is not an override, which looks like key=value")
    if key in GROUPS:
        return f"{key}={value}"
    is_text = _TEXT_KEY.fullmatch(key) or (key.startswith("dataset.where.") and not value.startswith("["))
    if is_text and value != "null" and not value.startswith(("'", '"')):
        value = QuotedString(value, Quote.single).with_quotes()
    return f"++{key}={value}"
