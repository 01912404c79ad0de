import sys

import numpy as np
import pytest
from PIL import Image

from matesweep.tasks import networks, usercode
from matesweep.tasks.errors import InputError
from photos import prepared, write_people


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write_people(tmp_path / "faces")
    (tmp_path / "a.pt").write_text("weights")
    (tmp_path / "lab_code").mkdir()
    restart()
    return tmp_path


def restart():
    """Forget what a new process would not know."""
    for name in [name for name in sys.modules if name.startswith("lab_code")]:
        del sys.modules[name]
    usercode._imported.clear()
    networks._held.clear()


def plan(home, source=None, factory="lab_code.net.load", **settings):
    if source:
        (home / "lab_code/net.py").write_text(f"import numpy as np\n{source}\n")
    pool = {"name": "python", "path": str(home / "*.pt"), "sources": [str(home / "lab_code")]}
    return prepared(home, pool | {"factory": factory} | settings)


def test_the_factory_gets_its_options_and_the_model_raw_faces(home):
    source = """
calls = []
def load(checkpoint, device, threads, column):
    calls.append((checkpoint, device, threads))
    return lambda faces: calls.append((faces.dtype.name, faces.shape)) or faces[:, 0, column]
"""
    planned = plan(
        home, source, {"_target_": "lab_code.net.load", "column": -1}, size=150, batch=4, device="cuda"
    )
    planned.embed(threads=3)
    assert sys.modules["lab_code.net"].calls == [
        (str(home / "a.pt"), "cuda", 3),
        ("uint8", (4, 150, 150, 3)),
        ("uint8", (2, 150, 150, 3)),
    ]
    assert tuple(planned.vectors()["p1/0.png"]) == Image.open(home / "faces/p1/0.png").getpixel((111, 0))


def test_sources_options_and_device_are_in_the_key(home):
    (home / "lab_code/layers.py").write_text("GAIN = 1")
    source = """
from .layers import GAIN
def load(checkpoint, device, depth=50):
    return lambda faces: np.full((len(faces), 2), GAIN)
"""
    before = plan(home, source)
    assert tuple(before.vectors()["p0/0.png"]) == (1, 1)
    assert plan(home).shards == before.shards
    assert not plan(home, device="cuda").shards & before.shards
    assert not plan(home, factory={"_target_": "lab_code.net.load", "depth": 100}).shards & before.shards

    (home / "lab_code/layers.py").write_text("GAIN = 20")
    with pytest.raises(InputError, match=r"layers\.py may have changed after this process imported it"):
        plan(home)
    restart()
    assert tuple(plan(home).vectors()["p0/0.png"]) == (20, 20)


def test_the_factorys_own_file_is_in_the_key_even_if_it_is_not_declared(home):
    sys.path.append(str(home))
    before = plan(home, "def load(checkpoint): pass", sources=[])
    restart()
    assert not plan(home, "def load(checkpoint): return 1", sources=[]).shards & before.shards


def test_a_model_may_use_its_output_buffer_again(home):
    source = """
out = np.empty((1, 3), np.float32)
def load(checkpoint):
    return lambda faces: np.add(faces[:, 0, 0], 0, out=out)
"""
    for image, vector in plan(home, source, batch=1).vectors().items():
        assert tuple(vector) == Image.open(home / "faces" / image).getpixel((0, 0))


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        (
            "load = None",
            {"factory": "lab_code.nets.load"},
            r"no function or class lab_code\.nets\.load",
        ),
        ("import absent_library", {}, "No module named 'absent_library'"),
        ("def load(c): 1 / 0", {}, r"a\.pt failed: ZeroDivisionError.*net\.py, line 2"),
        ("def load(c): return lambda faces: faces[99]", {}, r"the model of .*a\.pt failed: IndexError"),
        ("def load(c): return lambda faces: None", {}, "a row of numbers for each of 6 faces"),
        ("def load(c): return lambda faces: np.ones((1, 8))", {}, r"each of 6 faces.*\(1, 8\)"),
        ("def load(c): return lambda faces: np.eye(len(faces))", {"batch": 4}, "of 2 and 4 dimensions"),
        ("def load(c): return lambda faces: np.full((6, 2), np.nan)", {}, r"NaN.* for p0/0\.png"),
        ("def load(c): pass", {"device": "cuda"}, "has no `device` parameter"),
    ],
)
def test_faults_in_the_users_code_are_named_and_not_cached(home, source, settings, message):
    with pytest.raises(InputError, match=message):
        plan(home, source, **settings).embed()
    assert not (home / "cache").exists()


def test_a_preset_gives_the_model_a_float_tensor(home):
    Image.new("L", (112, 112), 255).save(home / "faces/p0/0.png")
    planned = plan(home, "def load(c): return lambda faces: faces[:, :, 0, 0]", preset="arcface")
    np.testing.assert_array_equal(planned.vectors()["p0/0.png"], np.ones(3, np.float32), strict=True)
