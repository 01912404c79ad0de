"""What the search is measured against. Import this before NumPy, so that BLAS uses its best kernel."""

import os
import sys
import time
from pathlib import Path

assert "numpy" not in sys.modules
_CPU = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
if "avx2" in _CPU:
    os.environ["OPENBLAS_CORETYPE"] = "SkylakeX" if "avx512f" in _CPU else "Haswell"
os.environ.pop("OPENBLAS_L2_SIZE", None)

import faiss  # noqa: E402
import numpy as np  # noqa: E402
from threadpoolctl import threadpool_limits  # noqa: E402

VNNI = "vnni" in _CPU


def seconds(contenders, repeats):
    """The best time of each function, taking turns so that a busy moment falls on all alike."""
    best = dict.fromkeys(contenders, np.inf)
    for _ in range(repeats):
        for name, function in contenders.items():
            time.sleep(0.2)  # BLAS threads spin for a while after their work.
            start = time.perf_counter()
            function()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def bare_product(probes, gallery, threads, block=4096):
    """Every float32 score, into one reused buffer, and nothing done with it."""
    out = np.empty((block, len(probes)), np.float32)
    with threadpool_limits(threads):
        for start in range(0, len(gallery), block):
            part = gallery[start : start + block]
            np.matmul(part, probes.T, out=out[: len(part)])


def faiss_loop(probes, gallery, members, threads, ranks=2):
    """One flat index for each (rows, depth), asked for enough images to hold the mate and `ranks` others."""
    with threadpool_limits(threads):
        for rows, depth in members:
            index = faiss.IndexFlatIP(gallery.shape[1])
            index.add(gallery[rows])
            index.search(probes, depth * ranks + 1)
