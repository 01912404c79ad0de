"""The default sweep in one process and on a private Ray, as whole commands on the same two cores.

Ray's start-up is timed apart: importing it, starting it and ending it, with no task. Its workers' imports
count as part of the run. Further arguments are overrides for every run.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from matesweep.runner import api

_START_UP = """
import time
from matesweep.runner import pipeline
from matesweep.runner.executors import Needs
start = time.perf_counter()
from matesweep.runner.cluster import session
with session.private(None, Needs("", "", (), (), ())):
    pass
print(time.perf_counter() - start)
"""


def start_up():
    return float(subprocess.run([sys.executable, "-c", _START_UP], capture_output=True, check=True).stdout)


def run(executor, overrides):
    """The seconds of a run into a new folder, and its tables."""
    with TemporaryDirectory() as out:
        command = Path(sys.executable).with_name("matesweep"), "run", *overrides, f"executor={executor}"
        start = time.perf_counter()
        subprocess.run([*command, f"out={out}"], capture_output=True, check=True)
        return time.perf_counter() - start, dict(api.open_run(out).tables)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("overrides", nargs="*")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.cores])
    run("local", ["dataset.identities=100", "trials=1", "report.figures=false"])  # Compiles the loops.

    print(f"{'':8}{'local':>9}{'ray':>9}{'start-up':>10}{'ratio':>8}{'less start-up':>15}")
    rounds = []
    for number in range(1, arguments.repeats + 1):
        (local, expected), (ray, tables) = (run(each, arguments.overrides) for each in ("local", "ray"))
        assert all(table.equals(expected[name]) for name, table in tables.items())
        rounds.append((local, ray, start_up()))
        show(f"round {number}", *rounds[-1])
    show("median", *map(median, zip(*rounds, strict=True)))


def show(name, local, ray, idle):
    print(
        f"{name:8}{local:8.1f}s{ray:8.1f}s{idle:9.1f}s{ray / local:8.2f}{(ray - idle) / local:15.2f}",
        flush=True,
    )


if __name__ == "__main__":
    main()
