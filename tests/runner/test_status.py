import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from hosts import until
from matesweep.runner import api
from matesweep.tasks.search.task import SearchTask
from support import TINY, matesweep, refusal


def counts(out):
    (status,) = api.status(out)
    return status.state, {name: rest for name, *rest in status.stages}


def test_a_finished_run_and_one_that_has_lost_a_shard(tmp_path):
    api.run(*TINY, f"out={tmp_path / 'out'}", quiet=True)
    out = shutil.move(tmp_path / "out", tmp_path / "[bold]moved")
    done = {"enrol": [1, 1, 0, 0], "search": [3, 3, 0, 0], "consensus": [4, 4, 0, 0]}
    assert counts(out) == ("finished", done)
    assert f"{out}: finished" in matesweep("status", out).out
    min((out / "matches").iterdir()).write_bytes(b"PAR1")
    assert counts(out) == ("damaged", done | {"search": [3, 2, 0, 0]})


def test_what_is_running_and_then_what_failed(tmp_path, monkeypatch):
    go, compute = Event(), SearchTask.compute

    def stuck(task, *arguments):
        if task.matcher.name == "simulated-02":
            go.wait()
            raise MemoryError("no room")
        return compute(task, *arguments)

    monkeypatch.setattr(SearchTask, "compute", stuck)
    label = "matcher simulated-02 at ORG+HS-R, block 1 of 1"
    with ThreadPoolExecutor() as pool:
        run = pool.submit(api.run, *TINY, f"out={tmp_path}", quiet=True)
        try:
            until(
                lambda: (
                    (tmp_path / "status.json").exists() and label in api.status(tmp_path)[0].journal.running
                )
            )
            assert counts(tmp_path) == (
                "running",
                {"enrol": [1, 1, 0, 0], "search": [3, 1, 1, 0], "consensus": [4, 0, 0, 0]},
            )
            assert f"Running: {label}" in matesweep("status", tmp_path).out
        finally:
            go.set()
    with pytest.raises(MemoryError, match=re.escape(label)):
        run.result()
    assert counts(tmp_path)[1]["search"] == [3, 1, 0, 1]
    shown = matesweep("status", tmp_path).out
    assert "failed at search" in shown
    assert f"Failed: {label}\nError: MemoryError('no room')" in shown


def test_a_folder_with_no_run(tmp_path):
    assert "is not a run folder" in refusal("status", tmp_path)
    assert not list(tmp_path.iterdir())


def test_it_imports_nothing_slow(tmp_path):
    api.run(*TINY, f"out={tmp_path}", quiet=True)
    script = "import sys; from matesweep.runner.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    shown = subprocess.run([sys.executable, "-c", script, "status", tmp_path], capture_output=True, text=True)
    assert "finished" in shown.stdout
    assert not {"ray", "numba", "hydra", "pandas", "onnxruntime"} & set(shown.stdout.split())
