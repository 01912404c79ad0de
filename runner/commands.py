"""One function for each command. Results go to standard output."""

from argparse import Namespace

from . import api
from .execution import pending
from .summary import show_plan, show_results


def run(arguments: Namespace) -> None:
    show_results(api.run(*arguments.overrides, config=arguments.config))


def plan(arguments: Namespace) -> None:
    planned = api.plan(*arguments.overrides, config=arguments.config)
    show_plan(planned, pending(planned.tasks))


def analyze(arguments: Namespace) -> None:
    show_results(api.analyze(arguments.out, *arguments.overrides))
