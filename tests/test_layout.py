"""Imports point one way, and each heavy library stays where it belongs."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NEVER = ["torch", "faiss", "bob"]
FORBIDDEN = {
    "runner": NEVER,
    "analysis": [*NEVER, "matesweep.runner", "hydra", "omegaconf", "ray"],
    "tasks": [*NEVER, "matesweep.runner", "matesweep.analysis", "hydra", "omegaconf", "ray", "matplotlib"],
}


def imports(file):
    package = ".".join(["matesweep", *file.relative_to(ROOT).parent.parts])
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{each.name}" for each in node.names)


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_imports_point_one_way(folder):
    found = [(file.name, name) for file in (ROOT / folder).rglob("*.py") for name in imports(file)]
    assert found
    forbidden = tuple(f"{name}." for name in FORBIDDEN[folder])
    assert [(file, name) for file, name in found if f"{name}.".startswith(forbidden)] == []


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "matesweep.runner.cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in loaded
    assert not loaded & {"numpy", "pyarrow", "pydantic", "hydra", "ray"}
