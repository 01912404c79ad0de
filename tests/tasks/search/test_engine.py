"""The search against a float64 brute force that shares none of its code."""

import hashlib
import math
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matesweep.tasks.matches import Matches, Rosters
from matesweep.tasks.search.engine import search
from matesweep.tasks.search.product import Product
from matesweep.tasks.search.quantise import RANGE, ZERO, quantise


def plain(draw, shape):
    return draw.standard_normal(shape)


def duplicates(draw, shape):
    return plain(draw, (5, shape[1]))[draw.integers(5, size=shape[0])]


SHAPES = {
    "plain": plain,
    "duplicates": duplicates,
    "near ties": lambda draw, shape: duplicates(draw, shape) * (1 + 1e-4 * plain(draw, shape)),
    "narrow cone": lambda draw, shape: 1 + 1e-3 * plain(draw, shape),
    "heavy tails": lambda draw, shape: plain(draw, shape) ** 5,
    "signs": lambda draw, shape: draw.choice([-1.0, 1.0], shape),
    "one-hot": lambda draw, shape: np.eye(shape[1])[draw.integers(shape[1], size=shape[0])],
    "mixed lengths": lambda draw, shape: plain(draw, shape) * 10.0 ** draw.integers(-6, 7, (shape[0], 1)),
}
SIZES = [
    *((np.float32, size) for size in (1.0, 1e25, 1e-25)),
    *((np.float64, size) for size in (1.0, 1e18, 1e-19, 1e120, 1e-120)),
]


def scores(probes, gallery, cosine):
    probes, gallery = probes.astype(np.float64), gallery.astype(np.float64)
    if cosine:
        probes, gallery = (each / [[math.hypot(*row)] for row in each.tolist()] for each in (probes, gallery))
        return np.array([(gallery * probe).sum(axis=1) for probe in probes])
    return np.array([-((gallery - probe) ** 2).sum(axis=1) for probe in probes])


def returned(score, own, person, holds, ranks):
    """The images that some roster returns: its best of the mate and of each of the best other identities."""
    order, images = np.lexsort((np.arange(len(score)), -score)), set()
    for held in holds:
        best = {}
        for image in order[held[order]]:
            best.setdefault(person[image], image)
        images.update([best.pop(own)] if own in best else [], list(best.values())[:ranks])
    return images


def searched(probes, gallery, person, holds, ranks=2, cosine=True, threads=1, block=None, chunk=None):
    """Rows of the gallery come first, then those of the probes. `holds` is (gallery, trial, image)."""
    rows, asked = np.arange(len(gallery)), np.arange(len(probes)) + len(gallery)
    tables = []
    for part in np.split(rows, range(block or len(rows), len(rows), block or 1)):
        rosters = Rosters.of(holds[..., part], part, person, ranks)
        chunks = [(each, gallery[each]) for each in np.array_split(part[::-1], chunk or 1) if len(each)]
        tables.append(search([(asked, probes)], chunks, rosters, cosine, threads)[0].table())
    return Matches.merged(tables).returned(Rosters.of(holds, rows, person, ranks))


