"""The protocol: which of a manifest's images are probes, which are candidates, and which are left out."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .arrays import Bools, Ints
from .cohort import CAPTURE, PERSON, PROBE, Cohort, places
from .datasets import Dataset
from .errors import InputError, listing
from .natural import natural_rank
from .seeds import generator
from .sheets import column_name


def choose_cohort(
    dataset: Dataset, seed: int, distractors: pa.Array | None = None
) -> tuple[Cohort, list[str]]:
    """The cohort, and a note on each kind of image that was left out.

    Each of `distractors` is the only image of a filler identity with the same name.
    """
    whole = dataset.manifest()
    manifest = _selected(whole, dataset.where)
    notes = []
    if len(manifest) < len(whole):
        notes.append(f"Left out {len(whole) - len(manifest):,} images by dataset.where.")
    if distractors is not None:
        manifest = _with_distractors(manifest, distractors)
    manifest = manifest.sort_by("image").combine_chunks()
    _refuse_repeats(manifest["image"])
    person = _numbered(manifest["identity"])
    capture = _capture_order(manifest, person)

    if "role" in manifest.column_names:
        probe = np.array(pc.equal(manifest["role"], "probe").fill_null(False))
        capped = probe & ~_within_cap(person, probe, dataset.probes, seed)
        used = ~capped
        if capped.any():
            notes.append(f"Left out {capped.sum():,} probes of identities beyond dataset.probes.")
    else:
        needed = dataset.min_images
        latest = capture == np.bincount(person)[person] - 1
        earlier = _before_latest(manifest, person, latest)
        probe = latest & (np.bincount(person, earlier)[person] >= needed)
        probe &= _within_cap(person, probe, dataset.probes, seed)
        same_day = (np.bincount(person, probe)[person] > 0) & ~earlier & ~probe
        scarce = np.bincount(person) < needed
        if distractors is not None:
            scarce[person[np.array(pc.is_in(manifest["image"], distractors))]] = False
        used = ~scarce[person] & ~same_day
        if scarce.any():
            notes.append(f"Left out {scarce.sum():,} identities with fewer than {needed} images.")
        if same_day.any():
            notes.append(f"Left out {same_day.sum():,} images from their probe's own day.")
        if tied := _tied_with_probe(manifest, person, probe):
            notes.append(
                f"{tied:,} candidates have their probe's number in captured. They were kept, because numbers "
                "are not days; if they are a spreadsheet's dates, set dataset.date_format=serial."
            )
        if not probe.any():
            raise InputError(
                f"no identity has more than dataset.min_images={needed} images (counting only those from "
                "before the day of its latest), so there is no probe; lower dataset.min_images"
            )

    kept = [name for name in manifest.column_names if name not in ("role", "captured")]
    table = manifest.select(kept).filter(used)
    table = table.append_column(PERSON, pa.array(np.unique_inverse(person[used]).inverse_indices, pa.int32()))
    table = table.append_column(PROBE, pa.array(probe[used])).append_column(CAPTURE, pa.array(capture[used]))
    cohort = Cohort(table)
    if not (cohort.is_enrolled & cohort.has_probe).any():
        raise InputError("no identity has both a probe and a gallery image")
    if cohort.is_enrolled.sum() < 2:
        raise InputError("only one identity can be enrolled; a 1:N search needs at least two")
    return cohort, notes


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


def _with_distractors(manifest: pa.Table, distractors: pa.Array) -> pa.Table:
    known = pa.chunked_array(manifest["image"].chunks + manifest["identity"].chunks)
    if len(taken := distractors.filter(pc.is_in(distractors, known))):
        raise InputError(f"these distractor ids are in the data set too: {listing(taken, len(taken))}")
    fillers = pa.table({"image": distractors, "identity": distractors})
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
    if ((np.diff(person[order]) == 0) & (np.diff(captured[order]) == 0)).any():
        order = np.lexsort((natural_rank(manifest["image"]), captured, person))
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


def _tied_with_probe(manifest: pa.Table, person: Ints, probe: Bools) -> int:
    """Where `captured` is a number, how many candidates share it with their identity's probe."""
    if "captured" not in manifest.column_names or pa.types.is_temporal(manifest["captured"].type):
        return 0
    captured = np.array(manifest["captured"])
    of_probe = np.full(person.max() + 1, np.nan)
    of_probe[person[probe]] = captured[probe]
    return int((captured == of_probe[person])[~probe].sum())


def _within_cap(person: Ints, probe: Bools, cap: int | None, seed: int) -> Bools:
    """The rows of a seeded choice of at most `cap` of the identities that have a probe."""
    return np.isin(person, generator(seed, "probe identities").permutation(np.unique(person[probe]))[:cap])
