"""`matchers=pixels`: minus the squared Euclidean distance between raw pixels / 255.

Pixels are the face itself, so nothing goes to the cache: the search reads the images.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from .. import images
from ..album import Album, looks, survey
from ..arrays import Ints, Vectors
from ..cohort import Cohort
from ..errors import InputError, listing
from ..images import Look
from ..task import Task
from . import Matcher, Pool, VectorMatcher, Workload

_PIXELS_AT_ONCE = 2**20


@dataclass(frozen=True, kw_only=True)
class PixelMatcher(VectorMatcher):
    album: Album
    looks: Mapping[str, Look]
    size: tuple[int, int]
    mode: str

    def key(self, quality: str) -> object:
        return "pixels", self.album.key, self.looks[quality].key()

    def vectors(self, cohort: Cohort, quality: str, rows: Ints) -> Iterator[tuple[Ints, Vectors]]:
        batch = max(_PIXELS_AT_ONCE // (self.size[0] * self.size[1]), 1)
        chunks = self.album.take(rows).process(self._flat, self.looks[quality], batch, threads=1)
        for start, vectors in zip(range(0, len(rows), batch), chunks, strict=True):
            yield rows[start : start + batch], vectors

    def _flat(self, faces: Sequence[Image.Image]) -> Vectors:
        packed = b"".join(images.resized(face, self.size).convert(self.mode).tobytes() for face in faces)
        return np.frombuffer(packed, np.uint8).reshape(len(faces), -1)


class PixelPool(Pool):
    def prepare(self, workload: Workload) -> tuple[Sequence[Matcher], Sequence[Task]]:
        qualities = looks(workload)
        album, shapes = survey(workload, images.cut)
        [(usual, _)] = Counter(shape.size for shape in shapes).most_common(1)
        others = [
            f"{picture.file} ({size[0]}x{size[1]})"
            for picture, (size, _) in zip(album.pictures, shapes, strict=True)
            if size != usual
        ]
        if others:
            raise InputError(
                f"matchers=pixels needs images of one size. Most are {usual[0]}x{usual[1]}, "
                f"but not {listing(others)}"
            )
        mode = "L" if all(shape.mode == "L" for shape in shapes) else "RGB"
        # Whole numbers, divided by 255 only in the score, keep every distance and every tie exact.
        matcher = PixelMatcher(
            name="pixels", cosine=False, unit=255, album=album, looks=qualities, size=usual, mode=mode
        )
        return [matcher], []