def assert_exact(probes, gallery, person, holds, ranks=2, cosine=True, **how):
    found = searched(probes, gallery, person, holds, ranks, cosine, **how)
    expected = scores(probes, gallery, cosine)
    probe = found.probe - len(gallery)
    np.testing.assert_allclose(found.score, expected[probe, found.image], rtol=1e-12, atol=1e-14 * cosine)
    rosters = holds.reshape(-1, len(gallery))
    vector = np.array([hash(row.tobytes()) for row in gallery])
    for place, score in enumerate(expected):
        mine = probe == place
        # Scores that are equal on paper may differ in the last digits. Those go by the search's own order.
        for value in found.score[mine]:
            close = np.abs(score - value) <= 1e-14 * (1 if cosine else abs(value))
            score[close] = np.nextafter(score[close].min(initial=value), -np.inf)
        for image, value in zip(found.image[mine], found.score[mine], strict=True):
            score[vector == vector[image]] = value
        assert set(found.image[mine]) == returned(score, person[len(gallery) + place], person, rosters, ranks)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 2**32),
    shape=st.sampled_from(list(SHAPES)),
    size=st.sampled_from(SIZES),
    dimensions=st.sampled_from([1, 2, 3, 17, 64, 128, 515, 4096]),
    images=st.sampled_from([1, 2, 30, 450]),
    probes=st.sampled_from([1, 2, 19]),
    rosters=st.sampled_from([(1, 1), (3, 2), (5, 14)]),
    ranks=st.sampled_from([1, 2, 5, 40]),
    cosine=st.booleans(),
    threads=st.integers(1, 3),
    blocks=st.integers(1, 4),
    chunk=st.integers(1, 3),
)
def test_matches_are_those_of_a_brute_force(
    seed, shape, size, dimensions, images, probes, rosters, ranks, cosine, threads, blocks, chunk
):
    draw = np.random.default_rng(seed)
    vectors = (SHAPES[shape](draw, (images + probes, dimensions)) * size[1]).astype(size[0])
    vectors[~vectors.any(axis=1), 0] = size[1]
    person = draw.integers(images // 3 + 2, size=images + probes, dtype=np.int32)
    holds = draw.random((*rosters, images)) < draw.uniform(0.2, 1, (rosters[0], 1, 1))
    how = {"threads": threads, "block": -(-images // blocks), "chunk": chunk}
    assert_exact(vectors[images:], vectors[:images], person, holds, ranks, cosine, **how)


@pytest.mark.parametrize("shape", ["plain", "near ties", "narrow cone"])
def test_blocks_and_threads_change_no_bit(shape):
    draw = np.random.default_rng(0)
    vectors = SHAPES[shape](draw, (100, 70)).astype(np.float32)
    problem = (
        vectors[60:],
        vectors[:60],
        draw.integers(20, size=100, dtype=np.int32),
        draw.random((2, 2, 60)) < 0.7,
    )
    whole = searched(*problem).table()
    for block, threads in (1, 1), (2, 3), (7, 2):
        assert searched(*problem, block=block, threads=threads).table() == whole


def test_a_large_common_part_does_not_cancel_a_small_difference():
    gallery, probe = np.float32([[10000, 1], [10000, 0.5]]), np.float32([[10000, 0.4]])
    found = searched(probe, gallery, np.int32([0, 1, 2]), np.ones((1, 1, 2), bool), cosine=False)
    assert found.image.tolist() == [1, 0]
    assert found.score == pytest.approx([-0.01, -0.36])


@pytest.mark.parametrize("ranks", [1, 2, 3])
@pytest.mark.parametrize("block", [1, 2, 3])
def test_equal_vectors_go_in_the_order_of_their_ids(ranks, block):
    vectors = np.float32([[0.1, 0.7, 0.3]] * 3)
    found = searched(
        vectors[:1] + 1, vectors, np.int32([2, 1, 0, 3]), np.ones((1, 1, 3), bool), ranks, block=block
    )
    assert found.image.tolist() == [0, 1, 2][:ranks]
    assert len(set(found.score)) == 1


@pytest.mark.parametrize("rows", [1, 2, 200])
@pytest.mark.parametrize("dimensions", [2, 7, 512])
def test_the_product_of_the_largest_codes_does_not_saturate(rows, dimensions):
    probes = np.vstack([np.ones((2, dimensions)), np.random.default_rng(0).random((40, dimensions))])
    probes[::2] *= -1
    codes = quantise(
        np.arange(42), probes, np.arange(42), np.zeros(dimensions), cosine=False, probes=True
    ).codes
    gallery = np.full((rows, dimensions), ZERO + RANGE, np.uint8)
    assert (Product(codes)(gallery) == RANGE * (codes.astype(int) - ZERO).sum(axis=1)).all()


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-user"
)
def test_a_cpu_without_vnni_finds_the_same_matches(tmp_path):
    """onnxruntime picks its AVX2 kernel there. The loops are compiled beforehand, as emulation is slow."""
    environment = os.environ | {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
        "PYTHONPATH": str(Path(__file__).parent),
    }
    script = sys.executable, "-c", "import test_engine; print(test_engine.extremes())"
    for emulator in (), ("qemu-x86_64", "-cpu", "Haswell"):
        done = subprocess.run(
            [*emulator, *script], env=environment, capture_output=True, text=True, check=True
        )
        assert done.stdout.strip() == extremes()


def extremes():
    """A digest of every match and score, for vectors of each shape."""
    digest = hashlib.sha256()
    for shape in SHAPES.values():
        draw = np.random.default_rng(0)
        vectors = np.round(shape(draw, (240, 130)), 9).astype(np.float32)
        vectors[:, 0] += ~vectors.any(axis=1)
        problem = draw.integers(60, size=240, dtype=np.int32), draw.random((2, 2, 200)) < 0.7
        for values in vars(searched(vectors[200:], vectors[:200], *problem)).values():
            digest.update(values)
    test_the_product_of_the_largest_codes_does_not_saturate(200, 512)
    return digest.hexdigest()
