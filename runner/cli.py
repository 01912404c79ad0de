"""The command line. It imports nothing heavy until it has a command to run, so `--help` is quick."""

import argparse
import sys
from collections.abc import Callable, Sequence

from ..tasks.errors import InputError, RunError

_EXAMPLES = """examples:
  matesweep run                                  the default sweep, on simulated data
  matesweep run study=pose trials=100
  matesweep run dataset=manifest dataset.path=faces.csv matchers=embeddings matchers.path=embeddings
  matesweep run -m seed=1,2,3                    three runs, and tables that combine them
  matesweep submit --address http://localhost:8265 out=/shared/runs/first
  matesweep analyze runs/consensus analysis.by=gender
"""


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="matesweep",
        description='Measures when a 1:N face search should answer "not enrolled".',
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    run = command("run", "plan, execute what is missing, and analyse")
    plan = command("plan", "show the config, the scenarios and the tasks; write nothing")
    analyze = command("analyze", "make the tables and the report again, from OUT alone")
    status = command("status", "show what is done, running and failed")
    submit = command("submit", "send a run to a Ray cluster, and follow it")
    submit.add_argument("--address", required=True, metavar="URL", help="the cluster's dashboard")
    submit.add_argument("--no-wait", action="store_true", help="print the job's id and return")
    for each in analyze, status:
        each.add_argument("out", metavar="OUT", help="a run folder")
    for each in run, plan, submit:
        each.add_argument("--config", metavar="FILE", help="a YAML file of settings")
    for each in run, submit:
        each.add_argument("-m", "--multirun", action="store_true", help="sweep overrides like seed=1,2,3")
    for each in run, plan, analyze, submit:
        each.add_argument("overrides", nargs="*", metavar="OVERRIDE", help="key=value, by Hydra's rules")
    return top


def main(argv: Sequence[str] | None = None) -> int:
    top = parser()
    # argparse hands back the overrides that follow an option.
    arguments, rest = top.parse_known_args(argv)
    if rest:
        if "overrides" not in arguments or any(each.startswith("-") for each in rest):
            top.error(f"unrecognized arguments: {' '.join(rest)}")
        arguments.overrides += rest
    return status_of(lambda: _call(arguments))


def _call(arguments: argparse.Namespace) -> None:
    from . import commands

    getattr(commands, arguments.command)(arguments)


def status_of(command: Callable[[], None]) -> int:
    """Runs a command, and turns a known error into one message and an exit status."""
    try:
        command()
    except (InputError, RunError) as error:
        print(f"matesweep: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("matesweep: interrupted. Finished work is kept: run again to resume.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
