"""An album: some of a cohort's image files, each pinned to its content when the run was planned."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from typing import NamedTuple, Self, TypeVar

import numpy as np
from PIL import Image

from . import images, shards, storage
from .arrays import Ints
from .cohort import Cohort, load_cohort
from .datasets.pictures import Picture, Pictures
from .errors import InputError, listing
from .images import BadImageError, Look
from .matchers import Workload
from .qualities import ORIGINAL
from .streams import batched, mapped

KEPT_BYTES = 2**28
"""The most that a process spends on keeping costly faces for the next model of a pool."""
_REMOTE_READS = 32

Result = TypeVar("Result")
Reader = Callable[[bytes, Picture], Image.Image]


class Shape(NamedTuple):
    size: tuple[int, int]
    mode: str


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

    def process(
        self, work: Callable[[list[Image.Image]], Result], look: Look, batch: int, threads: int
    ) -> Iterator[Result]:
        """What `work` makes of each batch of faces, in order."""
        folder, look_key = self.dataset.folder(), shards.fingerprint(look.key())

        def face(content: bytes, picture: Picture, digest: str) -> Image.Image:
            if images.digest_of(content) != digest:
                raise InputError(f"{storage.join(folder, picture.file)} changed during the run; run again")
            if not (look.steps or picture.landmarks):
                return images.cut(content, picture)
            return _kept.get(
                (digest, picture.landmarks, picture.crop, look_key),
                lambda: look.apply(images.cut(content, picture), digest),
            )

        contents = mapped(lambda picture: images.read(folder, picture), self.pictures, _readers(folder))
        batches = batched(zip(contents, self.pictures, self.digests, strict=True), batch)
        try:
            yield from mapped(lambda some: work([face(*each) for each in some]), batches, threads)
        except BadImageError:
            # Planning may have read headers only. Find all the others now, not one in each run.
            _inspect(self.dataset, load_cohort(self.cohort_shard), images.cut)
            raise


def survey(workload: Workload, reader: Reader) -> tuple[Album, list[Shape]]:
    """The whole cohort's album, and the shape that `reader` finds in each file. Refuses unusable images."""
    dataset, cohort = workload.dataset, workload.cohort
    if not isinstance(dataset, Pictures):
        raise InputError(f"these matchers read images, and dataset={dataset.name} has none")
    pictures, digests, shapes = _inspect(dataset, cohort, reader)
    enrolled = {(digests[row], pictures[row].landmarks): pictures[row].file for row in cohort.candidates}
    twins = [
        f"{pictures[row].file} (as {twin})"
        for row in cohort.probes
        if (twin := enrolled.get((digests[row], pictures[row].landmarks)))
    ]
    if twins:
        raise InputError(f"these probes are enrolled too, byte for byte: {listing(twins)}")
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


def _readers(folder: str) -> int:
    return 1 if storage.is_local(folder) else _REMOTE_READS


def _inspect(
    dataset: Pictures, cohort: Cohort, reader: Reader
) -> tuple[list[Picture], list[str], list[Shape]]:
    folder, pictures = dataset.folder(), dataset.pictures(cohort, np.arange(len(cohort.table)))

    def facts(picture: Picture) -> tuple[str, Shape] | str:
        try:
            content = images.read(folder, picture)
            image = reader(content, picture)
        except BadImageError as error:
            return f"{picture.file} ({error})"
        return images.digest_of(content), Shape(image.size, image.mode)

    found = list(mapped(facts, pictures, _readers(folder)))
    good = [each for each in found if not isinstance(each, str)]
    if faults := [each for each in found if isinstance(each, str)]:
        hint = "" if good else "; dataset.root says where they are"
        raise InputError(f"cannot use these images in {folder}: {listing(faults)}{hint}")
    return pictures, [digest for digest, _ in good], [shape for _, shape in good]


class _Kept:
    """Faces that took aligning or degrading. Each model of a pool asks for them in the same order."""

    def __init__(self) -> None:
        self._faces: dict[object, Image.Image] = {}
        self._bytes = 0
        self._lock = Lock()

    def get(self, key: object, make: Callable[[], Image.Image]) -> Image.Image:
        if (face := self._faces.get(key)) is not None:
            return face
        face = make()
        face.load()
        with self._lock:
            if self._faces.setdefault(key, face) is face:
                self._bytes += 4 * face.width * face.height
            # The newest go first: in a cycle too long to hold, the oldest are the next to be asked for.
            while self._bytes > KEPT_BYTES:
                _, newest = self._faces.popitem()
                self._bytes -= 4 * newest.width * newest.height
        return face


_kept = _Kept()
