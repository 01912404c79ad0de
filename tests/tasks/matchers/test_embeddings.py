import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from matesweep.runner import api
from matesweep.runner.pipeline import run_plan
from matesweep.runner.progress import Progress
from matesweep.tasks.datasets.manifest import Manifest
from matesweep.tasks.embedding_files import npy, open_embeddings
from matesweep.tasks.errors import InputError
from matesweep.tasks.matchers import Workload
from matesweep.tasks.matchers.embeddings import Embeddings
from matesweep.tasks.protocol import choose_cohort
from support import assert_same_tables, executed, matesweep, refusal, tables

IDS = np.array([f"é{person:02}/{number}.jpg" for person in range(20) for number in range(3)])
VECTORS = np.random.default_rng(0).standard_normal((len(IDS), 6)).astype(np.float16)
PROBES = slice(2, None, 3)


def npz(stem, ids, vectors):
    np.savez(f"{stem}.npz", image=ids, embedding=vectors)


def compressed(stem, ids, vectors):
    np.savez_compressed(f"{stem}.npz", embedding=vectors, image=np.char.encode(ids, "utf-8"))


def matrix(stem, ids, vectors):
    np.save(f"{stem}.npy", vectors)
    text = "\ufeff" + "".join(f"{each}\r\n" for each in ids).replace("/", "\\").replace("é", "e\u0301")
    stem.with_suffix(".txt").write_bytes(text.encode())


def parquet(stem, ids, vectors):
    rows = [npy.native(vector).ravel() for vector in vectors]
    pq.write_table(pa.table({"image": list(ids), "embedding": rows}), f"{stem}.parquet", row_group_size=25)


def folder(stem, ids, vectors):
    for image, vector in zip(ids, vectors, strict=True):
        (stem / image).parent.mkdir(parents=True, exist_ok=True)
        np.save((stem / image).with_suffix(".npy"), vector)
    (stem / ".DS_Store").touch()


FORMS = [npz, compressed, matrix, parquet, folder]
ARRAYS = {
    "float16": VECTORS,
    "big-endian float32": VECTORS.astype(">f4"),
    "Fortran float64": np.asfortranarray(VECTORS, np.float64),
    "(1, D) each": VECTORS[:, None],
}


class Lab:
    """A manifest of IDS, and a folder for its embeddings."""

    def __init__(self, root):
        self.root = root
        (root / "faces.csv").write_text(
            "image,identity\n" + "".join(f"{each},{each[:3]}\n" for each in IDS), "utf-8"
        )
        self.dataset = Manifest(name="manifest", path=str(root / "faces.csv"), min_images=2)

    def stem(self, name="a/ORG", below="saved"):
        (self.root / below / name).parent.mkdir(parents=True, exist_ok=True)
        return self.root / below / name

    def matchers(self, below="saved", **settings):
        pool = Embeddings(name="embeddings", path=str(self.root / below), **settings)
        self.cohort, _ = choose_cohort(self.dataset, 0, pool.distractors())
        workload = Workload(self.dataset, self.cohort, "", dict.fromkeys(pool.qualities()), 112, 0, "")
        return pool.prepare(workload)[0]

    def refusal(self, **settings):
        with pytest.raises(InputError) as error:
            for matcher in self.matchers(**settings):
                matcher.matrix(self.cohort, "ORG", np.arange(len(IDS)))
        return str(error.value)


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


@pytest.mark.parametrize("array", ARRAYS)
@pytest.mark.parametrize("form", FORMS)
def test_vectors_are_joined_by_id_in_any_chunks(lab, monkeypatch, form, array):
    monkeypatch.setattr(npy, "CHUNK_BYTES", 100)
    order = np.random.default_rng(1).permutation(len(IDS))
    saved = ARRAYS[array][order].copy("F" if "Fortran" in array else "C")
    form(lab.stem(), IDS[order], saved)
    form(lab.stem("a/LOW"), np.append(IDS[PROBES], "unused.jpg"), -ARRAYS[array][[*range(60)[PROBES], 0]])
    [matcher] = lab.matchers()
    for rows in np.arange(60), np.arange(20, 31), np.array([59, 0, 7]):
        np.testing.assert_array_equal(matcher.matrix(lab.cohort, "ORG", rows), VECTORS[rows])
    np.testing.assert_array_equal(matcher.matrix(lab.cohort, "LOW", lab.cohort.probes), -VECTORS[PROBES])


