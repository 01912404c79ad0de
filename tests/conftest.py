import os
import secrets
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


@pytest.fixture(scope="session")
def _s3_server():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture
def bucket(_s3_server, monkeypatch):
    """A folder in a new bucket of an S3 server on loopback."""
    from pyarrow import fs

    from support import S3

    for name, value in (S3 | {"AWS_ENDPOINT_URL": _s3_server, "AWS_ENDPOINT_URL_S3": _s3_server}).items():
        monkeypatch.setenv(name, value)
    name = f"bucket-{secrets.token_hex(4)}"
    fs.FileSystem.from_uri(f"s3://{name}?allow_bucket_creation=true")[0].create_dir(name)
    return f"s3://{name}/out"


@pytest.fixture(scope="session", autouse=True)
def _scratch_cache(tmp_path_factory):
    """No test reads or writes the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "matesweep.runner.config.user_cache_dir", lambda name: str(tmp_path_factory.mktemp(name))
        )
        yield


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report
