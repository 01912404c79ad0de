"""A look at every image file of a cohort, before any work is done on it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from . import images
from .cohort import Cohort
from .datasets.pictures import Picture, Pictures
from .errors import InputError, listing
from .images import BadImageError
from .streams import mapped, readers

type Reader = Callable[[bytes, Picture], Image.Image]


class Shape(NamedTuple):
    size: tuple[int, int]
    mode: str


def inspect(
    dataset: Pictures, cohort: Cohort, reader: Reader
) -> tuple[list[Picture], list[str], list[Shape]]:
    """Each row's picture, its digest, and the shape that `reader` finds. Refuses unusable images."""
    folder, pictures = dataset.folder(), dataset.pictures(cohort, np.arange(len(cohort.table)))

    def facts(picture: Picture) -> tuple[str, Shape] | str:
        try:
            content = images.read(folder, picture)
            image = reader(content, picture)
        except BadImageError as error:
            return f"{picture.file} ({error})"
        return images.digest_of(content), Shape(image.size, image.mode)

    found = list(mapped(facts, pictures, readers(folder)))
    good = [each for each in found if not isinstance(each, str)]
    if faults := [each for each in found if isinstance(each, str)]:
        hint = "" if good else "; dataset.root says where they are"
        raise InputError(f"cannot use these images in {folder}: {listing(faults)}{hint}")
    digests = [digest for digest, _ in good]
    _refuse_twins(cohort, pictures, digests)
    return pictures, digests, [shape for _, shape in good]


def _refuse_twins(cohort: Cohort, pictures: Sequence[Picture], digests: Sequence[str]) -> None:
    enrolled = {(digests[row], pictures[row].landmarks): pictures[row].file for row in cohort.candidates}
    twins = [
        f"{pictures[row].file} (as {twin})"
        for row in cohort.probes
        if (twin := enrolled.get((digests[row], pictures[row].landmarks)))
    ]
    if twins:
        raise InputError(f"these probes are enrolled too, byte for byte: {listing(twins)}")
