"""From a YAML file and command-line overrides to one config, by Hydra's rules."""

import io
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any

import hydra
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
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
MOST_RUNS = 1000

_PACKAGE = "matesweep.conf"
_TEXT_KEY = re.compile(
    r"(.+\.)?(path|root|out|cache|enrolled|distractors|address|python|by|attribute|matcher)"
)
"""Their values are text as typed, whatever Hydra's grammar would make of it."""
_TEXT_LIST_KEY = re.compile(r"matchers\.path|(matchers|executor)\.sources|dataset\.where\..+")
"""Likewise, and in brackets they are a list of such texts."""
_QUOTES = ("'", '"')
_NO_HYDRA = "unknown key hydra: matesweep has its own out, executor and -m"


def compose(overrides: Sequence[str] = (), file: str | None = None) -> Config:
    """The config that the overrides make of the user's file, or of the packaged defaults."""
    if file is None:
        return validated(Config, _merged({}, overrides))
    file = storage.absolute(file)
    folder = os.path.dirname(file) if storage.is_local(file) else None
    return validated(Config, _merged(_load(file), overrides, folder))


def swept_values(override: str) -> list[str]:
    """The distinct values that an override sweeps over, each as it would be typed. Empty for no sweep."""
    key, _, value = override.lstrip("+").partition("=")
    if _is_text(key, value) and not value.startswith(("[", "choice(", "range(")):
        return list(dict.fromkeys(value.split(","))) if "," in value and key not in ("out", "cache") else []
    try:
        parsed = OverridesParser.create().parse_override(override)
        if not parsed.is_sweep_override():
            return []
        values = list(islice(parsed.sweep_string_iterator(), MOST_RUNS + 1))
    except HydraException, ValueError:
        if _is_text(key, value) or not value.startswith(("glob(", "interval(", "range(")):
            return []  # Composing it says what is wrong.
        values = []
    if not values:
        raise InputError(f"{override} gives no values to sweep; use a list like 1,2,3 or a range")
    return list(dict.fromkeys(values))


def _merged(own: Mapping[str, Any], overrides: Sequence[str], folder: str | None = None) -> dict[str, Any]:
    """The packaged defaults, then `own`, then the overrides. Group files in `folder` come first."""
    primary, study = _primary(_without_replaced(own, overrides))
    studies = [each.partition("=")[2] for each in overrides if each.lstrip("+").startswith("study=")]
    return {**overridden(primary, overrides, folder), "study": [study, *studies][-1]}


def overridden(
    primary: dict[str, Any], overrides: Sequence[str], folder: str | None = None
) -> dict[str, Any]:
    """What Hydra makes of a config and overrides."""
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
    return dict(values)


def _search_path(folder: str | None) -> AbstractContextManager[None]:
    if folder is None:
        return hydra.initialize_config_module(_PACKAGE, version_base=None)
    return hydra.initialize_config_dir(folder, version_base=None)


def _load(file: str) -> dict[str, Any]:
    content = storage.read(file)
    try:
        values: Any = OmegaConf.to_container(OmegaConf.load(io.BytesIO(content)))
    except (yaml.YAMLError, OmegaConfBaseException, OSError) as error:
        raise InputError(f"{file} is not a YAML config: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise InputError(f"{file} should hold keys and their values, not a list")
    # YAML would read the attribute value 010 as 8, and no as false.
    match values, yaml.load(content, yaml.BaseLoader):
        case {"dataset": {"where": dict() as where}}, {"dataset": {"where": dict() as as_typed}}:
            where |= as_typed
    return values


def _without_replaced(own: Mapping[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    """The settings of one data set, pool or executor do not apply to another that an override picks."""
    picked = {key: name for key, _, name in (each.partition("=") for each in overrides) if key in GROUPS}
    return {
        key: value
        for key, value in own.items()
        if not (key in picked and isinstance(value, dict) and value.get("name", picked[key]) != picked[key])
    }


def _primary(own: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
    """The user's config as Hydra's primary one, and its study.

    A user picks from a group with `dataset: cmu`, with `dataset: {name: cmu}` or in a `defaults` list.
    """
    values = {key: value for key, value in own.items() if key not in SAVED}
    included: list[str] = []
    choices: dict[str, str] = {}
    entries = values.pop("defaults", None) or []
    if not isinstance(entries, list) or not all(isinstance(entry, str | dict) for entry in entries):
        raise InputError("defaults should be a list, with entries like `- study: pose`")
    if "hydra" in values:
        raise InputError(_NO_HYDRA)
    if not isinstance(values.get("study", ""), str):
        raise InputError(f"study should be a name, not {values['study']}")
    for entry in entries:
        if isinstance(entry, dict):
            choices |= {key.removeprefix("override ").lstrip("/"): name for key, name in entry.items()}
        else:
            included.append(entry)
    for group in GROUPS:
        value = values.get(group)
        if isinstance(value, str):
            choices[group] = values.pop(group)
        elif isinstance(value, dict) and "." not in str(value.get("name", ".")):
            choices[group] = str(value["name"])
            values[group] = {key: each for key, each in value.items() if key != "name"}
    study = choices.get("study", "consensus")
    if SAVED[0] in own:
        # A saved config spells out all that its study set, and the study's file may be gone.
        choices.pop("study", None)
    defaults = [
        "_base",
        *included,
        *([] if "_self_" in included else ["_self_"]),
        *({f"override {group}": name} for group, name in choices.items()),
    ]
    return {"defaults": defaults, "hydra": {"searchpath": [f"pkg://{_PACKAGE}"]}, **values}, study


def _for_hydra(override: str) -> str:
    """Hydra may add any key, since most defaults are in the schema. The schema then refuses unknown ones."""
    key, equals, value = override.lstrip("+").partition("=")
    if re.match(r"~?hydra\b", key):
        raise InputError(_NO_HYDRA)
    if override.startswith("~"):
        return override
    if not equals:
        raise InputError(f"{override} is not an override, which looks like key=value")
    if key in GROUPS:
        if value == "null":
            raise InputError(f"{key} must be set")
        return f"{key}={value}"
    if _TEXT_LIST_KEY.fullmatch(key) and value.startswith("[") and value.endswith("]"):
        if not any(quote in value for quote in _QUOTES):
            value = f"[{','.join(_quoted(each.strip()) for each in value[1:-1].split(',') if each)}]"
    elif _is_text(key, value):
        value = _quoted(value)
    return f"++{key}={value}"


def _is_text(key: str, value: str) -> bool:
    is_text_key = bool(_TEXT_KEY.fullmatch(key) or _TEXT_LIST_KEY.fullmatch(key))
    return is_text_key and value != "null" and not value.startswith(_QUOTES)


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
