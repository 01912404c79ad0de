"""The layout that embeddings and score files share: `PATH/<matcher>/<quality>`, and a suffix for the form."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from pyarrow import fs

from . import storage
from .errors import InputError, listing
from .matchers import limit_pool
from .qualities import ORIGINAL

FOLDER = "/"
"""Stands for the suffix of a quality that is a folder."""

type Layout = dict[str, dict[str, str]]
"""For each matcher, the location of each quality."""


def suffix(location: str) -> str:
    return FOLDER if location.endswith(FOLDER) else posixpath.splitext(location)[1].lower()


def entries(folder: str) -> list[str]:
    """The sorted names in a folder, without hidden ones. The names of folders end in `/`."""
    found = storage.listed(folder, recursive=False)
    names = (name + FOLDER * (each.type == fs.FileType.Directory) for name, each in found.items())
    return sorted(name for name in names if not storage.is_hidden(name))


def discover(path: str, suffixes: Collection[str]) -> Layout:
    """Every matcher below `path`, and its files that have one of `suffixes`."""
    if not storage.is_folder(path):
        raise InputError(f"{path} is not a folder")
    matchers = [name.removesuffix(FOLDER) for name in entries(path) if name.endswith(FOLDER)]
    limit_pool(path, len(matchers))
    forms: dict[str, dict[str, list[str]]] = {matcher: defaultdict(list) for matcher in matchers}
    for matcher in matchers:
        for name in entries(storage.join(path, matcher)):
            if suffix(name) in suffixes:
                forms[matcher][name[: -len(suffix(name))]].append(f"{matcher}/{name}")
    if unclear := [" or ".join(each) for held in forms.values() for each in held.values() if len(each) > 1]:
        raise InputError(f"{path} holds a quality in more than one form; keep one of {listing(unclear)}")
    if not any(forms.values()):
        expected = " or ".join(f"<matcher>/<quality>{each}" for each in suffixes)
        raise InputError(f"{path} holds no matcher; it needs {expected}")
    return {
        matcher: {quality: storage.join(path, names[0]) for quality, names in held.items()}
        for matcher, held in forms.items()
    }


def qualities_of(layout: Layout) -> list[str]:
    """Those that any matcher has, so that none is left out in silence. ORG is first."""
    names = {quality for held in layout.values() for quality in held}
    return sorted(names, key=lambda name: (name != ORIGINAL, name))


def require(path: str, layout: Mapping[str, Collection[str]], qualities: Iterable[str]) -> None:
    wanted = dict.fromkeys(qualities)
    if absent := [f"{name}/{each}" for name, held in layout.items() for each in wanted if each not in held]:
        raise InputError(f"every matcher needs every quality of the run, but {path} lacks {listing(absent)}")
