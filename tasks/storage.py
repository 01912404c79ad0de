"""Files on disk or in an object store. A location is a path, or a URI that pyarrow knows."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import fs

from .errors import InputError, MissingError, RunError

_PARTIAL = re.compile(r"\.[0-9a-f]{16}\.partial")
_HIDDEN = re.compile(r"(?:^|/)(?:\.|~\$|__MACOSX)")
_KEYS_OR_OPTIONS = re.compile(r"^s3://.*:.*@|^(?!hf:)\w+://(?:[^/]*:[^/]*@|.*\?\w+=)")


def is_local(location: str) -> bool:
    return "://" not in location


def absolute(location: str) -> str:
    location = location.removeprefix("file://")
    if _KEYS_OR_OPTIONS.match(location):
        # Locations are saved in OUT and shown in messages, so this one is not repeated here.
        raise InputError(
            "a URI cannot hold keys or options. Set them in the environment: "
            "for S3, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL"
        )
    return os.path.abspath(os.path.expanduser(location)) if is_local(location) else location.rstrip("/")


def join(location: str, *names: str) -> str:
    return "/".join([location.rstrip("/"), *names])


def parent(location: str) -> str:
    return location.rpartition("/")[0] or "/"


@cache
def _filesystem(scheme: str, host: str) -> fs.FileSystem:
    try:
        return fs.FileSystem.from_uri(f"{scheme}://{host}")[0]
    except (OSError, ValueError, ImportError, NotImplementedError) as error:
        raise InputError(f"cannot open {scheme}://{host}: {error}") from None


def locate(location: str) -> tuple[fs.FileSystem, str]:
    """The filesystem and the path in it. A filesystem holds its keys, so tasks carry locations instead."""
    if is_local(location):
        return fs.LocalFileSystem(), location
    parts = urlsplit(location)
    if parts.scheme in ("http", "https"):
        raise InputError(f"cannot open {location}: give a path or an object store's URI, not a web address")
    return _filesystem(parts.scheme, parts.netloc), location.partition("://")[2]


@contextmanager
def _reading(location: str) -> Iterator[tuple[fs.FileSystem, str]]:
    try:
        yield locate(location)
    except FileNotFoundError:
        raise MissingError(f"{location} does not exist") from None
    except OSError as error:
        raise InputError(f"cannot read {location}: {error}") from None


@contextmanager
def _writing(location: str) -> Iterator[tuple[fs.FileSystem, str]]:
    try:
        yield locate(location)
    except OSError as error:
        raise RunError(
            f"cannot write {location}: {error.strerror or error}. Finished work is kept: run again to resume."
        ) from error


def _kind(location: str) -> fs.FileType:
    with _reading(location) as (filesystem, path):
        return filesystem.get_file_info(path).type


def is_file(location: str) -> bool:
    return bool(_kind(location) == fs.FileType.File)


def is_folder(location: str) -> bool:
    return bool(_kind(location) == fs.FileType.Directory)


def exists(location: str) -> bool:
    return bool(_kind(location) != fs.FileType.NotFound)


def listed(folder: str, recursive: bool) -> dict[str, fs.FileInfo]:
    """What is in a folder, by relative name; nothing if it is missing."""
    with _reading(folder) as (filesystem, path):
        found = filesystem.get_file_info(fs.FileSelector(path, recursive=recursive, allow_not_found=True))
    try:
        return {each.path[len(path) :].lstrip("/"): each for each in found}
    except UnicodeDecodeError as error:
        raise InputError(f"the name {error.object!r} is not UTF-8; rename it") from None


def files(folder: str) -> list[str]:
    """The sorted relative names of all the files below a folder."""
    return sorted(name for name, each in listed(folder, recursive=True).items() if each.is_file)


def is_hidden(name: str) -> bool:
    """Whether a relative path has a part that systems and editors leave, such as `.DS_Store` or `~$a.csv`."""
    return bool(_HIDDEN.search(name))


def stamp(location: str) -> str:
    """Changes when a file, or any below a folder, is written again. Far quicker than a digest."""
    with _reading(location) as (filesystem, path):
        top = filesystem.get_file_info(path)
    found = {"": top} if top.is_file else listed(location.rstrip("/"), recursive=True)
    facts = (
        (name, each.size, each.mtime_ns)
        for name, each in found.items()
        if each.is_file and not is_hidden(name)
    )
    return hashlib.sha256(repr(sorted(facts)).encode()).hexdigest()


def open_input(location: str) -> pa.NativeFile:
    """A seekable binary file."""
    with _reading(location) as (filesystem, path):
        return filesystem.open_input_file(path)


def read(location: str) -> bytes:
    with _reading(location), open_input(location) as file:
        return bytes(file.read())


def read_if_there(location: str) -> bytes | None:
    """For a file that another process, or another machine, may just have written or removed."""
    if is_local(location):
        # NFS remembers that a name was missing until its folder is opened again.
        with suppress(OSError):
            os.scandir(parent(location)).close()
    try:
        return read(location) if is_file(location) else None
    except InputError:
        if is_file(location):
            raise
        return None


def digest(location: str) -> str:
    """The SHA-256 of a file of any size."""
    with open_input(location) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write(location: str, content: bytes | bytearray | memoryview) -> None:
    """Publish a file atomically: a reader sees the old file or the new one, never a part."""
    with _writing(location) as (filesystem, path):
        if is_local(location):
            _replace(Path(location), content)
        else:
            with filesystem.open_output_stream(path, compression=None) as stream:
                stream.write(content)


def _replace(path: Path, content: bytes | bytearray | memoryview) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def move(source: str, target: str) -> None:
    """Rename a file, replacing any other. An object store copies it and then deletes it."""
    with _writing(target) as (filesystem, path):
        if is_local(target):
            filesystem.create_dir(parent(path))
        filesystem.move(locate(source)[1], path)


def delete(location: str) -> None:
    """Remove a file, if it is there."""
    if is_file(location):
        with _writing(location) as (filesystem, path), suppress(FileNotFoundError):
            filesystem.delete_file(path)


def delete_folder(folder: str) -> None:
    """Remove a folder and all below it, if it is there."""
    if is_folder(folder):
        with _writing(folder) as (filesystem, path):
            filesystem.delete_dir(path)


def delete_partials(folder: str) -> None:
    """Remove what killed writers left directly in a folder."""
    if is_local(folder) and is_folder(folder):
        for name in filter(_PARTIAL.fullmatch, os.listdir(folder)):
            delete(join(folder, name))
