"""Shards: Parquet files that are named by what determines them, and that carry their own digest.

The digest is in the footer's metadata. It covers the shard's name and every byte of the file, footer
included, with the digest's own place taken as zeros. So one atomic write publishes data and proof together.
"""

import hashlib
import json
from pathlib import PurePosixPath

import pyarrow as pa
import pyarrow.parquet as pq

from . import storage
from .errors import InputError

PLAN = "plan.json"
"""Lists the shards of a run, and marks its folder."""
_MARK = b"matesweep-sha256:"
_BLANK = b"0" * 64


class DamagedShardError(InputError):
    """A shard is missing, cut short or changed."""


def fingerprint(*parts: object) -> str:
    """A hash of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()[:32]


def name(folder: str, *determinants: object) -> str:
    return f"{folder}/{fingerprint(*determinants)}.parquet"


def _digest(location: str, content: bytes | bytearray, place: int) -> bytes:
    view = memoryview(content)
    digest = hashlib.sha256(PurePosixPath(location).name.encode())
    for part in view[:place], _BLANK, view[place + len(_BLANK) :]:
        digest.update(part)
    return digest.hexdigest().encode()


def write(location: str, table: pa.Table) -> None:
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, table.schema, use_dictionary=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"digest": _MARK + _BLANK})
    content = bytearray(sink.getvalue())
    place = content.rindex(_MARK) + len(_MARK)
    content[place : place + len(_BLANK)] = _digest(location, content, place)
    storage.write(location, content)


def _verified(location: str) -> bytes | None:
    content = storage.read_if_there(location) or b""
    place = content.rfind(_MARK) + len(_MARK)
    return content if content[place : place + len(_BLANK)] == _digest(location, content, place) else None


def is_whole(location: str) -> bool:
    return _verified(location) is not None


def read(location: str) -> pa.Table:
    content = _verified(location)
    if content is None:
        raise DamagedShardError(f"{location} is missing or damaged; `matesweep run` computes it again")
    return pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