@pytest.mark.parametrize("form", FORMS)
def test_a_key_follows_its_own_contents_only(lab, form):
    def keys(below, org, low):
        form(lab.stem("a/ORG", below), IDS, org)
        form(lab.stem("a/LOW", below), IDS[PROBES], low[PROBES])
        [matcher] = lab.matchers(below)
        np.testing.assert_array_equal(matcher.matrix(lab.cohort, "ORG", np.arange(60)), org)
        return matcher.key("ORG"), matcher.key("LOW")

    changed = VECTORS.copy()
    changed[-1, -1] += 1
    org, low = keys("saved", VECTORS, VECTORS)
    assert keys("moved", VECTORS, VECTORS) == (org, low)
    assert [a == b for a, b in zip(keys("saved", changed, VECTORS), (org, low), strict=True)] == [False, True]
    assert [a == b for a, b in zip(keys("saved", VECTORS, changed), (org, low), strict=True)] == [True, False]
    form(lab.stem(), IDS[::-1], VECTORS)
    assert lab.matchers()[0].key("ORG") != org


@pytest.mark.parametrize("form", [npz, compressed, matrix, parquet])
def test_memory_follows_the_chunk(lab, monkeypatch, form):
    monkeypatch.setattr(npy, "CHUNK_BYTES", 2**16)
    vectors = np.ones((2000, 1024), np.float32)
    form(lab.stem(), np.arange(2000).astype(str), vectors)
    file = open_embeddings(str(max(lab.stem().parent.glob("ORG.*p*"))))
    tracemalloc.start()
    try:
        total = sum(chunk.sum() for _, chunk in file.take(np.arange(2000)))
        assert (total, tracemalloc.get_traced_memory()[1] < vectors.nbytes / 4) == (vectors.size, True)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("form", FORMS)
def test_missing_embeddings_of_every_matcher_are_listed(lab, form):
    form(lab.stem("a/ORG"), IDS[7:], VECTORS[7:])
    form(lab.stem("b/ORG"), IDS[:-1], VECTORS[:-1])
    message = lab.refusal()
    assert "no embedding for é00/0.jpg, é00/1.jpg, é00/2.jpg, é01/0.jpg, é01/1.jpg and 2 more" in message
    assert "no embedding for é19/2.jpg" in message


@pytest.mark.parametrize("form", [npz, matrix, parquet])
def test_a_repeated_id_is_refused(lab, form):
    form(lab.stem(), IDS[[*range(60), 4]], VECTORS[[*range(60), 5]])
    assert "more than one embedding for é01/1.jpg" in lab.refusal()


@pytest.mark.parametrize("form", [parquet, folder])
def test_a_size_that_changes_within_a_file_is_refused(lab, form):
    form(lab.stem(), IDS, [vector[: 5 if row in (0, 40) else 6] for row, vector in enumerate(VECTORS)])
    assert "6 dimensions, but not é00/0." in (message := lab.refusal())
    assert "é13/1." in message


def test_sizes_may_differ_between_matchers_but_not_qualities(lab):
    npz(lab.stem("a/ORG"), IDS, VECTORS)
    npz(lab.stem("b/ORG"), IDS, VECTORS[:, :4])
    assert [matcher.name for matcher in lab.matchers()] == ["a", "b"]
    npz(lab.stem("a/LOW"), IDS, VECTORS)
    assert "lacks b/LOW" in lab.refusal()
    npz(lab.stem("b/LOW"), IDS, VECTORS)
    assert "dimensions of matcher b differ: 4 in" in lab.refusal()


