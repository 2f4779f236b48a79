"""The examples, and the Python in the README and docs, run."""

import re
import runpy
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

import pyneuro

ROOT = Path(__file__).parents[1]
CODE = re.compile(r"```python\n(.*?)```", re.DOTALL)
PAGES = [
    p for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if CODE.search(p.read_text())
]


def run_example(name, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_in_the_manual_runs(page):
    exec("\n".join(CODE.findall(page.read_text())), {})


def test_perc_example(monkeypatch, capsys):
    run_example("perc_majority.py", monkeypatch)
    epochs, right = re.search(r"PERC's settings +(\d+) +(\d+)", capsys.readouterr().out).groups()
    assert 200 <= int(epochs) <= 300
    assert right == "1024"


def test_classic_script(monkeypatch, capsys):
    run_example("write_demo_table.py", monkeypatch, "demo.csv")
    run_example("classic_script.py", monkeypatch, "demo.csv")
    errors = re.findall(r"([\d.]+)%", capsys.readouterr().out)
    assert len(errors) == 3
    assert max(map(float, errors)) < 8


def test_demo_table(monkeypatch):
    run_example("write_demo_table.py", monkeypatch, "demo.csv")
    assert pyneuro.read_table("demo.csv").shape == (569, 31)


def test_public_names_are_listed_once_and_documented():
    assert set(pyneuro._HOMES) <= set(pyneuro.__all__)
    assert all(getattr(pyneuro, name).__doc__ for name in pyneuro.__all__)
