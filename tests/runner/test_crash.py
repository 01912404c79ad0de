"""Kills, damaged shards and full disks: running again always gives the tables of an undisturbed run."""

import os
import random
import subprocess
import time

import pytest

from hosts import BIN, Host, require, until
from matesweep.runner import api
from matesweep.tasks import shards
from support import TINY, assert_same_tables, matesweep, published, refusal, shard_files


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return dict(api.run(*TINY, f"out={tmp_path_factory.mktemp('expected')}", quiet=True).tables)


def written_again(before, out):
    return {file for file, stamp in shard_files(out).items() if before.get(file) != stamp}


def test_killing_the_driver_loses_no_finished_shard(tmp_path):
    """MATESWEEP_TEST_KILLS and MATESWEEP_TEST_EXECUTOR ask for more kills, or for kills of a Ray driver."""
    kills, draw = int(os.environ.get("MATESWEEP_TEST_KILLS", 3)), random.Random(0)
    sweep = *TINY, f"matchers.count={3 * kills}", "subsets=5", "search.block=20"
    executor, out = f"executor={os.environ.get('MATESWEEP_TEST_EXECUTOR', 'local')}", tmp_path / "out"
    expected, finished = dict(api.run(*sweep, f"out={tmp_path / 'calm'}", quiet=True).tables), {}
    shards_per_life = len(shard_files(tmp_path / "calm")) // (2 * kills)
    for _ in range(kills):
        goal = len(finished) + draw.randint(1, shards_per_life)
        with subprocess.Popen([BIN / "matesweep", "run", *sweep, executor, f"out={out}"]) as driver:
            until(lambda goal=goal: len(shard_files(out)) >= goal or driver.poll() is not None)
            time.sleep(draw.uniform(0, 0.02))
            driver.kill()
        assert driver.returncode == -9
        assert api.status(out)[0].state == "killed"
        now = shard_files(out)
        assert finished.items() <= now.items()
        assert all(shards.is_whole(str(file)) for file in now)
        finished = now
    (out / "matches/.0123456789abcdef.partial").touch()
    assert_same_tables(api.run(*sweep, executor, f"out={out}", quiet=True).tables, expected)
    assert finished.items() <= shard_files(out).items()
    assert not list(out.rglob("*.partial"))


def cut_short(file):
    file.write_bytes(file.read_bytes()[:-20])


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "folder"),
    [(cut_short, "votes"), (flip_a_bit, "matches"), (os.unlink, "enrol"), (flip_a_bit, "cohort")],
)
def test_a_damaged_shard_is_refused_by_analyze_and_recomputed_by_run(damage, folder, expected, tmp_path):
    api.run(*TINY, f"out={tmp_path}", quiet=True)
    damage(shard := min((tmp_path / folder).iterdir()))
    before = shard_files(tmp_path)
    assert f"{folder}/{shard.name} missing or damaged" in refusal("analyze", tmp_path)
    assert_same_tables(api.run(*TINY, f"out={tmp_path}", quiet=True).tables, expected)
    assert written_again(before, tmp_path) == {shard}


def test_of_four_shards_the_cut_and_the_missing_are_recomputed(expected, tmp_path):
    api.run(*TINY, f"out={tmp_path}", quiet=True)
    cut, missing, _, _ = sorted((tmp_path / "votes").iterdir())
    cut_short(cut)
    missing.unlink()
    before = shard_files(tmp_path)
    assert "2 of 8 tasks to run" in matesweep("run", *TINY, f"out={tmp_path}").err
    assert written_again(before, tmp_path) == {cut, missing}
    assert_same_tables(published(tmp_path), expected)


def test_a_finished_sweep_runs_no_task_and_starts_no_ray(expected, tmp_path):
    api.run(*TINY, f"out={tmp_path}", quiet=True)
    before = shard_files(tmp_path)
    again = matesweep("run", *TINY, "executor=ray", f"out={tmp_path}")
    assert "0 of 8 tasks to run" in again.err
    assert "Ray" not in again.err
    assert shard_files(tmp_path) == before
    assert_same_tables(published(tmp_path), expected)


@pytest.mark.parametrize(
    ("fewer", "added"),
    [
        ("matchers.count=2", lambda quality, matcher: matcher == "simulated-03"),
        ("qualities=[ORG]", lambda quality, matcher: quality == "HS-R"),
    ],
    ids=["matcher", "quality"],
)
def test_an_addition_searches_only_for_itself(fewer, added, expected, tmp_path):
    api.run(*TINY, fewer, f"out={tmp_path}", quiet=True)
    before = shard_files(tmp_path)
    assert_same_tables(api.run(*TINY, f"out={tmp_path}", quiet=True).tables, expected)
    its_own = {
        tmp_path / name
        for quality, matchers in api.plan(*TINY).experiment.match_shards.items()
        for matcher, (name,) in matchers.items()
        if added(quality, matcher)
    }
    assert its_own
    assert {file for file in written_again(before, tmp_path) if file.parent.name == "matches"} == its_own


def test_a_full_disk_is_one_message_and_the_run_resumes(expected, tmp_path):
    require("mount")
    host = Host("small")
    try:
        host.run("mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", tmp_path)
        failed = host.run("matesweep", "run", *TINY, f"out={tmp_path}", status=1)
        assert "No space left on device. Finished work is kept: run again to resume." in failed.stderr
        assert "Traceback" not in failed.stderr
        host.run("mount", "-o", "remount,size=32m", tmp_path)
        assert "8 of 8" not in host.run("matesweep", "run", *TINY, f"out={tmp_path}").stderr
        host.run("cp", "-r", tmp_path, copy := tmp_path.with_name("resumed"))
    finally:
        host.kill()
    assert_same_tables(published(copy), expected)
