"""The data sets that are folders of images, and their downloads."""

import hashlib
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pyarrow as pa
import pytest

from matesweep.tasks.datasets import Dataset
from matesweep.tasks.datasets.folder import Folder
from matesweep.tasks.datasets.pictures import LANDMARKS
from matesweep.tasks.errors import InputError, RunError
from matesweep.tasks.protocol import choose_cohort


def touch(folder, *files):
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(file)
    return folder


def dataset(name, **settings):
    return Dataset.model_validate({"name": name, **settings})


def test_a_folder_has_its_images_and_says_what_else_it_met(tmp_path, caplog):
    images = ["007/1.JPG", "007/trip/2.Png", "7/1.pgm", "Zoë B/1.jpeg"]
    touch(tmp_path, *images, ".DS_Store", "7/.DS_Store", "7/._1.pgm", ".git/x.png", "README", "7/Thumbs.db")
    manifest = dataset("folder", path=str(tmp_path)).manifest()
    assert manifest.to_pydict() == {"image": images, "identity": ["007", "007", "7", "Zoë B"]}
    assert caplog.messages == ["Left out files that are not images: 7/Thumbs.db."]


@pytest.mark.parametrize(
    ("files", "path", "message"),
    [
        (["a/1.png", "2.png"], "", r"in no identity's subfolder: 2\.png"),
        (["a/1.txt"], "", "holds no images"),
        (["a/1.png"], "a/1.png", "is not a folder"),
        ([], "absent", "absent is not a folder"),
    ],
)
def test_a_folder_that_is_no_data_set_is_refused(tmp_path, files, path, message):
    with pytest.raises(InputError, match=message):
        dataset("folder", path=str(touch(tmp_path, *files) / path)).manifest()


class Listed(Folder):
    """Two people with two images each, and the same attributes on every row."""

    columns: dict = {}

    def manifest(self):
        rows = {"image": ["a/1.JPG", "a/2.JPG", "b/1.JPG", "b/2.JPG"], "identity": list("aabb")}
        return pa.table(
            rows | {name: pa.array([value] * 4, pa.string()) for name, value in self.columns.items()}
        )


def pictures(columns):
    listed = Listed(name="listed", path="absent", min_images=1, columns=columns)
    return listed.pictures(choose_cohort(listed, 0)[0], np.arange(4))


def test_landmarks_are_ten_numbers_in_order():
    points = dict(zip(LANDMARKS, "38 52 73,5 51.5 56 72 42 92 71 92".split(), strict=True))  # noqa: SIM905
    assert pictures(points)[0].landmarks == (38, 52, 73.5, 51.5, 56, 72, 42, 92, 71, 92)
    for change in {"nose_x": None}, {"nose_y": "n/a"}, {"left_eye_x": "80"}:
        with pytest.raises(InputError, match=r"landmarks must be .* a/1\.JPG, a/2\.JPG"):
            pictures(points | change)
    del points["nose_y"]
    with pytest.raises(InputError, match="some landmark columns, but not nose_y"):
        pictures(points)


def test_cmu_has_the_papers_candidates_and_queries(data):
    cohort, _ = choose_cohort(dataset("cmu", path=str(data / "cmu/faces")), 0)
    assert (cohort.people, len(cohort.candidates), len(cohort.probes)) == (20, 158, 155)
    assert set(cohort.column("expression", cohort.probes).to_pylist()) == {"sad", "angry"}
    assert set(cohort.column("pose", cohort.candidates).to_pylist()) == {"left", "right", "straight", "up"}


def test_orl_takes_each_persons_tenth_image_as_the_probe(data):
    cohort, _ = choose_cohort(dataset("orl", path=str(data / "orl")), 0)
    assert set(cohort.images(cohort.probes)) == {f"s{person}/10.pgm" for person in range(1, 41)}
    assert len(cohort.candidates) == 360


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `tmp_path` on loopback, with the user's cache in `tmp_path/cache`."""
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


def archive(folder, files, *layers):
    """The files inside archives, each inside the next."""
    content = touch(folder / "content", *files)
    for number, (name, kind) in enumerate(layers):
        packed = shutil.make_archive(folder / str(number) / name, kind, content)
        content = folder / str(number)
    return packed


@pytest.mark.parametrize(
    ("name", "image", "top", "layers"),
    [
        ("cmu", "an2i/an2i_up_sad_open_4.pgm", "faces_4/", [("faces_4", "gztar"), ("all", "zip")]),
        ("orl", "s1/1.pgm", "", [("all", "zip")]),
        ("lfw", "Ann/Ann_0001.jpg", "lfw_funneled/", [("all", "gztar")]),
    ],
)
def test_a_download_is_checked_unpacked_and_kept(tmp_path, server, name, image, top, layers):
    file = tmp_path / "download"
    shutil.move(archive(tmp_path, [top + image], *layers), file)
    with pytest.raises(RunError, match=r"(?s)does not match.*dataset\.path"):
        dataset(name, url=f"{server}/download").manifest()
    assert not [each for each in (tmp_path / "cache/datasets").iterdir() if each.is_dir()]

    downloaded = dataset(name, url=f"{server}/download", sha256=hashlib.sha256(file.read_bytes()).hexdigest())
    assert downloaded.manifest()["image"].to_pylist() == [image]
    file.unlink()
    assert (tmp_path / downloaded.folder() / image).read_text() == top + image


def test_a_failed_download_names_the_way_round(server):
    with pytest.raises(RunError, match=r"(?s)cannot download .*/gone: 404.*dataset\.path"):
        dataset("orl", url=f"{server}/gone").manifest()
