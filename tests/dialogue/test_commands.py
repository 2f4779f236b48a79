import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from pyneuro import dialogue
from pyneuro.cli import main
from tests.dialogue.samples import recall_task

SMALL = "--width 32 --layers 1 --max-turns 3 --batch-size 16 --learning-rate 0.015 --dropout 0"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    task = recall_task()
    Path("train.jsonl").write_text("\n".join(map(json.dumps, task[:100])))
    Path("test.txt").write_text("\n".join(" __eou__ ".join(turns) for turns in task[90:]))

    def command(line):
        main(["dialogue", *line.split()])
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in line else printed

    return command


def test_train_evaluate_and_chat(run, monkeypatch):
    trained = run(f"train train.jsonl --out a {SMALL} --epochs 8 --plot curves.svg --json")
    assert (trained["dialogues"], trained["replies"]) == (100, 300)
    assert "validation loss" in Path("curves.svg").read_text()
    assert "at most" in run(f"train train.jsonl --out b --model VHRED {SMALL} --epochs 1")
    Path("vectors.txt").write_text("red 1 0\nblue 0 1\nis 1 1\n")
    result = run("evaluate test.txt a b --vectors vectors.txt --plot bars.svg --show 2 --json")
    assert list(result["scores"]) == ["a", "b", "random reply", "constant reply"]
    assert result["removed"] >= 8
    assert result["scores"]["a"]["average"] > result["scores"]["random reply"]["average"]
    assert len(result["samples"]) == 2
    assert "extrema" in Path("bars.svg").read_text()
    assert "upper bound" in run("evaluate test.txt b --method beam --show 1")

    typed = "my cup is blue\n\nwhich colour ?\n/reset\nmy hat is pink\nwhich colour ?\n/quit\nhi\n"
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    assert run("chat a --method greedy").splitlines()[1::2] == ["it is blue", "it is pink"]


def test_the_data_is_never_overwritten(run, capsys):
    with pytest.raises(SystemExit):
        run("train train.jsonl --out train.jsonl")
    assert "would overwrite" in capsys.readouterr().err


def test_two_processes_train_one_model(run):
    launcher = "torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    line = f"{launcher} -m pyneuro dialogue train train.jsonl --out a --model hcvred --epochs 2"
    command = [sys.executable, "-m", *line.split(), *SMALL.split(), "--device", "cpu"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert done.stdout.count("Saved a") == 1, done.stderr
    first, second = dialogue.load("a").history
    assert second["validation_loss"] < first["validation_loss"]
