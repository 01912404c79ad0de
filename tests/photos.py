"""Small made-up images and models, and a way to get a pool's vectors without running a search."""

from typing import NamedTuple

import numpy as np
import onnx
import yaml
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from matesweep.tasks import shards
from matesweep.tasks.cohort import Cohort
from matesweep.tasks.datasets import Dataset
from matesweep.tasks.matchers import Pool, Workload
from matesweep.tasks.protocol import choose_cohort
from matesweep.tasks.qualities import Quality

QUALITIES = {
    "ORG": Quality(),
    "BLUR": Quality(steps=[{"name": "blur", "sigma": 4}]),
    "NOISE": Quality(steps=[{"name": "noise", "sigma": 20}]),
}
RAW = {"size": 112, "layout": "NCHW", "channels": "RGB", "mean": 0, "std": 1}


def speckles(seed, size=(112, 112)):
    """Coloured blotches, different for each seed."""
    blotches = np.random.default_rng(seed).integers(0, 256, (6, 6, 3), np.uint8)
    return Image.fromarray(blotches).resize(size, Image.Resampling.NEAREST)


def write_people(folder, people=3, images=2, size=(112, 112)):
    """`p<person>/<number>.png`. The last image of each person is their probe."""
    for person in range(people):
        (folder / f"p{person}").mkdir(parents=True)
        for number in range(images):
            speckles([person, number], size).save(folder / f"p{person}/{number}.png", compress_level=1)
    return folder


def write_model(path, preprocessing=RAW, *, shape=("n", 3, 112, 112), gain=1.0, decoy=False, dtype="FLOAT"):
    """A model that returns `gain` times the mean of each channel over the left half of the image."""
    channels_first = shape[1] == 3
    weights = np.zeros((shape[2], shape[2]), np.float32)
    weights[:, : shape[2] // 2] = 2 * gain
    nodes = [
        helper.make_node("Cast", ["faces"], ["values"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["values", "weights"], ["left"]),
        helper.make_node("ReduceMean", ["left"], ["means"], axes=[2, 3] if channels_first else [1, 2]),
        helper.make_node("Neg", ["means"], ["decoy"]),
    ]
    graph = helper.make_graph(
        nodes,
        "means",
        [helper.make_tensor_value_info("faces", getattr(TensorProto, dtype), shape)],
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in ("means", "decoy")[: 1 + decoy]
        ],
        [numpy_helper.from_array(weights if channels_first else weights[..., None], "weights")],
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    if preprocessing is not None:
        path.with_suffix(".yaml").write_text(yaml.safe_dump(preprocessing))
    return path


def left_means(file):
    """What `write_model` should make of a file."""
    return np.asarray(Image.open(file).convert("RGB"), float)[:, :56].mean(axis=(0, 1))


class Prepared(NamedTuple):
    cohort: Cohort
    matchers: dict
    tasks: list

    @property
    def shards(self):
        return {shard for task in self.tasks for shard in task.writes}

    def embed(self, threads=1):
        """Run the tasks whose shards are not in the cache, and return them."""
        missing = [task for task in self.tasks if not shards.is_whole(*task.writes)]
        for task in missing:
            task.run(task.writes, threads)
        return missing

    def vectors(self, quality="ORG", matcher=None):
        """By image id: of all the images at ORG, and of the probes at other qualities."""
        self.embed()
        rows = np.arange(len(self.cohort.table)) if quality == "ORG" else self.cohort.probes
        matrix = self.matchers[matcher or next(iter(self.matchers))].matrix(self.cohort, quality, rows)
        return dict(zip(self.cohort.images(rows), matrix, strict=True))


def prepared(home, pool, *, dataset=None, qualities=("ORG",), seed=0):
    """A pool, planned on the folder `home/faces` with the cache `home/cache`."""
    stated = {"name": "folder", "path": str(home / "faces"), "min_images": 1} | (dataset or {})
    dataset = Dataset.model_validate(stated)
    cohort, _ = choose_cohort(dataset, seed)
    shards.write(cohort_shard := str(home / "cohort.parquet"), cohort.table)
    wanted = {name: QUALITIES.get(name) for name in qualities}
    workload = Workload(dataset, cohort, cohort_shard, wanted, 112, seed, str(home / "cache"))
    matchers, tasks = Pool.model_validate(pool).prepare(workload)
    return Prepared(cohort, {matcher.name: matcher for matcher in matchers}, list(tasks))