@pytest.mark.parametrize("form", FORMS)
def test_a_failure_is_never_a_result(lab, form):
    vectors = VECTORS.copy()
    vectors[0, 0], vectors[1, 0], vectors[2] = np.nan, np.inf, 0
    form(lab.stem(), IDS, vectors)
    assert lab.refusal().endswith("NaN, infinite or zero for é00/0.jpg, é00/1.jpg, é00/2.jpg")


def test_a_null_in_parquet_is_a_failure(lab):
    pd.DataFrame({"image": IDS, "embedding": [None, *VECTORS[1:].tolist()]}).to_parquet(
        f"{lab.stem()}.parquet"
    )
    assert lab.refusal().endswith("NaN, infinite or zero for é00/0.jpg")


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


@pytest.mark.parametrize("form", [npz, matrix, folder])
def test_nothing_is_unpickled(lab, form):
    form(lab.stem(), IDS, np.full((60, 1), Trap(lab.root / "sprung")))
    assert "pickled Python objects" in lab.refusal()
    assert not (lab.root / "sprung").exists()


@pytest.mark.parametrize("kept", [0, 0.02, 0.99])
@pytest.mark.parametrize("form", FORMS)
def test_a_file_that_is_cut_short_is_named(lab, form, kept):
    form(lab.stem(), IDS, VECTORS)
    file = max(lab.stem().parent.rglob("*.*p*"))
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * kept)])
    assert "cannot read" in (message := lab.refusal())
    assert file.name in message


def test_a_list_of_ids_must_match_its_matrix(lab):
    matrix(lab.stem(), ["image", *IDS], VECTORS)
    assert "60 embeddings, but there are 61 ids" in lab.refusal()


def test_two_forms_of_one_quality_are_ambiguous(lab):
    npz(lab.stem(), IDS, VECTORS)
    folder(lab.stem(), IDS, VECTORS)
    assert "keep one of a/ORG.npz or a/ORG/" in lab.refusal()


def test_two_images_cannot_share_a_file(lab):
    folder(lab.stem(), IDS, VECTORS)
    with (lab.root / "faces.csv").open("a", encoding="utf-8") as file:
        file.write("é00/0.png,é00\n")
    assert "one name for another image and for é00/0.png" in lab.refusal()


def test_limits_are_refused_before_any_search(lab):
    compressed(lab.stem(), IDS, np.zeros((60, 2**18 + 1), np.int8))
    with pytest.raises(InputError, match="the limit is 262,144"):
        lab.matchers()
    for number in range(64):
        lab.stem(f"{number}/ORG")
    assert "65 matchers; the limit is 64" in lab.refusal()


@pytest.mark.parametrize("form", [npz, folder])
def test_distractors_are_fillers_of_one_image(lab, form):
    npz(lab.stem(), IDS, VECTORS)
    form(lab.stem(below="more"), ["x.jpg", "y.jpg"], VECTORS[[5, 8]])
    plan = executed(
        "study=scale",
        "dataset=manifest",
        f"dataset.path={lab.dataset.path}",
        "matchers=embeddings",
        f"matchers.path={lab.root / 'saved'}",
        f"matchers.distractors={lab.root / 'more'}",
        "galleries.identities=[20,22]",
        f"out={lab.root / 'out'}",
    )
    largest = plan.experiment.scenarios[-1]
    assert largest.gallery.identities == 22
    present, _ = plan.experiment.searches(largest)
    returned = dict(zip(*map(plan.cohort.images, (present.probe, present.image[0, 0])), strict=True))
    assert {returned[IDS[5]][0], returned[IDS[8]][0]} == {"x", "y"}


def test_every_matcher_needs_every_distractor(lab):
    for name, ids in ("a/ORG", ["x"]), ("b/ORG", ["x", "y"]):
        npz(lab.stem(name), IDS, VECTORS)
        npz(lab.stem(name, "more"), ids, VECTORS[: len(ids)])
    assert lab.refusal(distractors=str(lab.root / "more")).endswith("has no embedding for y")


def test_the_command_line_names_a_wrong_folder(lab):
    npz(lab.stem(), IDS, VECTORS)
    inputs = f"dataset.path={lab.dataset.path}", "dataset.min_images=2", f"matchers.path={lab.stem().parent}"
    message = refusal("plan", "dataset=manifest", "matchers=embeddings", *inputs)
    assert "holds no matcher; it needs <matcher>/<quality>.npz" in message


