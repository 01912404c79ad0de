import os
from pathlib import Path

import pytest

import matesweep.tasks  # noqa: F401  (switches onnxruntime's telemetry off before any test imports it)


@pytest.fixture(scope="session")
def data():
    """The folder of real data."""
    folder = os.environ.get("MATESWEEP_TEST_DATA")
    if not folder:
        pytest.skip("needs real data: set MATESWEEP_TEST_DATA")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def _scratch_cache(tmp_path_factory):
    """No test reads or writes the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "matesweep.runner.config.user_cache_dir", lambda name: str(tmp_path_factory.mktemp(name))
        )
        yield
