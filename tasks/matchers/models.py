"""The base of the pools of face models, which embed images into the cache and search what is there."""

import posixpath
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from .. import checkpoints, images, shards, storage
from ..album import Album, looks, survey
from ..arrays import Ints, Vectors
from ..cohort import Cohort
from ..embed import EmbedTask, chunk_ends, read_vectors
from ..errors import InputError, listing
from ..kept import KEPT_BYTES
from ..networks import Device, Model
from ..preprocessing import Preprocessing
from ..qualities import ORIGINAL
from ..settings import Count, Location, OneOrMore
from ..task import Task
from . import Matcher, Pool, VectorMatcher, Workload, limit_pool


class Chunk(NamedTuple):
    """Rows `start` to `stop` of the images that have a quality, and the shard of their vectors."""

    start: int
    stop: int
    shard: str


@dataclass(frozen=True, kw_only=True)
class EmbeddedMatcher(VectorMatcher):
    chunks: Mapping[str, Sequence[Chunk]]
    """By quality."""

    def key(self, quality: str) -> object:
        return [posixpath.basename(shard) for shard in self.reads(quality)]

    def reads(self, quality: str) -> tuple[str, ...]:
        return tuple(chunk.shard for chunk in self.chunks[quality])

    def vectors(self, cohort: Cohort, quality: str, rows: Ints) -> Iterator[tuple[Ints, Vectors]]:
        rows = np.sort(rows)
        places = np.searchsorted(_rows_at(cohort, quality), rows)
        size = None
        for start, stop, shard in self.chunks[quality]:
            part = slice(*np.searchsorted(places, (start, stop)))
            if len(rows[part]):
                vectors = read_vectors(shard)[places[part] - start]
                if (size := size or vectors.shape[1]) != vectors.shape[1]:
                    raise InputError(f"matcher {self.name} gives {size} and {vectors.shape[1]} dimensions")
                yield rows[part], vectors


class ModelPool(Pool):
    suffix: ClassVar[str] = ""
    """Of the models in a folder."""

    path: Annotated[tuple[Location, ...], OneOrMore, Field(min_length=1)]
    """One or a list of: a model's file, a folder of them, a pattern, or `hf://owner/repo/file`."""
    preset: Preprocessing | None = None
    """A preset's name, or the keys of a preprocessing. An ONNX model's own `.yaml` comes first."""
    mirror: bool = False
    """Add the embedding of each face's mirror image to its own."""
    device: Device = "cpu"
    batch: Annotated[Count, Field(le=4096)] | None = None
    """The faces in one call of a model. The default is 1 for ONNX on a CPU, and otherwise 32."""
    chunk: Count = 1024
    """About how many images one task embeds and one shard of the cache holds."""

    @abstractmethod
    def model(self, location: str) -> Model:
        """The description of one file. Refuses what can be known without loading it."""

    def prepare(self, workload: Workload) -> tuple[Sequence[Matcher], Sequence[Task]]:
        files = checkpoints.find(self.path, self.suffix)
        limit_pool("matchers.path", len(files))
        models = {name: self.model(file) for name, file in files.items()}
        qualities, whole = looks(workload), _aligned_album(workload)
        albums = {quality: self._cut(whole, workload.cohort, quality) for quality in qualities}

        # Model by model, so that a worker seldom changes models. Equal work is one task.
        matchers, tasks = [], dict[str, Task]()
        for name, model in models.items():
            chunks: dict[str, list[Chunk]] = {quality: [] for quality in qualities}
            memory = 2**29 + KEPT_BYTES + 4 * model.size
            for quality, look in qualities.items():
                determinants = shards.fingerprint(model.key(), look.key())
                for number, (start, stop, album) in enumerate(albums[quality], 1):
                    shard = storage.join(workload.cache, shards.name("embeddings", determinants, album.key))
                    chunks[quality].append(Chunk(start, stop, shard))
                    tasks[shard] = tasks.get(shard) or EmbedTask(
                        label=f"matcher {name}, quality {quality}, chunk {number} of {len(albums[quality])}",
                        writes=(shard,),
                        memory=memory,
                        gpus=int(self.device == "cuda"),
                        model=model,
                        album=album,
                        look=look,
                    )
            matchers.append(EmbeddedMatcher(name=name, chunks=chunks))
        return matchers, list(tasks.values())

    def _cut(self, album: Album, cohort: Cohort, quality: str) -> list[tuple[int, int, Album]]:
        rows = _rows_at(cohort, quality)
        ends = chunk_ends(cohort.images(rows), self.chunk)
        return [(start, stop, album.take(rows[start:stop])) for start, stop in pairwise([0, *ends])]


def _rows_at(cohort: Cohort, quality: str) -> Ints:
    """ORG has probes and candidates in the same chunks, which then outlast another choice of probes."""
    return np.arange(len(cohort.table)) if quality == ORIGINAL else cohort.probes


def _aligned_album(workload: Workload) -> Album:
    album, shapes = survey(workload, images.opened)
    unaligned = [
        f"{picture.file} ({size[0]}x{size[1]})"
        for picture, (size, _) in zip(album.pictures, shapes, strict=True)
        if not (album.dataset.aligned or picture.landmarks or picture.crop or size == (images.CROP,) * 2)
    ]
    if unaligned:
        raise InputError(
            f"face models need aligned {images.CROP}x{images.CROP} crops, which these images are not: "
            f"{listing(unaligned)}. Give landmarks in a manifest, "
            "or say dataset.aligned=true if they are aligned"
        )
    return album
