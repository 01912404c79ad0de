import errno
import os

import pytest

from matesweep.tasks import storage
from matesweep.tasks.errors import InputError, RunError


@pytest.fixture(params=["disk", "s3"])
def folder(request, tmp_path):
    return request.getfixturevalue("bucket") if request.param == "s3" else str(tmp_path)


def test_files_are_written_listed_moved_and_deleted(folder):
    odd, plain = storage.join(folder, "a b/é=1%20#.gz"), storage.join(folder, "c/d/plain")
    storage.write(odd, b"old")
    storage.write(odd, b"new")
    assert storage.files(folder) == ["a b/é=1%20#.gz"]
    storage.move(odd, plain)
    assert (storage.read_if_there(odd), storage.read(plain)) == (None, b"new")
    storage.delete(odd)
    storage.delete_folder(storage.join(folder, "c"))
    assert storage.files(folder) == []
    with pytest.raises(InputError, match="plain does not exist"):
        storage.read(plain)


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    storage.write(file := str(tmp_path / "file"), b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RunError, match="No space left"):
        storage.write(file, b"new")
    assert (os.listdir(tmp_path), storage.read(file)) == (["file"], b"old")


@pytest.mark.parametrize("uri", ["s3://id:hunter/2@bucket/out", "s3://bucket/out?secret_key=hunter2"])
def test_a_uri_with_keys_is_refused_without_showing_them(uri):
    with pytest.raises(InputError, match="AWS_SECRET_ACCESS_KEY") as refusal:
        storage.absolute(uri)
    assert "hunter" not in str(refusal.value)


@pytest.mark.parametrize("uri", ["s3://bucket/model?.onnx", "s3://bucket/a@b", "hf://owner/repo@main/a.onnx"])
def test_other_uris_stay_as_they_are(uri):
    assert storage.absolute(uri) == uri


def test_an_unknown_scheme_is_bad_input():
    with pytest.raises(InputError, match="cannot open s4://bucket"):
        storage.is_file("s4://bucket/out")


def test_a_name_that_is_not_utf8_is_named(tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.jpg")).touch()
    with pytest.raises(InputError, match=r"caf\\xe9\.jpg' is not UTF-8"):
        storage.files(str(tmp_path))
