"""The layers point one way, only the torch parts import torch, and public names are documented."""

import ast
import inspect
import re
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

import pyneuro
from tests.support import run_python

ROOT = Path(__file__).parents[1]
# From the bottom. A part may use those below it, and those beside it if that makes no cycle.
PYTHON_LAYERS = [
    "_core _terms",
    "_base",
    "_torch",
    "nets maps memories swarm bayes text spiking linalg pruning modulation dialogue",
    "tables faults hybrids",
    "plots export distributed",
    "cli",
    "__main__",
]
NATIVE_LAYERS = [
    "kernels",
    "core",
    "nets maps memories swarm bayes spiking tables",
    "bindings capi",
]
ON_TORCH = {"_torch", "pruning", "modulation", "dialogue"}


def imports_of(path):
    """What it imports anywhere, also inside a function, or by `import_extra`."""
    for node in ast.walk(ast.parse(path.read_text())):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names):
                yield from (f"{module}.{alias.name}" for alias in names)
            case ast.Call(ast.Name("import_extra" | "import_module"), [ast.Constant(module), *_]):
                yield module


def python_uses():
    uses = {}
    for path in (ROOT / "pyneuro").rglob("*.py"):
        part = path.relative_to(ROOT / "pyneuro").parts[0].removesuffix(".py")
        uses.setdefault(part, set()).update(imports_of(path))
    del uses["__init__"]
    return uses


def check_layers(uses, layers):
    level = {part: at for at, layer in enumerate(layers) for part in layer.split()}
    assert [(a, b) for a, used in uses.items() for b in used if level[b] > level[a]] == []
    TopologicalSorter({part: used - {part} for part, used in uses.items()}).prepare()  # no cycle


def test_python_layers_point_down():
    def part_of(name):
        return pyneuro._HOMES.get(name, name).partition(".")[0]

    uses = {
        part: {part_of(name.split(".")[1]) for name in names if name.startswith("pyneuro.")}
        - {"__version__"}
        for part, names in python_uses().items()
    }
    assert "_base" in uses["nets"]
    check_layers(uses, PYTHON_LAYERS)


def test_native_layers_point_down():
    uses = {}
    for path in (ROOT / "csrc").rglob("*.[ch]pp"):
        part, text = path.relative_to(ROOT / "csrc").parts[0], path.read_text()
        uses.setdefault(part, set()).update(re.findall(r'#include "(\w+)/', text))
        assert part == "bindings" or not re.search(r"#include <(pybind11|Python)", text), path
    assert "core" in uses["nets"]
    check_layers(uses, NATIVE_LAYERS)


def test_only_the_torch_parts_import_torch():
    uses = python_uses()
    users = {part for part, names in uses.items() if any(n.startswith("torch") for n in names)}
    assert users == ON_TORCH
    code = """
        import sys, pyneuro.cli
        from pyneuro import *
        print("torch" in sys.modules)
    """
    assert run_python(code) == "False\n"


@pytest.mark.parametrize(
    "module",
    [""] + [f".{n}" for n in (*pyneuro.__all__, *pyneuro._ON_TORCH) if n not in pyneuro._HOMES],
)
def test_every_public_name_has_a_docstring(module):
    module, public = import_module(f"pyneuro{module}"), {}
    for name in module.__all__:
        public[name] = value = getattr(module, name)
        if inspect.isclass(value):
            members = inspect.getmembers(value, inspect.isfunction)
            public |= {f"{name}.{key}": member for key, member in members if key[0] != "_"}
    ours = {
        name: value
        for name, value in public.items()
        if (inspect.isfunction(value) or inspect.isclass(value))
        and value.__module__.startswith("pyneuro")
    }
    assert module.__doc__
    assert ours
    # A dataclass without a docstring gets its signature as one.
    assert [n for n, v in ours.items() if (inspect.getdoc(v) or f"{n}(").startswith(f"{n}(")] == []
