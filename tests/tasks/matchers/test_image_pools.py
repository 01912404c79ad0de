"""What every pool that reads images must do, and what every pool of models must do with its cache."""

import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter

from matesweep.tasks import embed, images, networks
from matesweep.tasks.errors import InputError
from photos import RAW, left_means, prepared, speckles, write_model, write_people

FACTORY = """
import numpy as np

def load(checkpoint):
    gain = float(open(checkpoint).read())
    return lambda faces: gain * faces[:, :, :, :56].mean(axis=(2, 3), dtype=np.float64)
"""


def write_checkpoint(home, kind, name, gain):
    if kind == "onnx":
        write_model(home / f"models/{name}.onnx", None, gain=gain)
    else:
        (home / "models").mkdir(exist_ok=True)
        (home / f"models/{name}.txt").write_text(str(gain))


@pytest.fixture
def pool(request, tmp_path, monkeypatch):
    """Its settings. Its models, if it has any, compute `left_means`."""
    if request.param == "pixels":
        return {"name": "pixels"}
    write_checkpoint(tmp_path, request.param, "a", 1)
    settings = {"name": request.param, "path": str(tmp_path / "models"), "preset": RAW}
    if request.param == "python":
        monkeypatch.setattr(sys, "path", list(sys.path))
        sys.modules.pop("left_half", None)
        (tmp_path / "left_half.py").write_text(FACTORY)
        settings |= {"factory": "left_half.load", "sources": str(tmp_path / "left_half.py")}
    return settings


every_pool = pytest.mark.parametrize("pool", ["pixels", "onnx", "python"], indirect=True)
model_pools = pytest.mark.parametrize("pool", ["onnx", "python"], indirect=True)


def keys(plan, matcher=None):
    chosen = plan.matchers[matcher or next(iter(plan.matchers))]
    return {quality: chosen.key(quality) for quality in ("ORG", "BLUR", "NOISE")}


def every_quality(home, pool, **options):
    return prepared(home, pool, qualities=("ORG", "BLUR", "NOISE"), **options)


@every_pool
def test_all_unusable_images_are_listed_before_any_work(tmp_path, pool):
    faces = write_people(tmp_path / "faces", people=4)
    for file in sorted(faces.glob("*/*.png"))[:7]:
        file.write_text("<html>")
    with pytest.raises(InputError, match=r"p0/0\.png \(not an image.*p2/0\.png .* and 2 more"):
        prepared(tmp_path, pool)


@every_pool
def test_files_that_are_cut_short_are_listed_together(tmp_path, pool):
    faces = write_people(tmp_path / "faces")
    for file in faces / "p0/0.png", faces / "p2/1.png":
        file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(InputError, match=r"p0/0\.png \(.*truncated.*p2/1\.png"):
        prepared(tmp_path, pool if pool["name"] == "pixels" else pool | {"chunk": 1}).vectors()
    assert not (tmp_path / "cache").exists()


@every_pool
def test_missing_files_point_to_the_root(tmp_path, pool):
    write_people(tmp_path / "faces")
    with pytest.raises(InputError, match=r"elsewhere: p0/0\.png \(no such file\).*dataset\.root"):
        prepared(tmp_path, pool, dataset={"root": str(tmp_path / "elsewhere")})


@every_pool
def test_a_probe_may_not_be_a_copy_of_an_enrolled_file(tmp_path, pool):
    faces = write_people(tmp_path / "faces")
    shutil.copy(faces / "p0/0.png", faces / "p0/1.png")
    shutil.copy(faces / "p1/0.png", faces / "p2/1.png")
    with pytest.raises(InputError, match=r"p0/1\.png \(as p0/0\.png\), p2/1\.png \(as p1/0\.png\)"):
        prepared(tmp_path, pool)


@every_pool
def test_a_quality_without_steps_is_not_taken_for_the_original(tmp_path, pool):
    write_people(tmp_path / "faces")
    with pytest.raises(InputError, match=r"quality\.FOG\.steps"):
        prepared(tmp_path, pool, qualities=["FOG"])


