"""What planning needs to know of a score file, and the faults that show only across its rows."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import storage
from .arrays import Ints
from .errors import InputError, listing
from .score_files import PROBE, PROBE_IDENTITY, TEMPLATE, Names, Scores, Spelling, read_scores

_HALF = 32
"""A comparison is one number: its probe's above this many bits, and its identity's or template's below."""


class Contents(NamedTuple):
    digest: str
    probes: pa.Table
    """`image`, `identity` and attributes."""
    identities: pa.Table
    """The enrolled ones: `identity` and attributes."""
    listed: Ints
    """For each of `probes`, how many identities it has a score for."""
    others: Ints
    """How many of those are not its own."""


def contents(location: str, spelling: Spelling) -> Contents:
    return _contents(location, spelling, storage.digest(location))


@lru_cache(maxsize=1024)
def _contents(location: str, spelling: Spelling, digest: str) -> Contents:
    probes, identities, templates = _Register("image"), _Register("identity"), _Register("template")
    pairs, comparisons, mated = list[Ints](), list[Ints](), list[Ints]()
    for block in read_scores(location, spelling):
        own = Names.of(block.sheet, PROBE_IDENTITY)
        probe = _probe_numbers(block, own, probes)
        about = block.attributes("bio_ref_", block.identity.first_rows())
        pairs.append(probe << _HALF | identities.numbers(block.identity, about))
        mated.append(probe[block.identity.equals(own)])
        if TEMPLATE in block.sheet.table.column_names:
            comparisons.append(probe << _HALF | templates.numbers(_templates(block, own), {}))
    images = probes.table["image"]
    if comparisons and len(twice := images.filter(np.not_equal(*_counts(comparisons, len(images))))):
        raise InputError(f"{location} has two scores for one template and {listing(twice, len(twice))}")
    _, listed = _counts(pairs, len(images))
    others = listed - np.isin(np.arange(len(images)), np.concatenate(mated))
    return Contents(digest, probes.table, identities.table, listed, others)


class _Register:
    """Numbers names in the order in which blocks bring them, and keeps what is first said of each."""

    def __init__(self, column: str) -> None:
        self.column = column
        self.table = pa.table({column: pa.array([], pa.string())})

    def numbers(self, names: Names, about: dict[str, pa.ChunkedArray]) -> Ints:
        """Each row's number. The columns of `about` follow `names.values`."""
        is_new = pc.invert(pc.is_in(names.values, self.table[self.column]))
        new = pa.table({self.column: names.values} | about).filter(is_new)
        self.table = pa.concat_tables([self.table, new], promote_options="default").combine_chunks()
        return names.places_in(self.table[self.column]).astype(np.int64)


def _probe_numbers(block: Scores, own: Names, probes: _Register) -> Ints:
    first = block.probe.first_rows()
    about = {"identity": own.values.take(own.place[first])} | block.attributes("probe_", first)
    probe = probes.numbers(block.probe, about)
    known = np.array(pc.index_in(probes.table["identity"], own.values).fill_null(-1))
    block.sheet.refuse(known[probe] != own.place, "a probe's identity has changed", PROBE)
    return probe


def _templates(block: Scores, own: Names) -> Names:
    """Each row's template, named with its identity. Refuses the comparison of an image with itself."""
    template, identity = Names.of(block.sheet, TEMPLATE), block.identity
    # Some files name both an identity's probe and its template after the identity.
    itself = template.equals(block.probe) & identity.equals(own) & ~block.probe.equals(own)
    block.sheet.refuse(itself, "a probe is also an enrolled template of its identity", PROBE)
    pairs = pa.array(template.place * np.int64(len(identity.values)) + identity.place).dictionary_encode()
    first, second = np.divmod(np.array(pairs.dictionary), len(identity.values))
    names = pc.binary_join_element_wise(template.values.take(first), identity.values.take(second), "\0")
    return Names(names, np.array(pairs.indices))


def _counts(blocks: list[Ints], probes: int) -> tuple[Ints, Ints]:
    """Each probe's comparisons, and its distinct ones. Empties the list, which is most of the memory."""
    ordered = np.concatenate(blocks)
    blocks.clear()
    ordered.sort()
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    edges = np.arange(probes + 1) << _HALF
    return np.diff(np.searchsorted(ordered, edges)), np.diff(np.searchsorted(distinct, edges))
