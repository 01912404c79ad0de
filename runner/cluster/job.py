"""A submitted job: the order that `submit` sends, and the driver that carries it out on the head node."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from ...tasks.errors import InputError
from .. import cli
from ..compose import compose
from ..config import Config, validated
from ..grid import Grid
from ..multirun import expand, run_grid
from ..pipeline import plan_of, run_plan
from ..progress import Progress
from ..summary import show_results, show_sweep
from .shipping import landed

ORDER = "matesweep-job.json"
RESULTS_FOLLOW = "Results:"
"""A job's log has both streams in one. What follows this line is standard output."""


class Order(NamedTuple):
    configs: tuple[Config, ...]
    grid: Grid | None = None
    """Of a multirun, which has a config for each of its points."""

    @classmethod
    def of(cls, overrides: Sequence[str], file: str | None, multirun: bool) -> Self:
        keys = {each.lstrip("+").partition("=")[0]: each for each in overrides}
        if keys.get("executor", "executor=ray") != "executor=ray" or "executor.address" in keys:
            raise InputError("submit uses the Ray at --address; leave out executor and executor.address")
        overrides = ["executor=ray", *overrides, "executor.address=auto", "executor.cores=null"]
        if not multirun:
            return cls((compose(overrides, file).located(on_cluster=True),))
        grid, configs = expand(overrides, file)
        return cls(configs, grid)

    @property
    def out(self) -> str:
        return (self.grid or self.configs[0]).out

    def as_json(self) -> str:
        configs = [config.model_dump(mode="json") for config in self.configs]
        return json.dumps({"configs": configs, "grid": self.grid and self.grid.model_dump()})

    @classmethod
    def received(cls, text: str) -> Self:
        values = json.loads(text)
        return cls(tuple(map(_config, values["configs"])), values["grid"] and Grid(**values["grid"]))


def _config(values: dict[str, Any]) -> Config:
    for part in values["matchers"], values["executor"]:
        if "sources" in part:
            part["sources"] = list(map(landed, part["sources"]))
    try:
        return validated(Config, values)
    except InputError as error:
        raise InputError(
            f"on the head node: {error}; install it on every node, or name it in executor.sources"
        ) from None


def drive() -> None:
    configs, grid = Order.received(Path(ORDER).read_text())
    if grid:
        sweep = run_grid(grid, configs, Progress())
        print(RESULTS_FOLLOW)
        show_sweep(sweep)
    else:
        results = run_plan(plan_of(configs[0]), Progress())
        print(RESULTS_FOLLOW)
        show_results(results)


if __name__ == "__main__":
    sys.exit(cli.status_of(drive))