@every_pool
def test_an_image_that_changes_after_planning_is_not_filed_under_its_old_content(tmp_path, pool):
    faces = write_people(tmp_path / "faces")
    plan = prepared(tmp_path, pool)
    speckles(99).save(faces / "p1/0.png")
    with pytest.raises(InputError, match=r"p1/0\.png changed during the run"):
        plan.vectors()


@every_pool
def test_keys_follow_content_and_not_paths(tmp_path, pool):
    faces = write_people(tmp_path / "faces")
    before = keys(every_quality(tmp_path, pool))
    moved = tmp_path / "moved"
    shutil.copytree(faces, moved / "faces")
    if "path" in pool:
        pool |= {"path": str(shutil.copytree(pool["path"], moved / "models"))}
    assert keys(every_quality(moved, pool)) == before
    assert len(set(map(str, before.values()))) == 3

    reseeded = keys(every_quality(tmp_path, pool, seed=1))
    assert [name for name in before if reseeded[name] != before[name]] == ["NOISE"]
    speckles(99).save(faces / "p1/0.png")
    assert keys(every_quality(tmp_path, pool))["ORG"] != before["ORG"]


@every_pool
def test_plans_survive_pickling_and_write_nothing(tmp_path, pool):
    write_people(tmp_path / "faces")
    plan = every_quality(tmp_path, pool)
    assert not (tmp_path / "cache").exists()
    np.testing.assert_equal(pickle.loads(pickle.dumps(plan)).vectors("NOISE"), plan.vectors("NOISE"))


@model_pools
def test_each_image_gets_its_own_vector_at_any_chunk_size_and_thread_count(tmp_path, pool):
    faces = write_people(tmp_path / "faces", people=20)
    found = []
    for chunk, threads in (1024, 1), (1024, 3), (1, 2), (7, 1):
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        plan = every_quality(tmp_path, pool | {"chunk": chunk})
        plan.embed(threads)
        found.append([plan.vectors(), plan.vectors("NOISE")])
    for other in found[1:]:
        np.testing.assert_equal(other, found[0])
    assert len(found[0][0]) == 40
    for image, vector in found[0][0].items():
        assert vector == pytest.approx(left_means(faces / image), rel=1e-4)


@model_pools
def test_mirror_fusion_adds_the_mirror_images_embedding(tmp_path, pool):
    faces = write_people(tmp_path / "faces")
    prepared(tmp_path, pool).embed()
    for image, vector in prepared(tmp_path, pool | {"mirror": True}).vectors().items():
        assert vector == pytest.approx(2 * np.mean(Image.open(faces / image), axis=(0, 1)), rel=1e-4)


@model_pools
def test_a_replaced_image_recomputes_its_chunk_alone(tmp_path, pool):
    faces, pool = write_people(tmp_path / "faces", people=12), pool | {"chunk": 4}
    assert len(every_quality(tmp_path, pool).embed()) > 8
    assert every_quality(tmp_path, pool).embed() == []
    speckles(98).save(faces / "p5/0.png")
    plan = every_quality(tmp_path, pool)
    assert len(plan.embed()) == 1
    assert plan.vectors()["p5/0.png"] == pytest.approx(left_means(faces / "p5/0.png"), rel=1e-4)
    speckles(99).save(faces / "p5/1.png")
    assert len(every_quality(tmp_path, pool).embed()) == 3


def test_a_new_id_leaves_distant_chunks_alone():
    def chunks(ids):
        ends = embed.chunk_ends(ids, 50)
        return {tuple(ids[start:stop]) for start, stop in zip([0, *ends], ends, strict=False)}

    ids = [f"{number:05}.jpg" for number in range(5000)]
    assert sorted(image for chunk in chunks(ids) for image in chunk) == ids
    assert len(chunks(ids)) > 70
    assert max(map(len, chunks(ids))) == 100
    assert 1 <= len(chunks(["0.jpg", *ids]) - chunks(ids)) <= 3


