"""The protocol: which of a manifest's images are probes, which are candidates, and which are left out."""

import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .arrays import Bools, Ints
from .cells import column_name
from .cohort import CAPTURE, PERSON, PROBE, Cohort, places
from .datasets import Dataset
from .errors import InputError, listing
from .natural import natural_rank
from .seeds import generator

_DISTRACTOR = "_distractor"


class _Choice(NamedTuple):
    """For each row of a manifest."""

    probe: Bools
    used: Bools
    left_out: dict[str, int]
    """How many of each kind."""


def choose_cohort(
    dataset: Dataset, seed: int, distractors: pa.Array | None = None, depth: int = 0
) -> tuple[Cohort, list[str]]:
    """The cohort, and a note on each kind of image that was left out.

    Each of `distractors` is the only image of a filler identity with the same name. `depth` is the most that
    a gallery enrols of one identity.
    """
    whole = dataset.manifest()
    selected = _selected(whole, dataset.where)
    manifest = _with_distractors(selected, distractors).sort_by("image").combine_chunks()
    _refuse_repeats(manifest["image"])
    person = _numbered(manifest["identity"])
    capture = _capture_order(manifest, person)
    if "role" in manifest.column_names:
        choice = _by_role(manifest, person, dataset, seed)
    elif depth > dataset.min_images:
        raise InputError(
            f"a gallery of depth {depth} needs dataset.min_images={depth} or more, not {dataset.min_images}; "
            "or lower galleries.depths, galleries.uneven and galleries.identity_depth"
        )
    else:
        choice = _by_capture(manifest, person, capture, dataset, seed)
    left_out = {"images by dataset.where": len(whole) - len(selected), **choice.left_out}
    notes = [f"Left out {count:,} {kind}." for kind, count in left_out.items() if count]
    cohort = _cohort(manifest, person, capture, choice)
    if dataset.mate_absent == "auto" and (strangers := (cohort.has_probe & ~cohort.is_enrolled).sum()):
        notes.append(
            "The MA searches are those of the identities that have a probe and no gallery image: "
            f"{strangers:,}. dataset.mate_absent chooses otherwise."
        )
    return cohort, notes


def _by_role(manifest: pa.Table, person: Ints, dataset: Dataset, seed: int) -> _Choice:
    probe = np.array(pc.equal(manifest["role"], "probe").fill_null(False))
    capped = probe & ~_within_cap(person, probe, dataset.probes, seed)
    return _Choice(probe, ~capped, {"probes of identities beyond dataset.probes": int(capped.sum())})


def _by_capture(manifest: pa.Table, person: Ints, capture: Ints, dataset: Dataset, seed: int) -> _Choice:
    """An identity's latest image is its probe, if enough others are from before that day."""
    needed, images = dataset.min_images, np.bincount(person)
    latest = capture == images[person] - 1
    earlier = _before_latest(manifest, person, latest)
    probe = latest & (np.bincount(person, earlier)[person] >= needed)
    if not probe.any():
        raise InputError(
            f"no identity has more than dataset.min_images={needed} images (counting only those from "
            "before the day of its latest), so there is no probe; lower dataset.min_images"
        )
    probe &= _within_cap(person, probe, dataset.probes, seed)
    same_day = (np.bincount(person, probe)[person] > 0) & ~earlier & ~probe
    scarce = images < needed
    if _DISTRACTOR in manifest.column_names:
        scarce[person[np.array(manifest[_DISTRACTOR].is_valid())]] = False
    left_out = {
        f"identities with fewer than {needed} images": int(scarce.sum()),
        "images from their probe's own day": int(same_day.sum()),
    }
    return _Choice(probe, ~scarce[person] & ~same_day, left_out)


