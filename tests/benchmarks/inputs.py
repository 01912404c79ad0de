"""Time and peak memory of `plan` and `run` on each kind of made-up input, at a tenth of its size and in full.

Every run has one matcher, one quality, one trial and no figures. The files are in the page cache.
"""

import argparse
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from PIL import Image

PROBES = 2000
COMMON = "trials=1", "qualities=ORG", "report.figures=false", "out=out", "cache=cache"
FACTORY = "def load(checkpoint):\n    return lambda faces: faces[:, ::14, ::14]\n"
draw = np.random.default_rng(0)


def image_ids(count):
    return [f"{row // 5}/{row}.jpg" for row in range(count)]


def manifest(count, header="image,identity,captured"):
    rows = (f"{image},{row // 5},{13 + row % 5}/1/2020\n" for row, image in enumerate(image_ids(count)))
    Path("faces.csv").write_text(f"{header}\n{''.join(rows)}")
    return "dataset=manifest", "dataset.path=faces.csv", f"dataset.probes={PROBES}"


def npz(stem, ids, vectors, save=np.savez):
    save(f"{stem}.npz", image=ids, embedding=vectors)


def matrix(stem, ids, vectors):
    np.save(f"{stem}.npy", vectors)
    Path(f"{stem}.txt").write_text("\n".join(ids))


def parquet(stem, ids, vectors):
    lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    pq.write_table(pa.table({"image": ids, "embedding": lists}), f"{stem}.parquet")


def npy_files(stem, ids, vectors):
    for image, vector in zip(ids, vectors, strict=True):
        (stem / image).parent.mkdir(parents=True, exist_ok=True)
        np.save((stem / image).with_suffix(".npy"), vector)


def save_vectors(folder, form, ids, dimensions):
    """In another order than the manifest's."""
    Path(folder, "a").mkdir(parents=True)
    vectors = draw.random((len(ids), dimensions), np.float32)
    vectors -= 0.5
    form(Path(folder, "a/ORG"), draw.permutation(ids).tolist(), vectors)


def embeddings(form, dimensions, count):
    save_vectors("saved", form, image_ids(count), dimensions)
    return *manifest(count), "matchers=embeddings", "matchers.path=saved"


def distractors(count):
    save_vectors("more", npz, [f"x{row}" for row in range(count)], 128)
    return "study=scale", *embeddings(npz, 128, 5 * PROBES), "matchers.distractors=more"


def scores(name, count):
    probe, claimed = np.divmod(np.arange(count), count // PROBES)
    own = probe % (count // PROBES)
    columns = {
        "bio_ref_subject_id": claimed,
        "probe_subject_id": own,
        "probe_template_id": probe,
        "score": draw.random(count) + (claimed == own),
    }
    plain = pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
    pyarrow.csv.write_csv(pa.table(columns), name, plain if name.endswith(".txt") else None)
    return "dataset=scores", f"dataset.path={name}"


def faces(count, side=112):
    for image in image_ids(count):
        Path("faces", image).parent.mkdir(parents=True, exist_ok=True)
        blotches = Image.fromarray(draw.integers(0, 256, (8, 8, 3), np.uint8))
        blotches.resize((side, side), Image.Resampling.NEAREST).save(f"faces/{image}")
    return "dataset=folder", "dataset.path=faces", f"dataset.probes={PROBES}"


def pixels(count):
    return *faces(count, 32), "matchers=pixels"


def python_model(count):
    Path("factory.py").write_text(FACTORY)
    model = "matchers.factory=factory.load", "matchers.sources=factory.py", "matchers.path=factory.py"
    return *faces(count), "matchers=python", *model


def onnx_model(count):
    """A model that costs next to nothing, so that the time is matesweep's own."""
    text = """<ir_version: 8, opset_import: ["": 13]> sample (float[n,3,112,112] x) => (float[n,3,8,8] y) {
        y = MaxPool <kernel_shape = [1, 1], strides = [14, 14]> (x) }"""
    onnx.save(onnx.parser.parse_model(text), "model.onnx")
    return *faces(count), "matchers=onnx", "matchers.path=model.onnx", "matchers.preset=arcface"


def morph(count):
    manifest(count, "photo,id_num,doa")
    return *onnx_model(count), "dataset=morph", "dataset.path=faces.csv", "dataset.root=faces"


KINDS = {
    "npz-32": (partial(embeddings, npz, 32), 600_000),
    "npz": (partial(embeddings, npz, 512), 600_000),
    "npz-compressed": (partial(embeddings, partial(npz, save=np.savez_compressed), 128), 600_000),
    "matrix": (partial(embeddings, matrix, 512), 600_000),
    "parquet": (partial(embeddings, parquet, 512), 600_000),
    "npy-files": (partial(embeddings, npy_files, 512), 100_000),
    "distractors": (distractors, 1_000_000),
    "scores-txt": (partial(scores, "a.txt"), 20_000_000),
    "scores-csv": (partial(scores, "a.csv"), 20_000_000),
    "folder-pixels": (pixels, 100_000),
    "folder-python": (python_model, 100_000),
    "morph-onnx": (morph, 100_000),
}
"""How to write each kind, and its images, vectors or scores."""


def measured(*arguments):
    """The seconds, CPU seconds and peak MB of a command."""
    command = [sys.executable, "-m", "matesweep.runner.cli", *arguments]
    log = [(os.POSIX_SPAWN_OPEN, 1, "log", os.O_WRONLY | os.O_CREAT, 0o600), (os.POSIX_SPAWN_DUP2, 1, 2)]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ, file_actions=log), 0)
    if status:
        sys.exit(Path("log").read_text())
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def report(kind, count):
    # A child starts with its parent's peak memory, so another process writes the files.
    with ProcessPoolExecutor(1) as writer:
        overrides = writer.submit(KINDS[kind][0], count).result()
    size = sum(file.stat().st_size for file in Path().rglob("*") if file.is_file()) / 2**20
    figures = [measured(command, *overrides, *COMMON) for command in ("plan", "run")]
    cells = "".join(f"{wall:8.1f}{cpu:7.1f}{peak:7.0f}" for wall, cpu, peak in figures)
    print(f"{kind:16}{count:12,}{size:9.0f}{cells}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--scales", nargs="+", type=float, default=[0.1, 1])
    arguments = parser.parse_args()
    print(f"{'':16}{'count':>12}{'MB':>9}  plan s  CPU s     MB   run s  CPU s     MB")
    for kind in arguments.kinds:
        for scale in arguments.scales:
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                report(kind, int(KINDS[kind][1] * scale))


if __name__ == "__main__":
    main()
