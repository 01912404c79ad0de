import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from PIL import Image

from matesweep.runner import api
from matesweep.runner.execution import pending
from matesweep.tasks.errors import InputError
from photos import RAW, left_means, prepared, write_model, write_people
from support import tables


@pytest.fixture
def home(tmp_path):
    write_people(tmp_path / "faces")
    return tmp_path


def plan(home, path="m.onnx", **settings):
    return prepared(home, {"name": "onnx", "path": str(home / path), **settings})


def assert_left_means(home, vectors):
    assert len(vectors) == 6
    for image, vector in vectors.items():
        assert vector == pytest.approx(left_means(home / "faces" / image), rel=1e-4)


@pytest.mark.parametrize(
    ("preset", "expected"),
    [
        ("arcface", (1, -1, -1)),
        ("cvlface", (1, -1, -1)),
        ("adaface", (-1, -1, 1)),
        ("arcface-mxnet", (255, 0, 0)),
        ("sface", (255, 0, 0)),
    ],
)
def test_a_red_image_under_each_preset(home, preset, expected):
    Image.new("RGB", (112, 112), "red").save(home / "faces/p0/0.png")
    write_model(home / "m.onnx", None, decoy=preset == "adaface")
    assert plan(home, preset=preset).vectors()["p0/0.png"] == pytest.approx(expected)


@pytest.mark.parametrize(("layout", "shape"), [("NHWC", ("n", 224, 224, 3)), ("NCHW", ("n", 3, 224, 224))])
def test_a_models_own_file_comes_before_the_preset_and_is_in_its_channel_order(home, layout, shape):
    Image.new("RGB", (112, 112), (200, 100, 50)).save(home / "faces/p0/0.png")
    stated = {"size": 224, "layout": layout, "channels": "BGR", "mean": [10, 20, 30], "std": [1, 2, 5]}
    write_model(home / "m.onnx", stated | {"output": "decoy"}, shape=shape, decoy=True)
    assert plan(home, preset="arcface").vectors()["p0/0.png"] == pytest.approx((-40, -40, -34))


@pytest.mark.parametrize("suffix", [".yml", ".YAML"])
def test_a_models_files_may_be_named_and_typed_in_other_ways(home, suffix):
    write_model(home / "models/m.ONNX", None)
    text = "\ufeffsize: 112\r\nlayout: nchw\r\nchannels: rgb\r\nmean: 0\r\nstd: [1, 1, 1]\r\n"
    (home / f"models/m{suffix}").write_bytes(text.encode())
    assert_left_means(home, plan(home, "models", preset="adaface").vectors())


@pytest.mark.parametrize("batch", [1, 4])
def test_a_fixed_batch_size_gives_the_rows_of_single_runs(home, batch):
    write_model(home / "m.onnx", shape=(batch, 3, 112, 112))
    assert_left_means(home, plan(home, batch=5).vectors())


@pytest.mark.parametrize("dtype", ["FLOAT16", "DOUBLE", "UINT8"])
def test_inputs_have_the_models_type(home, dtype):
    write_model(home / "m.onnx", dtype=dtype)
    assert_left_means(home, plan(home).vectors())


def test_weights_in_a_file_of_their_own_are_loaded_and_keyed(home):
    model = write_model(home / "m.onnx")
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="m.onnx.data")
    before = plan(home).vectors()
    assert_left_means(home, before)
    (np.fromfile(home / "m.onnx.data", np.float32) * 2).tofile(home / "m.onnx.data")
    assert plan(home).vectors()["p0/0.png"] == pytest.approx(2 * before["p0/0.png"])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"preprocessing": None}, r"not stated: write m\.yaml beside it, or set matchers\.preset"),
        ({"preprocessing": RAW | {"layout": "NHWC"}}, "shape 3x112x112, but .* give 112x112x3"),
        ({"preprocessing": RAW | {"chanels": "BGR"}}, r"m\.yaml: chanels: Extra"),
        ({"preprocessing": RAW | {"mean": [1, 2]}}, r"m\.yaml: .*one number or three"),
        ({"preprocessing": RAW | {"std": 0}}, r"m\.yaml: std: .*greater than 0"),
        ({"preprocessing": RAW | {"mean": 0.5, "std": 0.5}}, "multiply them by 255"),
        ({"preprocessing": {"preset": "arc"}}, "arc is not one of the presets arcface"),
        ({"preprocessing": {"preset": "arcface"}, "dtype": "UINT8"}, "uint8 with mean 0"),
        ({"decoy": True}, "should name the embedding, one of means, decoy"),
    ],
)
def test_preprocessing_is_never_guessed(home, model, message):
    write_model(home / "m.onnx", **model)
    with pytest.raises(InputError, match=message):
        plan(home)


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs.github.com/spec/v1\n"])
def test_a_file_that_is_no_model_is_refused(home, content):
    write_model(home / "m.onnx").write_bytes(content)
    with pytest.raises(InputError, match=r"m\.onnx is not an ONNX model"):
        plan(home)


