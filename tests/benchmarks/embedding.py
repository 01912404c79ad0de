"""How fast a folder of images is embedded, beside onnxruntime alone and beside a plain script.

    python tests/benchmarks/embedding.py IMAGES MODEL.onnx [--threads N] [--repeats N] [--identities N]

IMAGES has a subfolder of 112x112 crops for each identity, and the model has its `.yaml` beside it. The
contenders take turns, and each keeps its best round. Loading the model is left out for all of them.
"""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from matesweep.tasks.datasets.folder import Folder
from matesweep.tasks.matchers import Workload
from matesweep.tasks.matchers.onnx import OnnxPool
from matesweep.tasks.protocol import choose_cohort
from matesweep.tasks.qualities import Quality
from matesweep.tasks.threads import cores


def contenders(dataset, cohort, location, threads):
    import onnxruntime

    pool = OnnxPool(name="onnx", path=location)
    model = pool.model(location)
    stated = model.preprocessing
    files = [Path(dataset.path, image) for image in cohort.table["image"].to_pylist()]

    def runner(inner_threads):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = inner_threads
        session = onnxruntime.InferenceSession(location, options)
        return lambda tensor: session.run([model.output], {model.input: tensor})[0]

    def tensor(file):
        image = Image.open(file).convert("RGB").resize((stated.size, stated.size), Image.Resampling.BICUBIC)
        values = np.asarray(image, np.float32)[..., :: 1 if stated.channels == "RGB" else -1]
        if not stated.is_raw:
            values = (values - np.float32(stated.mean)) / np.float32(stated.std)
        return np.ascontiguousarray(values.transpose(2, 0, 1) if stated.layout == "NCHW" else values)[None]

    within, single = runner(threads), runner(1)

    def ready(batch, across):
        batches = [np.concatenate([tensor(file) for file in files[:batch]])] * -(-len(files) // batch)
        if not across:
            return lambda: list(map(within, batches))

        def run():
            with ThreadPoolExecutor(threads) as workers:
                return list(workers.map(single, batches))

        return run

    def matesweep():
        """Listing, hashing and checking the files, embedding them, and writing the shards."""
        with tempfile.TemporaryDirectory() as cache:
            listed, _ = choose_cohort(dataset, 0)
            _, tasks = pool.prepare(Workload(dataset, listed, "", {"ORG": Quality()}, 112, 0, cache))
            for task in tasks:
                task.run(task.writes, threads)

    matesweep()
    ways = {"within": False, "across": True} if threads > 1 else {"within": False}
    return {
        **{
            f"ready tensors, batch {batch}, threads {way} calls": ready(batch, across)
            for batch in (1, 4)
            for way, across in ways.items()
        },
        "plain script": lambda: [within(tensor(file)) for file in files],
        "matesweep": matesweep,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("images")
    parser.add_argument("model")
    parser.add_argument("--threads", type=int, default=cores())
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--identities", type=int, help="use only the first few")
    arguments = parser.parse_args()
    people = sorted(each.name for each in Path(arguments.images).iterdir())[: arguments.identities]
    dataset = Folder(name="folder", path=arguments.images, min_images=1, where={"identity": people})
    cohort, _ = choose_cohort(dataset, 0)
    runs = contenders(dataset, cohort, arguments.model, arguments.threads)

    times = {name: [] for name in runs}
    for _ in range(arguments.repeats):
        for name, run in runs.items():
            wall, cpu = time.perf_counter(), time.process_time()
            run()
            times[name].append((time.perf_counter() - wall, time.process_time() - cpu))
    count = len(cohort.table)
    print(f"{count:,} images, {arguments.threads} threads", file=sys.stderr)
    print(f"{'':48}{'images/s':>10}{'CPU ms/image':>14}")
    for name, rounds in times.items():
        wall, cpu = np.min(rounds, axis=0)
        print(f"{name:48}{count / wall:10.0f}{1000 * cpu / count:14.3f}")


if __name__ == "__main__":
    main()
