"""Whole commands, each in a new process: wall time, CPU time and peak memory."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MATESWEEP = Path(sys.executable).with_name("matesweep")
WARM_UP = "dataset.identities=200", "matchers.count=2", "trials=1"
SIZES = {
    "200 identities, 2 matchers, 1 trial": WARM_UP,
    "default": (),
    "129,260 identities": ("dataset.identities=129260",),
    "100,000 identities, 2 matchers, 1 trial": ("dataset.identities=100000", "matchers.count=2", "trials=1"),
    "a million identities, 2 matchers, 1 trial": (
        "dataset.identities=1000000",
        "matchers.count=2",
        "trials=1",
    ),
    "20,000 probes and identities": ("dataset.identities=20000", "dataset.probes=20000"),
    "30 matchers": ("matchers.count=30",),
    "ranks=20": ("ranks=20",),
    "200 trials": ("trials=200",),
    "study=scale": ("study=scale",),
}


def timed(*arguments):
    """Seconds on the clock, seconds of CPU, and peak GB."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen([MATESWEEP, *arguments], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        log.seek(0)
        assert status == 0, log.read().decode()
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def fresh_run(*overrides):
    with tempfile.TemporaryDirectory() as out:
        return timed("run", *overrides, f"out={out}")


def sizes(names):
    print("| sweep | `plan` | `run` | CPU | memory | `analyze` | `status` |\n|---|---|---|---|---|---|---|")
    for name in names:
        with tempfile.TemporaryDirectory() as out:
            plan, run = (timed(command, *SIZES[name], f"out={out}") for command in ("plan", "run"))
            analyze, status = (timed(command, out) for command in ("analyze", "status"))
        seconds = [f"{each:.1f} s" for each in (plan[0], *run[:2], analyze[0], status[0])]
        print("", name, *seconds[:3], f"{run[2]:.2f} GB", *seconds[3:], "", sep=" | ", flush=True)


def submissions(address):
    """To a cluster that shares this machine's temporary folder. The first one compiles the loops there."""
    jobs = {"first job, tiny": WARM_UP, "tiny": WARM_UP, "default": ()}
    with tempfile.TemporaryDirectory() as folder:
        for number, (name, overrides) in enumerate(jobs.items()):
            wall = timed("submit", "--address", address, *overrides, f"out={folder}/{number}")[0]
            print(f"`submit`, {name}: {wall:.1f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="the sweeps whose names start so")
    parser.add_argument("--address", help="time `submit` to this cluster instead")
    arguments = parser.parse_args()
    if arguments.address:
        submissions(arguments.address)
        return
    fresh_run(*WARM_UP)  # The first run ever compiles the loops.
    print(f"`--help`: {min(timed('--help')[0] for _ in range(5)):.2f} s\n")
    sizes([name for name in SIZES if name.startswith(tuple(arguments.only))])


if __name__ == "__main__":
    main()
