"""Model files: on disk, in an object store or on the Hugging Face Hub, one by one or by a pattern."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from . import layout, storage
from .errors import InputError, RunError, listing

HUB = "hf://"


class File(NamedTuple):
    """A file, pinned to the content that it had when the run was planned."""

    location: str
    digest: str
    size: int

    @classmethod
    def at(cls, location: str) -> File:
        readable = fetched(location)
        with storage.open_input(readable) as file:
            return cls(location, storage.digest(readable), file.size())

    def verified(self) -> str:
        """Where to read it."""
        if File.at(self.location) != self:
            raise InputError(f"{self.location} changed during the run; run again")
        return fetched(self.location)


def find(paths: Sequence[str], suffix: str) -> dict[str, str]:
    """Each file by its matcher's name. A path is a file, a pattern, or a folder of files with `suffix`.

    The name is the file's stem. Where stems repeat, it also has the folders that tell the files apart.
    """
    files = [file for path in paths for file in _matching(path, suffix)]
    stems = [posixpath.splitext(file)[0] for file in files]
    names = list(map(posixpath.basename, stems))
    if len(set(names)) < len(names):
        shared = posixpath.commonprefix(stems).rfind("/") + 1
        names = [stem[shared:].replace("/", "-") for stem in stems]
    counts = Counter(names)
    if twins := [file for name, file in zip(names, files, strict=True) if counts[name] > 1]:
        raise InputError(f"matchers.path: these files would give matchers the same name: {listing(twins)}")
    return dict(sorted(zip(names, files, strict=True)))


def exists(location: str) -> bool:
    if not location.startswith(HUB):
        return storage.is_file(location)
    try:
        fetched(location)
    except InputError, RunError:  # Offline, or behind a mirror, a missing file is a failed download.
        return False
    return True


def fetched(location: str) -> str:
    """A location that `storage` can read. `hf://owner/repo[@revision]/file` goes through the Hub's cache."""
    if not location.startswith(HUB):
        return location
    from huggingface_hub import errors, hf_hub_download

    if len(parts := location.removeprefix(HUB).split("/", 2)) < 3:
        raise InputError(f"{location} should be like {HUB}owner/repo/file.onnx")
    owner, (repository, _, revision), file = parts[0], parts[1].partition("@"), parts[2]
    try:
        return str(hf_hub_download(f"{owner}/{repository}", file, revision=revision or None))
    except (
        errors.RemoteEntryNotFoundError,
        errors.RepositoryNotFoundError,
        errors.RevisionNotFoundError,
        errors.HFValidationError,
    ):
        raise InputError(f"{location} does not exist, or needs `hf auth login`") from None
    except OSError as error:
        raise RunError(f"cannot download {location}: {error}") from None


def _matching(path: str, suffix: str) -> list[str]:
    if path.startswith(HUB) or storage.is_file(path):
        return [path]
    if storage.is_folder(path):
        folder, pattern = path, [f"*{suffix}"]
        found = [file for file in _below(path, ["*"]) if file.lower().endswith(suffix)]
    else:
        folder, pattern = _split(path)
        found = _below(folder, pattern) if pattern else []
    if not found:
        raise InputError(f"matchers.path: no file matches {storage.join(folder, *pattern)}")
    return found


def _below(folder: str, pattern: Sequence[str]) -> list[str]:
    """Lists only the folders that the pattern leads into."""
    first, *rest = pattern
    found = [
        storage.join(folder, name)
        for name in layout.entries(folder)
        if name.endswith(layout.FOLDER) == bool(rest) and fnmatchcase(name.rstrip(layout.FOLDER), first)
    ]
    return [file for each in found for file in _below(each.rstrip(layout.FOLDER), rest)] if rest else found


def _split(path: str) -> tuple[str, list[str]]:
    """The folder above a path's first wildcard, and the parts below it."""
    parts = path.split("/")
    for place, part in enumerate(parts):
        # A folder that exists under a name like `runs [old]` is no pattern.
        if set(part) & set("*?[") and not storage.is_folder("/".join(parts[: place + 1])):
            return "/".join(parts[:place]) or "/", parts[place:]
    return path, []
