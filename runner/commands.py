"""One function for each command. Results go to standard output."""

import sys
from argparse import Namespace

from . import api
from .summary import show_plan, show_results, show_status, show_sweep


def run(arguments: Namespace) -> None:
    if arguments.multirun:
        show_sweep(api.multirun(*arguments.overrides, config=arguments.config))
    else:
        show_results(api.run(*arguments.overrides, config=arguments.config))


def plan(arguments: Namespace) -> None:
    from .execution import pending

    planned = api.plan(*arguments.overrides, config=arguments.config)
    show_plan(planned, pending(planned.tasks))


def analyze(arguments: Namespace) -> None:
    show_results(api.analyze(arguments.out, *arguments.overrides))


def status(arguments: Namespace) -> None:
    show_status(api.status(arguments.out))


def submit(arguments: Namespace) -> None:
    job = api.submit(
        arguments.address, *arguments.overrides, config=arguments.config, multirun=arguments.multirun
    )
    if arguments.no_wait:
        print(f"Submitted.\n{job.commands()}", file=sys.stderr)
        print(job.id)
    else:
        job.wait()
