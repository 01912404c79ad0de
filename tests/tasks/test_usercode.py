"""A user's function from a module of their own: an edit is never ignored."""

import importlib
import os
import sys
import time

import pytest

from matesweep.runner import api
from matesweep.tasks import settings, usercode
from matesweep.tasks.errors import InputError
from matesweep.tasks.qualities import Degradation
from support import TINY

POLICY = """
SIGN = {}
def aged(candidates, draws):
    return (SIGN * candidates.cohort.capture[candidates.rows] for _ in draws)
"""


def restart():
    """Forget what a new process would not know."""
    sys.modules.pop("own_policy", None)
    usercode._imported.clear()
    settings._first_import.cache_clear()


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "own_policy.py").write_text(POLICY.format(1))
    yield tmp_path / "own_policy.py"
    restart()


def shards():
    return api.plan(*TINY, "galleries.policy=own_policy.aged").experiment.enrolment_shards


def test_an_edit_outside_the_function_changes_the_shards_once_python_has_read_it(module):
    before = shards()
    restart()
    assert shards() == before
    module.write_text(POLICY.format(-1))
    with pytest.raises(InputError, match="start Python again"):
        shards()
    restart()
    assert shards() != before


def test_an_edit_after_the_users_own_import_is_refused(module):
    importlib.import_module("own_policy")
    module.write_text(POLICY.format(-1))
    os.utime(module, (0, time.time() + 2))
    with pytest.raises(InputError, match="start Python again"):
        shards()


def test_the_users_own_import_of_an_older_file_is_fine(module):
    os.utime(module, (0, 1e9))
    importlib.import_module("own_policy")
    assert list(shards()) == ["own_policy.aged"]


@pytest.mark.parametrize("header", ["", "from __future__ import annotations"])
def test_annotations_may_name_what_only_type_checkers_import(module, header):
    module.write_text(f"""{header}
from typing import Literal
def aged(candidates: Candidates, draws: Draws, *, sign: Literal[1, -1] = 1) -> Ranks:
    return (sign * candidates.cohort.capture[candidates.rows] for _ in draws)
""")
    assert list(shards()) == ["own_policy.aged"]
    step = Degradation(name="own_policy.aged", sign=-1)
    assert (step.arity, step.options) == (2, {"sign": -1})
    with pytest.raises(ValueError, match="should be 1 or -1"):
        Degradation(name="own_policy.aged", sign=2)