def _cohort(manifest: pa.Table, person: Ints, capture: Ints, choice: _Choice) -> Cohort:
    probe, used, _ = choice
    kept = [name for name in manifest.column_names if name not in ("role", "captured", _DISTRACTOR)]
    table = manifest.select(kept).filter(used)
    table = table.append_column(PERSON, pa.array(np.unique_inverse(person[used]).inverse_indices, pa.int32()))
    table = table.append_column(PROBE, pa.array(probe[used])).append_column(CAPTURE, pa.array(capture[used]))
    cohort = Cohort(table)
    if not (cohort.is_enrolled & cohort.has_probe).any():
        raise InputError("no identity has both a probe and a gallery image")
    if cohort.is_enrolled.sum() < 2:
        raise InputError("only one identity can be enrolled; a 1:N search needs at least two")
    return cohort


def _selected(manifest: pa.Table, where: dict[str, tuple[str, ...]]) -> pa.Table:
    """The rows that have one of the values of each attribute, in any letter case."""
    for typed, values in where.items():
        name = typed if typed in manifest.column_names else column_name(typed)
        if name not in manifest.column_names:
            raise InputError(f"dataset.where: no column {name!r} among {', '.join(manifest.column_names)}")
        column = manifest[name].cast(pa.string())
        present = column.unique().drop_null().sort().to_pylist()
        wanted = set(map(_folded, values))
        chosen = [value for value in present if _folded(value) in wanted]
        if unknown := [value for value in values if _folded(value) not in map(_folded, chosen)]:
            raise InputError(f"dataset.where: no row has {name}={unknown[0]}; there are {listing(present)}")
        manifest = manifest.filter(pc.is_in(column, pa.array(chosen, pa.string())))
    if not len(manifest):
        raise InputError("the data set has no images")
    return manifest


def _folded(value: str) -> str:
    return unicodedata.normalize("NFKC", value).casefold()


def _with_distractors(manifest: pa.Table, distractors: pa.Array | None) -> pa.Table:
    if distractors is None:
        return manifest
    known = pa.chunked_array(manifest["image"].chunks + manifest["identity"].chunks)
    if len(taken := distractors.filter(pc.is_in(distractors, known))):
        raise InputError(f"these distractor ids are in the data set too: {listing(taken, len(taken))}")
    fillers = pa.table(
        {"image": distractors, "identity": distractors, _DISTRACTOR: np.ones(len(distractors), bool)}
    )
    return pa.concat_tables([manifest, fillers], promote_options="default")


def _refuse_repeats(ordered: pa.ChunkedArray) -> None:
    if len(repeats := ordered[1:].filter(pc.equal(ordered[1:], ordered[:-1])).unique()):
        raise InputError(f"these image ids occur more than once: {listing(repeats, len(repeats))}")


def _numbered(names: pa.ChunkedArray) -> Ints:
    return np.array(names.combine_chunks().dictionary_encode().indices, np.int32)


def _capture_order(manifest: pa.Table, person: Ints) -> Ints:
    """Each image's place among its identity's: by `captured`, then by natural order of the id."""
    captured = np.zeros(len(person))
    if "captured" in manifest.column_names:
        captured = np.array(pc.rank(manifest["captured"], tiebreaker="dense"))
    order = np.lexsort((captured, person))
    tied = (np.diff(person[order]) == 0) & (np.diff(captured[order]) == 0)
    if len(rows := np.flatnonzero(np.isin(person, person[order[1:][tied]]))):
        natural = np.zeros(len(person), np.int64)
        natural[rows] = natural_rank(manifest["image"].take(rows))
        order = np.lexsort((natural, captured, person))
    return places(person, order)


def _before_latest(manifest: pa.Table, person: Ints, latest: Bools) -> Bools:
    """The images that could be enrolled against their identity's latest: with dates, none of its day."""
    if "captured" not in manifest.column_names or not pa.types.is_temporal(manifest["captured"].type):
        return ~latest
    day = np.array(manifest["captured"].cast(pa.date32()).cast(pa.int32()).fill_null(0))
    last_day = np.empty(person.max() + 1, day.dtype)
    last_day[person[latest]] = day[latest]
    earlier: Bools = day < last_day[person]
    return earlier


def _within_cap(person: Ints, probe: Bools, cap: int | None, seed: int) -> Bools:
    """The rows of a seeded choice of at most `cap` of the identities that have a probe."""
    return np.isin(person, generator(seed, "probe identities").permutation(np.unique(person[probe]))[:cap])