@model_pools
def test_changed_weights_or_preprocessing_recompute_what_depends_on_them(tmp_path, pool):
    faces = write_people(tmp_path / "faces")
    write_checkpoint(tmp_path, pool["name"], "b", 2)
    before = every_quality(tmp_path, pool)
    before.embed()
    write_checkpoint(tmp_path, pool["name"], "b", 3)
    after = every_quality(tmp_path, pool)
    assert {task.label.split(",")[0] for task in after.embed()} == {"matcher b"}
    assert keys(after, "a") == keys(before, "a")
    assert after.vectors(matcher="b")["p0/0.png"] == pytest.approx(
        3 * left_means(faces / "p0/0.png"), rel=1e-4
    )

    shifted = prepared(tmp_path, pool | {"preset": RAW | {"mean": 300}})
    assert not shifted.shards & after.shards
    assert shifted.vectors()["p0/0.png"] == pytest.approx(left_means(faces / "p0/0.png") - 300, rel=1e-4)
    assert prepared(tmp_path, pool, qualities=["BLUR"]).embed() == []


@model_pools
def test_a_damaged_shard_is_computed_again(tmp_path, pool):
    write_people(tmp_path / "faces")
    plan = every_quality(tmp_path, pool)
    before = plan.vectors("BLUR")
    [shard] = map(Path, plan.matchers["a"].reads("BLUR"))
    shard.write_bytes(shard.read_bytes()[:-9])
    assert [task.writes for task in plan.embed()] == [(str(shard),)]
    np.testing.assert_equal(plan.vectors("BLUR"), before)


@model_pools
def test_a_model_is_loaded_once_and_a_probe_degraded_once(tmp_path, pool, monkeypatch):
    write_people(tmp_path / "faces")
    write_checkpoint(tmp_path, pool["name"], "b", 2)
    plan = prepared(tmp_path, pool | {"chunk": 1}, qualities=["NOISE"], seed=len(pool["name"]))
    kind, held, degraded = type(plan.tasks[0].model), [], []
    load, apply = kind.load, images.Look.apply
    monkeypatch.setattr(networks, "_held", {})
    monkeypatch.setattr(kind, "load", lambda *given: held.append(len(networks._held)) or load(*given))
    monkeypatch.setattr(images.Look, "apply", lambda *given: degraded.append(given) or apply(*given))
    assert len(plan.embed()) == 2 * (6 + 3)
    assert held == [0, 0]
    assert len(degraded) == 3


@model_pools
def test_unaligned_photos_reach_a_model_only_when_the_user_says_so(tmp_path, pool):
    write_people(tmp_path / "faces", size=(250, 200))
    assert len(prepared(tmp_path, pool, dataset={"aligned": True}).vectors()) == 6
    assert len(prepared(tmp_path, pool, dataset={"crop": 150}).vectors()) == 6
    with pytest.raises(InputError, match=r"p0/0\.png \(250x200\).* and 1 more.*dataset\.aligned=true"):
        prepared(tmp_path, pool)


@model_pools
def test_a_zero_embedding_names_its_matcher_and_image(tmp_path, pool):
    faces = write_people(tmp_path / "faces")
    Image.new("RGB", (112, 112)).save(faces / "p1/0.png")
    with pytest.raises(InputError, match=r"matcher a, quality ORG.* zero for p1/0\.png"):
        prepared(tmp_path, pool).vectors()


def test_pixels_are_pillows_and_never_cached(tmp_path):
    faces = write_people(tmp_path / "faces", size=(32, 30))
    for file in faces.glob("*/*"):
        Image.open(file).convert("L").save(file)
    plan = every_quality(tmp_path, {"name": "pixels"})
    probe = Image.open(faces / "p0/1.png")
    assert np.array_equal(plan.vectors()["p0/1.png"], np.ravel(probe))
    blurred = probe.resize((112, 112)).filter(ImageFilter.GaussianBlur(4)).resize((32, 30))
    assert np.array_equal(plan.vectors("BLUR")["p0/1.png"], np.ravel(blurred))
    assert plan.tasks == []

    speckles(99, (32, 30)).save(faces / "p2/0.png")
    assert np.array_equal(prepared(tmp_path, {"name": "pixels"}).vectors()["p0/1.png"], np.repeat(probe, 3))
    speckles(99, (30, 32)).save(faces / "p2/0.png")
    with pytest.raises(InputError, match=r"Most are 32x30, but not p2/0\.png \(30x32\)"):
        prepared(tmp_path, {"name": "pixels"})
