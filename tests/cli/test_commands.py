import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import pyneuro
from pyneuro.cli import main


@pytest.fixture(autouse=True)
def flowers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    iris = datasets.load_iris()
    frame = pd.DataFrame(iris.data, columns=list("abcd")).assign(
        kind=iris.target_names[iris.target]
    )
    frame.to_csv("flowers.csv", index=False)
    return frame


@pytest.fixture
def run(capsys):
    def command(line):
        main(line.split())
        return capsys.readouterr().out

    return command


@pytest.fixture
def refused(capsys):
    def command(line):
        before = {path: path.read_bytes() for path in Path().iterdir()}
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        out, err = capsys.readouterr()
        assert stop.value.code
        assert (out, err.count("\n")) == ("", 1)
        assert {path: path.read_bytes() for path in Path().iterdir()} == before
        return err

    return command


def test_train_evaluate_and_predict(run, flowers):
    report = json.loads(run("train flowers.csv --target KIND --json"))
    assert report["scores"]["model"]["accuracy"] > 0.88
    assert report["scores"]["baseline"]["log_loss"] == pytest.approx(np.log(3), abs=0.01)
    model = pyneuro.load(report["file"])
    X = flowers.drop(columns="kind")

    scores = json.loads(run("evaluate flowers.safetensors flowers.csv --json"))["scores"]
    assert scores["model"]["accuracy"] == model.score(X, flowers["kind"])

    X[list("dbca")].rename(columns=str.upper).assign(note="x").to_csv(
        "new.csv", sep=";", decimal=","
    )
    predicted = pd.read_csv(io.StringIO(run("predict flowers.safetensors new.csv")))
    assert predicted["kind"].tolist() == model.predict(X).tolist()
    np.testing.assert_allclose(predicted.iloc[:, 1:], model.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("kind", ["", "--model mlp", "--model lm", "--model bayes", "--model elm"])
def test_regression_without_a_header(run, refused, flowers, kind):
    flowers[list("abcd")].to_csv("all.txt", sep=" ", header=False, index=False)
    flowers[list("abd")].to_csv("inputs.txt", sep=" ", header=False, index=False)
    assert "baseline (mean)" in run(f"train all.txt --target 3 --out m {kind}")
    run("predict m inputs.txt --out p.csv")
    assert Path("p.csv").read_text() == run("predict m all.txt")
    assert np.corrcoef(pd.read_csv("p.csv")["column_3"], flowers["c"])[0, 1] > 0.97
    flowers[list("abcdd")].to_csv("more.txt", sep=" ", header=False, index=False)
    assert "takes 3 unnamed inputs" in refused("predict m more.txt")


def test_held_out_scores_are_not_training_scores(run):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.standard_normal((200, 60))).add_prefix("x")
    noise.assign(y=rng.integers(2, size=200)).to_csv("noise.csv", index=False)
    report = json.loads(run("train noise.csv --target y --model delta --json"))
    assert report["scores"]["model"]["accuracy"] < 0.65


def test_labels_match_in_any_letter_case(run, flowers):
    clean = run("train flowers.csv --target kind --out m")
    flowers.loc[::7, "kind"] = flowers["kind"].str.upper() + " "
    flowers.to_csv("flowers.csv", index=False)
    assert run("train flowers.csv --target kind --out m") == clean
    assert "accuracy" in run("evaluate m flowers.csv")


def test_an_earlier_model_is_replaced_only_by_name(run):
    files = [json.loads(run("train flowers.csv --target kind --json"))["file"] for _ in range(2)]
    assert files == ["flowers.safetensors", "flowers-2.safetensors"]


def test_labels_stay_text_in_a_spreadsheet(run, flowers):
    flowers.assign(**{"@y": np.where(flowers.pop("kind") == "setosa", "=1+1", "-1")}).to_csv(
        "t.csv", index=False
    )
    run("train t.csv --target @y --out m")
    lines = run("predict m t.csv").splitlines()
    assert [lines[i].split(",")[0] for i in (0, 1, -1)] == ["'@y", "'=1+1", "-1"]


@pytest.mark.parametrize(
    ("cell", "target", "message"),
    [
        ("", "kind", "line 6: column 'b' has no value"),
        ("n/a", "kind", "line 6: column 'b' has no value"),
        ("inf", "kind", "line 6: column 'b' is infinite"),
        ("wide", "kind", "line 6: column 'b' holds 'wide'"),
        ("wide", "b", "line 6: column 'b' holds 'wide'"),
    ],
)
@pytest.mark.parametrize("delimiter", ",;")
def test_a_bad_cell_is_named(refused, flowers, cell, target, message, delimiter):
    cells = flowers.astype(str).assign(kind=np.arange(150) // 50)
    if delimiter == ";":
        cells = cells.replace(r"\.", ",", regex=True)
    cells.loc[4, "b"] = cell
    cells.to_csv("bad.csv", index=False, sep=delimiter)
    Path("m").write_text("an earlier model")
    assert message in refused(f"train bad.csv --target {target} --out m")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train absent.csv --target y", "absent.csv: No such file"),
        ("train flowers.csv", "--target"),
        ("train flowers.csv --target species", "has no column 'species'. Its columns are 'a'"),
        ("train flowers.csv --target a", "column 'kind' holds 'setosa'"),
        ("train flowers.csv --target kind --model forest", "forest"),
        ("train flowers.csv --target kind --out flowers.csv", "would overwrite"),
        ("train flowers.csv --target kind --out no/m", "folder that exists"),
        ("predict flowers.csv flowers.csv", "not a pyneuro model"),
        ("predict m flowers.csv --out m", "would overwrite"),
        ("predict m short.csv", "has no column 'd'"),
        ("evaluate m dotted.csv", "does not know: 'setosa.'"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(refused, flowers, line, message):
    pyneuro.save(pyneuro.DeltaRuleClassifier().fit(flowers[list("abcd")], flowers["kind"]), "m")
    flowers[list("abc")].to_csv("short.csv", index=False)
    flowers.assign(kind=flowers["kind"] + ".").to_csv("dotted.csv", index=False)
    assert message in refused(line)


def test_the_installed_command_runs():
    command = Path(sys.executable).with_name("pyneuro")
    done = subprocess.run(
        [command, "train", "flowers.csv", "--target", "5"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "Saved flowers.safetensors" in done.stdout
