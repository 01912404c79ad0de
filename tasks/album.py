"""An album: some of a cohort's image files, each pinned to its content when the run was planned."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched
from typing import Self

from PIL import Image

from . import images, shards, storage
from .arrays import Ints
from .cohort import load_cohort
from .datasets.pictures import Picture, Pictures
from .errors import InputError
from .images import BadImageError, Look
from .inspection import Reader, Shape, inspect
from .kept import kept_faces
from .matchers import Workload
from .qualities import ORIGINAL
from .streams import mapped, readers


@dataclass(frozen=True)
class Album:
    dataset: Pictures
    cohort_shard: str
    pictures: Sequence[Picture]
    digests: Sequence[str]

    @cached_property
    def key(self) -> str:
        """Covers what the files hold and how the faces are cut, but no name."""
        return shards.fingerprint(self.digests, [(each.landmarks, each.crop) for each in self.pictures])

    def take(self, places: Ints) -> Self:
        chosen = places.tolist()
        return replace(
            self, pictures=[self.pictures[i] for i in chosen], digests=[self.digests[i] for i in chosen]
        )

    def process[Result](
        self, work: Callable[[list[Image.Image]], Result], look: Look, batch: int, threads: int
    ) -> Iterator[Result]:
        """What `work` makes of each batch of faces, in order."""
        folder, look_key = self.dataset.folder(), shards.fingerprint(look.key())

        def face(content: bytes, picture: Picture, digest: str) -> Image.Image:
            if images.digest_of(content) != digest:
                raise InputError(f"{storage.join(folder, picture.file)} changed during the run; run again")
            if not (look.steps or picture.landmarks):
                return images.cut(content, picture)
            return kept_faces.get(
                (digest, picture.landmarks, picture.crop, look_key),
                lambda: look.apply(images.cut(content, picture), digest),
            )

        contents = mapped(lambda picture: images.read(folder, picture), self.pictures, readers(folder))
        batches = batched(zip(contents, self.pictures, self.digests, strict=True), batch, strict=False)
        try:
            yield from mapped(lambda some: work([face(*each) for each in some]), batches, threads)
        except BadImageError:
            # Planning may have read headers only. Find all the others now, not one in each run.
            inspect(self.dataset, load_cohort(self.cohort_shard), images.cut)
            raise


def survey(workload: Workload, reader: Reader) -> tuple[Album, list[Shape]]:
    """The whole cohort's album, and the shape that `reader` finds in each file. Refuses unusable images."""
    dataset, cohort = workload.dataset, workload.cohort
    if not isinstance(dataset, Pictures):
        raise InputError(f"these matchers read images, and dataset={dataset.name} has none")
    pictures, digests, shapes = inspect(dataset, cohort, reader)
    return Album(dataset, workload.cohort_shard, pictures, digests), shapes


def looks(workload: Workload) -> dict[str, Look]:
    """For the gallery's quality and each searched one."""
    found = {ORIGINAL: Look()}
    for name, quality in workload.qualities.items():
        if quality and quality.steps:
            found[name] = Look(quality.steps, workload.canvas, workload.seed)
        elif name != ORIGINAL:
            raise InputError(f"matchers that read images need the degradations in quality.{name}.steps")
    return found
