"""Ways for tests to drive matesweep."""

import contextlib
import io
from typing import NamedTuple

import pandas as pd

from matesweep.analysis.findings import find
from matesweep.runner import api, cli
from matesweep.runner.execution import execute
from matesweep.runner.journal import Journal
from matesweep.runner.progress import Progress

SMALL = (
    "dataset.identities=60",
    "dataset.probes=30",
    "matchers.count=3",
    "matchers.dimensions=32",
    "trials=2",
)
"""A simulated sweep that takes a moment."""
TINY = (
    *SMALL,
    "galleries.depths=[1,2]",
    "galleries.identities=[]",
    "qualities=[ORG,HS-R]",
    "report.figures=false",
)
"""One of four scenarios, for tests that make whole runs."""
S3 = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
"""With an endpoint, these keep S3's client from looking for keys or a region anywhere else."""


def lfw(data):
    """The overrides for the saved LFW embeddings."""
    manifest, embeddings = data / "lfw/manifest.csv", data / "lfw/embeddings"
    return (
        "dataset=manifest",
        f"dataset.path={manifest}",
        "matchers=embeddings",
        f"matchers.path={embeddings}",
    )


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def matesweep(*arguments):
    """Run the command line in this process."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = cli.main([str(each) for each in arguments])
    return Outcome(status, out.getvalue(), err.getvalue())


def refusal(*arguments):
    """The one message of a command that must exit 2."""
    outcome = matesweep(*arguments)
    assert outcome.status == 2, outcome
    assert "Traceback" not in outcome.err
    return outcome.err[outcome.err.index("matesweep: ") :]


def executed(*overrides):
    """The plan, with all its shards written."""
    plan = api.plan(*map(str, overrides))
    execute(plan, Progress(quiet=True), Journal())
    return plan


def tables(*overrides):
    """The tables of a run, without the seconds that its report takes. Give `out=`."""
    plan = executed(*overrides)
    return find(plan.experiment, plan.config.analysis).tables


def assert_same_tables(first, second):
    assert list(first) == list(second)
    for name in first:
        pd.testing.assert_frame_equal(first[name], second[name], check_exact=True, obj=name)


def published(out):
    """Every table of a finished run, read now."""
    return dict(api.open_run(out).tables)


def shard_files(out):
    """When each shard was written, and as which file. One that is computed again gets new values."""
    files = (
        file for folder in ("cohort", "enrol", "matches", "votes") for file in out.glob(f"{folder}/*.parquet")
    )
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}
