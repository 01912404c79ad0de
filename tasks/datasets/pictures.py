"""The base of the data sets that have image files: where each file is, and where the face is in it.

A subclass gives `manifest` and `home`. Nothing here opens or lists a file until a matcher that reads images
asks for `pictures`, so a run on ready embeddings needs no images at all.
"""

import re
from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import cells, storage
from ..arrays import Ints
from ..cohort import Cohort
from ..errors import InputError, listing
from ..settings import Count, Location
from . import Dataset

POINTS = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
LANDMARKS = tuple(f"{point}_{axis}" for point in POINTS for axis in "xy")
"""Ten optional attributes of a manifest, all or none: `left_eye_x`, `left_eye_y` ... `right_mouth_y`.

They are in pixels of the upright photo, from the centre of its top left pixel. Left is the viewer's left.
"""
_SUFFIX = re.compile(
    r"\.(avif|bmp|gif|hei[cf]|j2k|jfif|jp2|jpe|jpe?g|p[bgnp]m|png|tiff?|webp)$", re.IGNORECASE
)


class Picture(NamedTuple):
    """An image file, and how the face is cut from it."""

    file: str
    """Relative to the data set's `folder`."""
    landmarks: tuple[float, ...] | None = None
    """In the order of `LANDMARKS`. They take the place of `crop`."""
    crop: int | None = None


class Pictures(Dataset):
    """A data set whose image ids are paths below a folder, with `/` between their parts."""

    root: Location | None = None
    """The folder of the images, on disk or in an object store, if it is not the data set's `home`."""
    aligned: bool = False
    """Says that the images are aligned face crops, whatever their size, so that face models take them."""
    crop: Count | None = None
    """The side in pixels of a square at the centre of each image, which is taken for the aligned face."""

    @abstractmethod
    def home(self) -> str:
        """The folder of the images where `root` is not set. Any process of a run may ask."""

    def folder(self) -> str:
        return self.root or self.home()

    def files_of(self, images: list[str]) -> list[str]:
        return images

    def pictures(self, cohort: Cohort, rows: Ints) -> list[Picture]:
        files = self.files_of(cohort.images(rows))
        return [Picture(*each, self.crop) for each in zip(files, _landmarks(cohort, rows), strict=True)]


def is_image(file: str) -> bool:
    return bool(_SUFFIX.search(file)) and not storage.is_hidden(file)


def _landmarks(cohort: Cohort, rows: Ints) -> Sequence[tuple[float, ...] | None]:
    absent = [name for name in LANDMARKS if name not in cohort.attributes]
    if len(absent) == len(LANDMARKS):
        return [None] * len(rows)
    if absent:
        raise InputError(f"the manifest has some landmark columns, but not {', '.join(absent)}")
    points = np.column_stack([cells.numbers(cohort.column(name, rows)) for name in LANDMARKS])
    # Points in a mirrored order, or as fractions of the photo, would align to something that is no face.
    if len(bad := rows[~(np.isfinite(points).all(axis=1) & (points[:, 0] + 1 < points[:, 2]))]):
        raise InputError(
            "landmarks must be ten numbers in pixels, with the left eye on the viewer's left; "
            f"they are not for {listing(cohort.images(bad))}"
        )
    return list(map(tuple, points.tolist()))