def test_a_model_that_changes_after_planning_is_refused(home):
    write_model(home / "m.onnx", gain=17)
    planned = plan(home)
    write_model(home / "m.onnx", gain=18)
    with pytest.raises(InputError, match=r"m\.onnx changed during the run"):
        planned.embed()


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize("installed", [[], ["CUDAExecutionProvider"]], ids=["CPU build", "GPU build"])
def test_cuda_never_falls_back_to_the_cpu(home, monkeypatch, installed):
    write_model(home / "m.onnx")
    on_cpu, on_gpu = plan(home), plan(home, device="cuda")
    assert {task.gpus for task in on_cpu.tasks} == {0}
    assert {task.gpus for task in on_gpu.tasks} == {1}
    assert not on_gpu.shards & on_cpu.shards

    real = onnxruntime.InferenceSession
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [*installed, "CPUExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    monkeypatch.setattr(
        onnxruntime,
        "InferenceSession",
        lambda model, *_, **__: real(model, providers=["CPUExecutionProvider"]),
    )
    with pytest.raises(InputError, match=r"matchers\.device=cuda"):
        on_gpu.embed()


def test_models_are_found_by_folder_or_pattern_and_named_apart(home):
    for file in "old [2]/a.onnx", "old [2]/b.onnx", "old [2]/.b.onnx", "runs/1/m.onnx", "runs/2/m.onnx":
        write_model(home / file)
    assert list(plan(home, "old [2]").matchers) == ["a", "b"]
    assert list(plan(home, "old [2]/[b-z].onnx").matchers) == ["b"]
    twins = plan(home, "runs/*/m.onnx")
    assert list(twins.matchers) == ["1-m", "2-m"]
    assert len(twins.tasks) == 1
    with pytest.raises(InputError, match=r"no file matches .*runs/\*\.onnx"):
        plan(home, "runs")


def test_a_pool_has_at_most_64_models(home):
    for number in range(65):
        (home / f"{number}.onnx").touch()
    with pytest.raises(InputError, match="65 matchers; the limit is 64"):
        plan(home, "")


def test_a_model_on_the_hub_comes_with_its_preprocessing(home, monkeypatch):
    from huggingface_hub.errors import HFValidationError

    write_model(home / "lab/faces/v2/onnx/m.onnx")

    def download(repository, file, revision):
        if not (path := home / repository / (revision or "main") / file).exists():
            raise HFValidationError
        return path

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert_left_means(
        home, prepared(home, {"name": "onnx", "path": "hf://lab/faces@v2/onnx/m.onnx"}).vectors()
    )
    with pytest.raises(InputError, match=r"hf://lab/faces/m\.onnx does not exist"):
        prepared(home, {"name": "onnx", "path": "hf://lab/faces/m.onnx"})


@pytest.mark.parametrize("model", ["mobileface", "faceres"])
def test_real_models_give_the_reference_embeddings(tmp_path, data, model):
    people = sorted(each.name for each in (data / "lfw/images").iterdir())[:6]
    dataset = {"path": str(data / "lfw/images"), "min_images": 4, "where": {"identity": people}}
    pool = {"name": "onnx", "path": str(data / f"lfw/models/{model}.onnx")}
    planned = prepared(tmp_path, pool, dataset=dataset, qualities=["BLUR"])
    for quality, file in ("ORG", "ORG"), ("BLUR", "MS-B"):
        stored = np.load(data / f"lfw/embeddings/{model}/{file}.npz")
        reference = dict(zip(stored["image"], stored["embedding"].astype(float), strict=True))
        for image, vector in planned.vectors(quality).items():
            cosine = vector @ reference[image] / np.linalg.norm(vector) / np.linalg.norm(reference[image])
            assert cosine > 0.9999, (quality, image)


def test_lfw_from_its_images_gives_the_expected_eers_and_is_embedded_once(tmp_path, data):
    overrides = (
        "dataset=manifest",
        f"dataset.path={data / 'lfw/manifest.csv'}",
        f"dataset.root={data / 'lfw/images'}",
        "matchers=onnx",
        f"matchers.path={data / 'lfw/models/mobileface.onnx'}",
        "galleries.policy=recent",
        "galleries.identities=[]",
        "trials=1",
        f"cache={tmp_path / 'cache'}",
    )
    found = tables(*overrides, f"out={tmp_path / 'first'}")["eer"]
    both = found.merge(pd.read_csv(data / "lfw/expected/eer.csv"), on=["gallery", "quality", "matcher"])
    assert len(both) == 16
    np.testing.assert_allclose(both["eer_x"], both["eer_y"], rtol=0, atol=0.01)
    again = api.plan(*overrides, f"out={tmp_path / 'second'}")
    assert {work.task.stage for work in pending(again.tasks)} == {"enrol", "search"}
