"""The cohort: the images that an experiment uses, each a probe or a candidate for enrolment."""

import hashlib
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.csv

from . import shards
from .arrays import Bools, Ints
from .cells import column_name
from .errors import InputError, listing

PERSON, PROBE, CAPTURE = "_person", "_probe", "_capture"


@dataclass(frozen=True, eq=False)
class Cohort:
    """Rows are sorted by image id, so the lower row wins a tie. Later stages name an image by its row."""

    table: pa.Table
    """`image`, `identity`, the attributes, and the columns behind the three arrays below."""

    @cached_property
    def person(self) -> Ints:
        """Each row's identity, numbered from 0."""
        return np.array(self.table[PERSON], np.int32)

    @cached_property
    def is_probe(self) -> Bools:
        return np.array(self.table[PROBE], bool)

    @cached_property
    def capture(self) -> Ints:
        """Each row's place in its identity's capture order."""
        return np.array(self.table[CAPTURE], np.int32)

    @cached_property
    def probes(self) -> Ints:
        return np.flatnonzero(self.is_probe).astype(np.int32)

    @cached_property
    def candidates(self) -> Ints:
        return np.flatnonzero(~self.is_probe).astype(np.int32)

    @cached_property
    def people(self) -> int:
        return int(self.person.max()) + 1

    @cached_property
    def is_enrolled(self) -> Bools:
        """For each person, whether they have a candidate."""
        return np.bincount(self.person[self.candidates], minlength=self.people) > 0

    @cached_property
    def has_probe(self) -> Bools:
        return np.bincount(self.person[self.probes], minlength=self.people) > 0

    @property
    def attributes(self) -> list[str]:
        fixed = ("image", "identity", PERSON, PROBE, CAPTURE)
        return [name for name in self.table.column_names if name not in fixed]

    def column(self, name: str, rows: Ints) -> pa.ChunkedArray:
        """The `image`, the `identity` or an attribute of some rows."""
        for spelling in name, column_name(name):
            if spelling in ("image", "identity", *self.attributes):
                return self.table[spelling].take(rows)
        raise InputError(
            f"the data set has no attribute {name!r} (it has: {listing(self.attributes) or 'none'})"
        )

    def images(self, rows: Ints) -> list[str]:
        ids: list[str] = self.column("image", rows).to_pylist()
        return ids

    @cached_property
    def key(self) -> str:
        # CSV spells the same values the same way, whatever the chunks or the version of pyarrow.
        text = pa.BufferOutputStream()
        pyarrow.csv.write_csv(self.table, text)
        return hashlib.sha256(text.getvalue()).hexdigest()


@lru_cache(maxsize=1)
def load_cohort(shard: str) -> Cohort:
    return Cohort(shards.read(shard))


def places(groups: Ints, order: Ints) -> Ints:
    """Each item's place in its group, from 0, given an `order` that lists the items group by group."""
    sizes = np.bincount(groups)
    place = np.empty(len(order), np.int32)
    place[order] = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[groups[order]]
    return place
