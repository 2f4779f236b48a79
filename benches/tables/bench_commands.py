"""Whole commands, start-up included, beside the script that they replace."""

import gzip
import subprocess
import sys

import pandas as pd
import pytest

import pyneuro
from benches.peers import table_script
from benches.quality import data_folder


def run(*arguments):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, check=True
    ).stdout


@pytest.fixture(scope="module")
def adult():
    return data_folder() / "tables" / "adult-train.csv.gz"


def test_train_adult(race, adult, tmp_path):
    said = {}
    ours = ("-m", "pyneuro", "train", adult, "--target", 15, "--out", tmp_path / "m")
    theirs = (table_script.__file__, "train", adult, tmp_path / "s")
    peer = {"scikit-learn script": (lambda: said.update(theirs=run(*theirs)), 1)}
    race(lambda: said.update(ours=run(*ours)), peer, rounds=1)
    assert float(said["ours"].split("accuracy")[1].split()[0]) > float(said["theirs"])


def test_predict_a_million_rows(race, adult, tmp_path):
    lines = gzip.decompress(adult.read_bytes()).splitlines(keepends=True)[:32_561]
    small, large = tmp_path / "small.csv", tmp_path / "large.csv"
    small.write_bytes(b"".join(lines[:3000]))
    large.write_bytes(b"".join(lines) * 31)
    run("-m", "pyneuro", "train", small, "--target", 15, "--out", tmp_path / "m")
    run(table_script.__file__, "train", small, tmp_path / "s")
    ours = ("-m", "pyneuro", "predict", tmp_path / "m", large, "--out", tmp_path / "ours.csv")
    theirs = (table_script.__file__, "predict", large, tmp_path / "s", tmp_path / "theirs.csv")
    race(lambda: run(*ours), {"scikit-learn script": (lambda: run(*theirs), None)}, rounds=1)
    labels = [pd.read_csv(tmp_path / name).iloc[:, 0] for name in ("ours.csv", "theirs.csv")]
    assert (labels[0] == labels[1]).mean() > 0.85


@pytest.mark.filterwarnings("ignore::pyneuro.tables.TableWarning")
@pytest.mark.parametrize("rows", [1, 30_000])
def test_predict_a_frame(race, adult, rows):
    frame = pyneuro.read_table(adult)
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    ours = pyneuro.TableNetwork(y.name, random_state=0).fit(frame[:3000])
    theirs = table_script.pipeline().fit(X[:3000], y[:3000])
    assert (ours.predict(X)[y.name] == theirs.predict(X)).mean() > 0.85
    new = X[:rows]
    race(lambda: ours.predict(new), {"scikit-learn pipeline": (lambda: theirs.predict(new), None)})
