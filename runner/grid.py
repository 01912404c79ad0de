"""The record of a multirun: which values each of its subfolders has."""

import re
from collections.abc import Mapping
from typing import Self

from ..tasks import shards, storage
from ..tasks.errors import InputError
from ..tasks.settings import Settings
from .folder import NEXT, SWEEP, Folder

NEXT_SWEEP = f"{NEXT}/{SWEEP}"
_LONGEST_NAME = 100


class Grid(Settings):
    """The content of sweep.json."""

    out: str
    points: dict[str, dict[str, str]]
    """For each subfolder, the value of each swept key as it would be typed."""

    @classmethod
    def read(cls, folder: Folder, name: str = SWEEP) -> Self:
        if not folder.has(name):
            raise InputError(f"{folder.location} is not a multirun's folder: it has no {name}")
        try:
            return cls.model_validate_json(storage.read(folder.locate(name)))
        except ValueError:
            raise folder.damaged(name) from None


def name_of(point: Mapping[str, str]) -> str:
    """Like `seed=1,trials=5`. A name that is unfit for a folder is simplified, and gains a hash."""
    name = ",".join(f"{key}={value}" for key, value in point.items())
    plain = re.sub(r"[^\w.,=+-]+", "_", name, flags=re.ASCII)[:_LONGEST_NAME]
    return name if plain == name else f"{plain}-{shards.fingerprint(name)[:8]}"
