"""Data sets. Each module defines one, and each becomes a manifest."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal

import pyarrow as pa
from pydantic import BeforeValidator

from ..settings import Count, OneOrMore, Plugin

type MateAbsent = Literal["auto", "left_out", "both"]


def _text(value: object) -> object:
    if not isinstance(value, str):
        raise ValueError("put it in quotes, since YAML reads 010 as 8 and no as false")
    return value


class Dataset(Plugin):
    package: ClassVar[str] = __name__

    where: dict[str, Annotated[tuple[Annotated[str, BeforeValidator(_text)], ...], OneOrMore]] = {}
    """Keep the rows that have one of these values of each attribute."""
    min_images: Count = 4
    """The candidates that an identity needs to be enrolled, where no `role` column says so."""
    probes: Count | None = None
    """A cap on the identities that have a probe."""
    mate_absent: MateAbsent = "auto"
    """The MA searches: each probe with its identity `left_out`, those and the never-enrolled probes
    (`both`), or the never-enrolled probes alone if there are any (`auto`)."""

    @abstractmethod
    def manifest(self) -> pa.Table:
        """One row for each image, in any order.

        `image` and `identity` are text and never null. `captured`, if present, is a timestamp or a float,
        and `role` is "probe" or "gallery". The other columns are attributes: text, and null where empty.
        """
