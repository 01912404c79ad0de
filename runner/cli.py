"""The command line. It imports nothing heavy until it has a command to run, so `--help` is quick."""

import argparse
import sys
from collections.abc import Sequence

from ..tasks.errors import InputError, RunError

_EXAMPLES = """examples:
  matesweep run                                  the default sweep, on simulated data
  matesweep run study=pose trials=100
  matesweep run dataset=manifest dataset.path=faces.csv matchers=embeddings matchers.path=embeddings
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
    for each in (analyze,):
        each.add_argument("out", metavar="OUT", help="a run folder")
    for each in run, plan:
        each.add_argument("--config", metavar="FILE", help="a YAML file of settings")
    for each in run, plan, analyze:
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
    try:
        from . import commands

        getattr(commands, arguments.command)(arguments)
    except (InputError, RunError) as error:
        print(f"matesweep: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("matesweep: interrupted. Finished work is kept: run again to resume.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
