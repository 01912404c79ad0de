"""Files on disk or in an object store. A location is a path, or a URI that pyarrow knows."""

import hashlib
import os
import secrets
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import fs

from .errors import InputError, RunError


def is_local(location: str) -> bool:
    return "://" not in location


def absolute(location: str) -> str:
    location = location.removeprefix("file://")
    return os.path.abspath(os.path.expanduser(location)) if is_local(location) else location.rstrip("/")


def join(location: str, *names: str) -> str:
    return "/".join([location.rstrip("/"), *names])


def parent(location: str) -> str:
    return location.rpartition("/")[0] or "/"


@cache
def _filesystem(scheme: str, host: str) -> fs.FileSystem:
    return fs.FileSystem.from_uri(f"{scheme}://{host}")[0]


def locate(location: str) -> tuple[fs.FileSystem, str]:
    """The filesystem and the path in it. A filesystem holds its keys, so tasks carry locations instead."""
    if is_local(location):
        return fs.LocalFileSystem(), location
    parts = urlsplit(location)
    return _filesystem(parts.scheme, parts.netloc), location.partition("://")[2]


def _kind(location: str) -> fs.FileType:
    filesystem, path = locate(location)
    return filesystem.get_file_info(path).type


def is_file(location: str) -> bool:
    return bool(_kind(location) == fs.FileType.File)


def is_folder(location: str) -> bool:
    return bool(_kind(location) == fs.FileType.Directory)


def files(folder: str) -> list[str]:
    """The sorted relative names of all the files below a folder; none if it is missing."""
    filesystem, path = locate(folder)
    found = filesystem.get_file_info(fs.FileSelector(path, recursive=True, allow_not_found=True))
    return sorted(each.path[len(path) :].lstrip("/") for each in found if each.is_file)


def open_input(location: str) -> pa.NativeFile:
    """A seekable binary file."""
    filesystem, path = locate(location)
    try:
        return filesystem.open_input_file(path)
    except FileNotFoundError:
        raise InputError(f"{location} does not exist") from None
    except OSError as error:
        raise InputError(f"cannot read {location}: {error}") from None


def read(location: str) -> bytes:
    with open_input(location) as file:
        return bytes(file.read())


def digest(location: str) -> str:
    """The SHA-256 of a file of any size."""
    with open_input(location) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write(location: str, content: bytes | bytearray | memoryview) -> None:
    """Publish a file atomically: a reader sees the old file or the new one, never a part."""
    try:
        if is_local(location):
            _replace(Path(location), content)
        else:
            filesystem, path = locate(location)
            with filesystem.open_output_stream(path, compression=None) as stream:
                stream.write(content)
    except OSError as error:
        raise RunError(
            f"cannot write {location}: {error.strerror or error}. Finished work is kept: run again to resume."
        ) from error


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


def delete(location: str) -> None:
    """Remove a file, if it is there."""
    if is_file(location):
        filesystem, path = locate(location)
        filesystem.delete_file(path)
