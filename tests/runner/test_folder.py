"""One folder and several runs: no results are lost or mixed."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from threading import Event

import pytest

from matesweep.runner import api, lock
from matesweep.runner.shelf import Shelf
from matesweep.tasks import storage
from matesweep.tasks.errors import InputError, RunError
from matesweep.tasks.task import Task
from support import TINY, assert_same_tables, matesweep, published, refusal


def texts(folder, names):
    return {name: (folder / name).read_text() for name in names if (folder / name).is_file()}


def publish(folder, key, *names):
    files = ((name, key.encode()) for name in names)
    return Shelf(str(folder)).publish(key, {"plan.json": key.encode()}, files)


def test_the_results_of_another_run_move_to_earlier(tmp_path):
    first = dict(api.run(*TINY, "analysis.export=true", f"out={tmp_path}", quiet=True).tables)
    mine = dict.fromkeys(["tables/mine.txt", "next/steps.txt"], "notes")
    for name, text in mine.items():
        storage.write(str(tmp_path / name), text.encode())
    outcome = matesweep("run", *TINY, "seed=1", f"out={tmp_path}")
    (earlier,) = (tmp_path / "earlier").iterdir()
    assert f"They are now in {earlier}" in outcome.err
    assert_same_tables(published(earlier), first)
    assert not published(tmp_path)["eer"].equals(first["eer"])
    assert (earlier / "scores").is_dir()
    assert not (tmp_path / "scores").exists()
    assert texts(tmp_path, mine) == mine


def test_results_stay_those_of_their_run_when_another_takes_the_folder(tmp_path):
    first = api.run(*TINY, f"out={tmp_path}", quiet=True)
    tables, page = dict(first.tables), storage.read(first.report)
    api.run(*TINY, "seed=1", f"out={tmp_path}", quiet=True)
    assert_same_tables(dict(first.tables), tables)
    assert storage.read(first.report) == page


def test_analyze_finishes_a_run_that_stopped_in_its_analysis(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    def stopped(*overrides):
        with monkeypatch.context() as patch:
            patch.setattr("matesweep.analysis.findings.find", interrupt)
            assert matesweep("run", *TINY, *overrides, f"out={tmp_path}").status == 1
        return matesweep("analyze", tmp_path).err, api.status(tmp_path)[0].state

    assert stopped()[1] == "finished"
    notes, state = stopped("seed=1")
    assert "A later one here is unfinished" in notes
    assert state == "interrupted"


def test_a_run_that_fails_leaves_the_results_whole(tmp_path, monkeypatch):
    first = dict(api.run(*TINY, f"out={tmp_path}", quiet=True).tables)

    def fail(*_):
        raise InputError("a bad embedding")

    monkeypatch.setattr(Task, "run", fail)
    assert "a bad embedding" in refusal("run", *TINY, "seed=1", f"out={tmp_path}")
    assert_same_tables(published(tmp_path), first)
    assert api.open_run(tmp_path).config["seed"] == 0
    assert_same_tables(api.analyze(tmp_path, quiet=True).tables, first)
    assert api.status(tmp_path)[0].state == "failed"


@pytest.mark.parametrize("name", ["config.yaml", "status.json", "tables/recall.csv", "next/thing"])
def test_a_folder_of_the_users_own_is_left_alone(name, tmp_path):
    storage.write(str(tmp_path / name), b"mine")
    assert "set another out" in refusal("run", *TINY, f"out={tmp_path}")
    assert storage.files(str(tmp_path)) == [name]


def test_an_out_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    assert f"cannot write to {tmp_path / 'file'}" in refusal("run", *TINY, f"out={tmp_path / 'file'}")


def test_results_cannot_name_files_outside_the_folder(tmp_path):
    (tmp_path / "results.json").write_text(json.dumps({"key": "a", "finished": True, "files": ["../x"]}))
    with pytest.raises(InputError, match="damaged"):
        publish(tmp_path, "b", "table")


def test_a_kill_at_any_step_of_a_swap_neither_loses_nor_mixes(tmp_path, monkeypatch):
    class Killed(BaseException):
        pass

    def mortal(function, steps):
        def step(*arguments):
            if next(steps) <= 0:
                raise Killed
            function(*arguments)

        return step

    old, new = ("tables/x", "scores/y"), ("tables/x", "tables/z")
    for life in itertools.count():
        folder, steps = tmp_path / str(life), itertools.count(life, -1)
        publish(folder, "old", *old)
        with monkeypatch.context() as patch:
            for name in "write", "move", "delete", "delete_folder":
                patch.setattr(storage, name, mortal(getattr(storage, name), steps))
            try:
                publish(folder, "new", *new)
                break
            except Killed:
                pass
        key, finished, names = Shelf(str(folder)).contents()
        assert set(texts(folder, {*old, *new}).values()) <= {key}
        assert not finished or len(texts(folder, names)) == 2
        publish(folder, "third", "tables/x")
        assert texts(folder / "earlier/old", (*old, "plan.json")) == dict.fromkeys((*old, "plan.json"), "old")
        assert texts(folder, {*old, *new}) == {"tables/x": "third"}
    assert life > 10


def test_a_second_run_is_refused_while_the_first_goes_on(tmp_path, monkeypatch):
    begun, go, run = Event(), Event(), Task.run
    monkeypatch.setattr(Task, "run", lambda *arguments: (begun.set(), go.wait(), run(*arguments)))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(api.run, *TINY, f"out={tmp_path}", quiet=True)
        try:
            assert begun.wait(120)
            assert "another run is writing" in refusal("run", *TINY, "seed=1", f"out={tmp_path}")
            assert "another run is writing" in refusal("analyze", tmp_path)
        finally:
            go.set()
    assert first.result().config["seed"] == 0


class TestLease:
    @pytest.fixture(autouse=True)
    def _short(self, monkeypatch):
        monkeypatch.setattr(lock, "LEASE_SECONDS", 2)

    def test_a_live_run_keeps_others_out(self, bucket):
        with lock.locked(bucket, print) as confirm:
            with pytest.raises(InputError, match="another run is writing"), lock.locked(bucket, print):
                pass
            confirm()
        assert lock.is_locked(bucket) is False

    def test_a_stalled_run_is_taken_over_and_may_not_publish(self, bucket, monkeypatch):
        monkeypatch.setattr(lock, "repeated", lambda *_: nullcontext())
        with lock.locked(bucket, print) as stalled, lock.locked(bucket, print) as fresh:
            fresh()
            with pytest.raises(RunError, match="took over"):
                Shelf(bucket).publish("key", {}, [("table", b"")], stalled)
        assert storage.files(bucket) == []


def test_a_bucket_that_does_not_exist_is_refused(bucket):
    assert "cannot write to s3://no-bucket" in refusal("run", *TINY, f"out={bucket.replace('//', '//no-')}")


def test_runs_replace_each_other_on_s3(bucket):
    first = dict(api.run(*TINY, f"out={bucket}", quiet=True).tables)
    api.run(*TINY, "seed=1", f"out={bucket}", quiet=True)
    (key,) = {name.partition("/")[0] for name in storage.files(f"{bucket}/earlier")}
    assert_same_tables(published(f"{bucket}/earlier/{key}"), first)
    assert api.status(bucket)[0].state == "finished"
    assert not [name for name in storage.files(bucket) if name.startswith((".", "next"))]