def test_bad_input_leaves_earlier_results_whole(lab):
    npz(lab.stem(), IDS, VECTORS)
    inputs = (
        f"dataset.path={lab.dataset.path}",
        f"matchers.path={lab.root / 'saved'}",
        f"out={lab.root / 'out'}",
    )
    small = "dataset.min_images=2", "galleries.depths=[2]", "galleries.identities=[]", "report.figures=false"
    command = "run", "dataset=manifest", "matchers=embeddings", *inputs, *small

    def results():
        return {
            file: file.read_bytes() for file in [*lab.root.glob("out/tables/*"), lab.root / "out/report.html"]
        }

    assert matesweep(*command).status == 0
    before = results()
    npz(lab.stem(), IDS, np.where(np.arange(60)[:, None] == 4, np.nan, VECTORS))
    assert "matcher a, quality ORG: the embedding is NaN, infinite or zero for é01/1.jpg" in refusal(*command)
    (lab.root / "faces.csv").unlink()
    assert "faces.csv does not exist" in refusal(*command)
    assert results() == before


def lfw(manifest, embeddings, out, *more):
    return tables(
        "dataset=manifest",
        f"dataset.path={manifest}",
        "matchers=embeddings",
        f"matchers.path={embeddings}",
        "galleries.policy=recent",
        "galleries.identities=[]",
        "trials=1",
        f"out={out}",
        *more,
    )


@pytest.fixture(scope="module")
def reference(data, tmp_path_factory):
    return lfw(data / "lfw/manifest.csv", data / "lfw/embeddings", tmp_path_factory.mktemp("out"))


@pytest.mark.parametrize(
    ("name", "keys"),
    [("recall", ["method", "m", "k"]), ("eer", ["matcher"]), ("paired_gain", ["contrast", "metric"])],
)
def test_lfw_gives_the_tables_of_a_brute_force(data, reference, name, keys):
    keys = ["gallery", "quality", *keys]
    expected = pd.read_csv(data / f"lfw/expected/{name}.csv")
    found = expected[keys].merge(reference[name].astype(expected[keys].dtypes), on=keys, how="left")
    values = expected.columns.drop(keys)
    np.testing.assert_allclose(found[values].astype(float), expected[values], rtol=0, atol=1e-6)


def test_lfw_gives_the_same_tables_in_every_form_and_row_order(data, reference, tmp_path):
    sources = sorted((data / "lfw/embeddings").iterdir())
    for form, source in zip([folder, matrix, parquet, npz], sources, strict=True):
        (tmp_path / "saved" / source.name).mkdir(parents=True)
        for file in source.iterdir():
            with np.load(file) as arrays:
                form(
                    tmp_path / "saved" / source.name / file.stem,
                    arrays["image"][::-1],
                    arrays["embedding"][::-1],
                )
    pd.read_csv(data / "lfw/manifest.csv").sample(frac=1, random_state=0).to_csv(
        tmp_path / "faces.csv", index=False
    )
    found = lfw(tmp_path / "faces.csv", tmp_path / "saved", tmp_path / "out", "search.block=1000")
    assert_same_tables(found, reference)


@pytest.mark.parametrize("form", [npz, folder])
def test_embeddings_that_are_written_over_during_a_run_leave_no_shard(tmp_path, form):
    stem = Lab(tmp_path).stem()
    form(stem, IDS, VECTORS)
    plan = api.plan(
        *("dataset=manifest", f"dataset.path={tmp_path}/faces.csv", "dataset.min_images=2"),
        *(
            "matchers=embeddings",
            f"matchers.path={tmp_path}/saved",
            "galleries.depths=2",
            f"out={tmp_path}/out",
        ),
    )
    form(stem, IDS, VECTORS[::-1])
    with pytest.raises(InputError, match="changed during the run"):
        run_plan(plan, Progress(quiet=True))
    assert not (tmp_path / "out/matches").exists()
