"""The source files of users' own functions. Their digests are in shards' names, so an edit is never ignored.

Python goes on with the code that it has imported. A file that changed since then is refused, or the old
code's results would be filed under the new text.
"""

import inspect
import os
import sys
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import storage
from .errors import InputError

_imported: dict[str, str | None] = {}
"""The digest that each file had when it was imported, or None if nobody can tell."""


def loaded_files() -> set[str]:
    """Those of all modules so far. Take it before an import, and give it to `remember`."""
    modules = filter(inspect.ismodule, list(sys.modules.values()))
    return {inspect.getattr_static(module, "__file__", None) or "" for module in modules}


def file_of(function: object) -> str:
    return inspect.getfile(inspect.unwrap(function))  # type: ignore[arg-type]


def parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """The annotations may name what is imported only for type checkers."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def remember(files: Iterable[str], loaded: set[str]) -> None:
    for file in set(files) - set(_imported):
        known = storage.is_file(file) and not (file in loaded and _is_newer_than_this_process(file))
        _imported[file] = storage.digest(file) if known else None


def digest(file: str) -> str:
    """Of a file that was remembered."""
    if not storage.is_file(file):
        raise InputError(f"there is no file {file}; your own functions must be in modules, not in a notebook")
    if (now := storage.digest(file)) != _imported[file]:
        raise InputError(
            f"{file} may have changed after this process imported it; "
            "start Python again, and leave importing it to matesweep"
        )
    return now


def _is_newer_than_this_process(file: str) -> bool:
    import psutil

    return os.path.getmtime(file) > psutil.Process().create_time() + 1  # Linux may put it a second early.
