"""Score files in the three forms of bob.bio.base: four columns, five columns and CSV."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import layout, sheets, storage
from .arrays import Bools, Floats, Ints
from .sheets import Sheet

PROBE, PROBE_IDENTITY, SCORE = "probe_template_id", "probe_subject_id", "score"
TEMPLATE, IDENTITY = "bio_ref_template_id", "bio_ref_subject_id"
SUFFIXES = (".txt", ".csv")

_PLAIN = {
    4: (IDENTITY, PROBE_IDENTITY, PROBE, SCORE),
    5: (IDENTITY, TEMPLATE, PROBE_IDENTITY, PROBE, SCORE),
}
_RESERVED = ("template_id", "subject_id", "key", "image", "identity", "role", "captured")
_FORMULA = r"'*[-=+@]"
_POINT_OR_COMMA = sheets.NUMBER.replace(r"\.", "[.,]")
_THOUSANDS = r"^[-+]?(\d{1,3}|[1-9]\d{0,2},\d{3})$"


def escaped(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """With an apostrophe before what a spreadsheet would run as a formula. Reading takes it off."""
    return pc.replace_substring_regex(text, f"^({_FORMULA})", r"'\1")


def _unescaped(text: pa.ChunkedArray) -> pa.ChunkedArray:
    quoted = pc.any(pc.starts_with(text, "'")).as_py()
    return pc.replace_substring_regex(text, f"^'({_FORMULA})", r"\1") if quoted else text


class Spelling(NamedTuple):
    """How a data set's files are written: its settings of those names."""

    encoding: str
    columns: tuple[tuple[str, str | None], ...]


class Names(NamedTuple):
    """A column of text, as its distinct values and each row's place among them."""

    values: pa.Array
    place: Ints

    @classmethod
    def of(cls, sheet: Sheet, column: str) -> Self:
        encoded = sheet.filled(column).dictionary_encode().combine_chunks()
        sheet.ids(column, encoded.dictionary)
        clean = sheets.composed(_unescaped(encoded.dictionary)).dictionary_encode()
        return cls(clean.dictionary, np.array(clean.indices)[np.array(encoded.indices)])

    def places_in(self, values: pa.Array) -> Ints:
        """Each row's place among other values, or -1."""
        places: Ints = np.array(pc.index_in(self.values, values).fill_null(-1))[self.place]
        return places

    def equals(self, other: "Names") -> Bools:
        return np.equal(self.places_in(other.values), other.place)

    def first_rows(self) -> Ints:
        first = np.full(len(self.values), len(self.place))
        np.minimum.at(first, self.place, np.arange(len(self.place)))
        return first


@dataclass(frozen=True)
class Scores:
    """A file's comparisons. An identity that has several templates has several scores for a probe."""

    probe: Names
    identity: Names
    """The enrolled one."""
    score: Floats
    probes: pa.Table
    """For each of `probe.values`: `image`, `identity` and attributes."""
    identities: pa.Table
    """For each of `identity.values`: `identity` and attributes."""


class Contents(NamedTuple):
    """What planning needs to know of a file."""

    digest: str
    probes: pa.Table
    identities: pa.Table
    listed: Ints
    """For each of `probes`, how many identities it has a score for."""


def contents(location: str, spelling: Spelling) -> Contents:
    return _contents(location, spelling, storage.digest(location))


@lru_cache(maxsize=1024)
def _contents(location: str, spelling: Spelling, digest: str) -> Contents:
    scores = read_scores(location, spelling)
    pairs = np.sort(scores.probe.place * np.int64(len(scores.identities)) + scores.identity.place)
    distinct = pairs[np.diff(pairs, prepend=-1) > 0]
    return Contents(digest, scores.probes, scores.identities, np.bincount(distinct // len(scores.identities)))


def read_scores(location: str, spelling: Spelling) -> Scores:
    if layout.suffix(location) == ".csv":
        advice = "dataset.columns gives a file's own names, and a four- or five-column file ends in .txt"
        sheet = sheets.read_table(location, _PLAIN[4], spelling.encoding, dict(spelling.columns), advice)
    else:
        sheet = _split(sheets.read_lines(location, spelling.encoding))
    probe, own, identity = (Names.of(sheet, column) for column in (PROBE, PROBE_IDENTITY, IDENTITY))
    first = probe.first_rows()
    sheet.refuse(own.place != own.place[first][probe.place], "a probe's identity has changed", PROBE)
    if TEMPLATE in sheet.table.column_names:
        _check_templates(sheet, probe, own, identity)
    probes = {"image": probe.values, "identity": own.values.take(own.place[first])}
    return Scores(
        probe,
        identity,
        _numbers(sheet),
        pa.table(probes | _attributes(sheet, "probe_", first)),
        pa.table({"identity": identity.values} | _attributes(sheet, "bio_ref_", identity.first_rows())),
    )


def _split(lines: Sheet) -> Sheet:
    """The columns of a plain file."""
    words = pc.ascii_split_whitespace(lines.table["line"])
    counts = np.array(pc.list_value_length(words))
    usual = 5 if (counts == 5).sum() > (counts == 4).sum() else 4
    lines.refuse(counts != usual, "every row needs four columns, or every row five", "line")
    columns = {name: pc.list_element(words, place) for place, name in enumerate(_PLAIN[usual])}
    return Sheet(lines.location, pa.table(columns), lines.rows)


def _check_templates(sheet: Sheet, probe: Names, own: Names, identity: Names) -> None:
    """Refuse a comparison that is listed twice, and one of an image with itself."""
    template = Names.of(sheet, TEMPLATE)
    pairs = pa.array(template.place * np.int64(len(identity.values)) + identity.place).dictionary_encode()
    comparison = probe.place * np.int64(len(pairs.dictionary)) + np.array(pairs.indices)
    ordered = np.sort(comparison)
    repeated = np.isin(comparison, ordered[1:][np.diff(ordered) == 0])
    sheet.refuse(repeated, "a probe has more than one score for the same template", PROBE)

    # Some files name both an identity's probe and its template after the identity.
    itself = template.equals(probe) & identity.equals(own) & ~probe.equals(own)
    sheet.refuse(itself, "a probe is also an enrolled template of its identity", PROBE)


def _numbers(sheet: Sheet) -> Floats:
    text = sheet.filled(SCORE)
    try:
        score = np.array(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        sheet.refuse(
            pc.invert(pc.match_substring_regex(text, _POINT_OR_COMMA)), "score is not a number", SCORE
        )
        whole = pc.all(pc.match_substring_regex(text, _THOUSANDS)).as_py()
        if whole or pc.any(pc.match_substring(text, ".")).as_py():
            fault = "a comma in score may mark thousands or decimals; save it with a decimal point only"
            sheet.refuse(pc.match_substring(text, ","), fault, SCORE)
        score = np.array(pc.replace_substring(text, ",", ".").cast(pa.float64()))
    sheet.refuse(~np.isfinite(score), "score is NaN or infinite", SCORE)
    return score


def _attributes(sheet: Sheet, prefix: str, rows: Ints) -> dict[str, pa.ChunkedArray]:
    names = [name.removeprefix(prefix) for name in sheet.table.column_names if name.startswith(prefix)]
    return {
        sheets.column_name(name): sheets.composed(_unescaped(sheet.table[prefix + name].take(rows)))
        for name in names
        if name not in _RESERVED
    }
