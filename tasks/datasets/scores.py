"""`dataset=scores`: the probes and the one gallery that the score files of closed matchers name."""

import posixpath
from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, model_validator

from .. import cells, layout, sheet_files, storage
from ..errors import InputError, listing
from ..qualities import ORIGINAL
from ..score_contents import Contents, contents
from ..score_files import SUFFIXES, Spelling
from ..settings import Location, OneOrMore
from ..streams import mapped
from ..threads import cores
from . import Dataset

_ENROLLED = "enrolled/"
_FILES_AT_ONCE = 4


def score_layout(path: str) -> layout.Layout:
    """A lone file is one matcher at ORG."""
    if storage.is_file(path):
        return {posixpath.splitext(posixpath.basename(path))[0]: {ORIGINAL: path}}
    return layout.discover(path, SUFFIXES)


class Scores(Dataset):
    """Each enrolled identity is one gallery image, `enrolled/<identity>`, which takes its best score."""

    path: Location
    """A folder for each matcher, with `<quality>.txt` or `<quality>.csv`; or one file."""
    enrolled: Location | None = None
    """A file with an enrolled identity on each line. With it, a probe may list only its best candidates."""
    distances: bool | Annotated[tuple[str, ...], OneOrMore] = False
    """Whether lower is more alike: for all matchers, or for those named."""
    columns: sheet_files.Columns = Field(default_factory=dict)
    encoding: sheet_files.Encoding = "utf-8"

    @model_validator(mode="after")
    def _lists_stay_whole(self) -> Self:
        if self.where and self.enrolled:
            raise ValueError("where cannot narrow the gallery of lists that are cut to the best candidates")
        return self

    @property
    def spelling(self) -> Spelling:
        return Spelling(self.encoding, tuple(sorted(self.columns.items())))

    def files(self) -> dict[str, Contents]:
        """By location."""
        locations = [location for held in score_layout(self.path).values() for location in held.values()]
        found = mapped(lambda each: contents(each, self.spelling), locations, min(cores(), _FILES_AT_ONCE))
        return dict(zip(locations, found, strict=True))

    def manifest(self) -> pa.Table:
        files = self.files()
        probes = _merged([file.probes for file in files.values()], ["image", "identity"])
        gallery = _merged([file.identities for file in files.values()], ["identity"])
        names, counts = probes["image"].value_counts().flatten()
        if len(unclear := names.filter(pc.greater(counts, 1))):
            raise InputError(
                f"{self.path}: the files differ on the identity of {listing(unclear, len(unclear))}"
            )
        if self.enrolled:
            enrolled = self._listed(self.enrolled, gallery["identity"])
            gallery = _merged([gallery, pa.table({"identity": enrolled})], ["identity"])
        for location, file in files.items():
            self._check_complete(location, file, probes["image"], len(gallery))
            self._check_left_out(location, file, gallery["identity"])
        gallery = gallery.append_column(
            "image", pc.binary_join_element_wise(_ENROLLED, gallery["identity"], "")
        )
        parts = [
            table.append_column("role", pa.repeat(role, len(table)))
            for role, table in (("probe", probes), ("gallery", gallery))
        ]
        return pa.concat_tables(parts, promote_options="default")

    def _listed(self, location: str, scored: pa.ChunkedArray) -> pa.ChunkedArray:
        enrolled = cells.normalised(sheet_files.read_list(location, self.encoding).ids("line"))
        if len(unlisted := scored.filter(pc.invert(pc.is_in(scored, enrolled)))):
            raise InputError(
                f"{location} lacks identities that have scores: {listing(unlisted, len(unlisted))}"
            )
        return enrolled

    def _check_complete(self, location: str, file: Contents, probes: pa.ChunkedArray, enrolled: int) -> None:
        if len(missing := probes.filter(pc.invert(pc.is_in(probes, file.probes["image"])))):
            raise InputError(
                f"{location} lacks probes that other files have: {listing(missing, len(missing))}"
            )
        if not self.enrolled and len(short := np.flatnonzero(file.listed < enrolled)):
            named = (f"{file.probes['image'][place]} has {file.listed[place]:,}" for place in short)
            raise InputError(
                f"{location}: each probe needs a score for all {enrolled:,} identities, but "
                f"{listing(named, len(short))}. If the lists are cut to the best candidates, name a file of "
                "the enrolled identities in dataset.enrolled, so that a miss is not taken for an absent mate"
            )

    def _check_left_out(self, location: str, file: Contents, enrolled: pa.ChunkedArray) -> None:
        """Without its mate, a list of the mate alone would pass for a search that rightly found nobody."""
        strangers = not pc.all(pc.is_in(file.probes["identity"], enrolled)).as_py()
        if not self.enrolled or (strangers and self.mate_absent == "auto"):
            return
        if len(alone := file.probes["image"].filter(file.others == 0)):
            raise InputError(
                f"{location} lists only the mate of {listing(alone, len(alone))}, so their searches without "
                "the mate are unknown. Give longer lists, or probes of identities that are not enrolled"
            )


def _merged(tables: Sequence[pa.Table], keys: list[str]) -> pa.Table:
    """One row for each value of the keys. Where files differ on an attribute, it is the first in order."""
    table = pa.concat_tables(tables, promote_options="default")
    attributes = sorted(set(table.column_names) - set(keys))
    merged = table.group_by(keys, use_threads=False).aggregate([(name, "min") for name in attributes])
    return merged.rename_columns({f"{name}_min": name for name in attributes})
