import base64
import io
import json
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.base import ClassifierMixin, RegressorMixin

import pyneuro
from pyneuro.cli import main
from pyneuro.tables import TableWarning, write_table
from pyneuro.tables.files import delimited, reading
from tests.tables.samples import customers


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
    assert scores["model"]["accuracy"] == (model.predict(X)["kind"] == flowers["kind"]).mean()

    X[list("dbca")].rename(columns=str.upper).assign(note="x").to_csv(
        "new.csv", sep=";", decimal=","
    )
    predicted = pd.read_csv(io.StringIO(run("predict flowers.safetensors new.csv")))
    assert predicted["kind"].tolist() == model.predict(X)["kind"].tolist()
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
    lines = run("train flowers.csv --target kind --out m").splitlines()
    assert "is taken as" in lines.pop(2)
    assert lines == clean.splitlines()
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
        ("train flowers.csv --target a --model delta", "needs one regressor"),
        ("train flowers.csv --target kind --ignore a,b,c,d", "No column is left"),
        ("train flowers.csv --target kind --ignore kind", "both a target and ignored"),
        ("train flowers.csv --target kind --type a=text", "one of 'continuous'"),
        ("train flowers.csv --target kind --task regression", "'setosa', which is not a number"),
        ("train flowers.csv --target a --time kind", "must hold dates or numbers"),
        ("train flowers.csv --target a --lags x", "--lags takes"),
        ("train flowers.csv --target a --sheet 1", "only a workbook has sheets"),
        ("train flowers.csv --target a --out m --report m", "would overwrite"),
        ("predict m flowers.csv --coverage 0.9", "has none"),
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


@pytest.fixture
def shop():
    frame = customers(400)
    frame.to_csv("shop.csv", index=False)
    return frame


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "dbf"])
def test_predictions_keep_their_identifiers_in_every_format(run, capsys, shop, suffix):
    run("train shop.csv --target buys --target spend --model microsoft --out m")
    new = customers(20, seed=1).drop(columns=["buys", "spend"]).iloc[:, ::-1]
    new.loc[3, "region"], new.loc[4, "age"] = "Atlantis", np.nan
    write_table(new.rename(columns=str.upper), f"new.{suffix}")
    main(["predict", "m", f"new.{suffix}", "--out", f"p.{suffix}", "--coverage", "0.8"])
    assert "'region' has values that training did not have" in capsys.readouterr().err
    found = pyneuro.read_table(f"p.{suffix}")
    with pytest.warns(TableWarning, match="Atlantis"):
        expected = pyneuro.load("m").predict_in_full(new, coverage=0.8)
    assert found["ID"].tolist() == new["id"].tolist()
    assert found["buys"].tolist() == expected["buys"].tolist()
    np.testing.assert_allclose(found.iloc[:, 2:], expected.iloc[:, 1:], rtol=1e-6)


def test_predict_streams(run, shop, monkeypatch):
    run("train shop.csv --target buys --ignore spend --model logistic --out m")
    whole = run("predict m shop.csv --keep buys")
    assert whole.startswith("id,buys (given),buys,P(no),P(yes)\n")
    monkeypatch.setattr(reading, "BLOCK_SIZE", 1000)
    monkeypatch.setattr(delimited, "_SAMPLE_CHARACTERS", 100)
    sizes, predict = [], pyneuro.TableNetwork.predict_in_full
    monkeypatch.setattr(
        pyneuro.TableNetwork,
        "predict_in_full",
        lambda model, frame, **options: (
            sizes.append(len(frame)) or predict(model, frame, **options)
        ),
    )
    assert run("predict m shop.csv --keep buys") == whole
    assert max(sizes) < 60


def test_a_fault_late_in_a_stream_leaves_the_earlier_output(run, refused, shop, monkeypatch):
    run("train shop.csv --target buys --model logistic --out m")
    monkeypatch.setattr(reading, "BLOCK_SIZE", 1000)
    monkeypatch.setattr(delimited, "_SAMPLE_CHARACTERS", 100)
    shop.astype({"age": object}).assign(age=[*shop["age"][:-1], "old"]).to_csv(
        "bad.csv", index=False
    )
    Path("p.csv").write_text("earlier")
    assert "line 401: column 'age' holds 'old'" in refused("predict m bad.csv --out p.csv")


def test_missing_codes_are_remembered(run, shop):
    shop.fillna({"age": -200}).to_csv("coded.csv", index=False)
    line = "--target buys --model logistic --out"
    assert "pass --missing -200" in run(f"train coded.csv {line} m")
    run(f"train shop.csv {line} clean")
    run(f"train coded.csv {line} m --missing -200")
    assert run("predict m coded.csv") == run("predict clean shop.csv")


ESTIMATOR_NAMES = [
    name
    for name in pyneuro.__all__
    if isinstance(kind := getattr(pyneuro, name), type)
    and issubclass(kind, ClassifierMixin | RegressorMixin)
    and kind is not pyneuro.HammingNetwork  # it takes bit patterns, not measurements
]


@pytest.mark.parametrize("name", ESTIMATOR_NAMES)
def test_every_estimator_can_be_the_model(run, shop, name):
    target, measure = ("spend", "r2") if name.endswith("Regressor") else ("buys", "accuracy")
    command = f"train shop.csv --target {target} --ignore joined --model {name} --out m --json"
    report = json.loads(run(command))
    assert report["networks"][0]["estimator"] == name
    assert report["scores"]["model"][measure] > report["scores"]["baseline"][measure] + 0.1
    assert len(run("predict m shop.csv").splitlines()) == 401


def test_a_plain_estimator_from_python_predicts_and_is_scored(run, refused, flowers):
    X = flowers[list("abc")].to_numpy()
    model = pyneuro.ELMRegressor(9, random_state=0).fit(X, flowers["d"].to_numpy())
    pyneuro.save(model, "m")
    flowers[list("abc")].to_csv("x.csv", index=False)
    flowers[list("adbc")].to_csv("xy.csv", index=False)
    predicted = pd.read_csv(io.StringIO(run("predict m x.csv")))
    np.testing.assert_allclose(predicted["prediction"], model.predict(X), rtol=1e-6)
    scores = json.loads(run("evaluate m xy.csv --target d --json"))["scores"]
    assert scores["model"]["r2"] == pytest.approx(model.score(X, flowers["d"]))
    flowers[list("abc")].replace(5.1, np.nan).to_csv("x.csv", index=False)
    assert "line 2: column 'column_1' has no value" in refused("predict m x.csv")


def test_a_report_keeps_names_and_cells_as_text(run, shop):
    evil = "<script>alert(1)</script>$\\frac$"
    shop = shop.replace({"yes": evil, "north": "<img src=x>"})
    shop.rename(columns={"age": "</td>*/ 中\x01", "buys": "<b>"}).to_csv("shop.csv", index=False)
    run("train shop.csv --target <b> --target spend --model microsoft --report r.html")
    tags, pictures, words = [], [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: (
        tags.append(tag),
        pictures.extend(value for name, value in attributes if name in ("src", "href")),
    )
    parser.handle_data = words.append
    parser.feed(Path("r.html").read_text(encoding="utf-8"))
    assert "script" not in tags
    assert tags.count("img") == len(pictures) == 8
    assert "Predicting <b>" in words
    drawn = [
        "".join(ElementTree.fromstring(base64.b64decode(picture.partition(",")[2])).itertext())
        for picture in pictures
    ]
    assert evil in drawn[0]


@pytest.mark.parametrize(
    ("name", "options", "measure", "least"),
    [
        ("titanic.csv", "--target survived", "accuracy", 0.98),
        ("penguins.csv", "--target species", "accuracy", 0.96),
        ("mpg.csv", "--target mpg", "r2", 0.82),
        ("FactCallCenter.csv", "--target 13", "r2", 0.1),
        ("ENB2012_data.xlsx", "--target Y1,Y2", "r2", 0.99),
    ],
)
def test_public_tables_need_only_a_target(run, public_data, name, options, measure, least):
    report = json.loads(run(f"train {public_data / 'tables' / name} {options} --json"))
    assert report["scores"]["model"][measure] > least
    assert ("'alive' alone gives away" in str(report["warnings"])) == (name == "titanic.csv")
    assert ("identifier: 'name'" in str(report["notes"])) == (name == "mpg.csv")


def test_labels_with_a_full_stop_are_named_and_not_scored_zero(run, refused, public_data):
    run(f"train {public_data}/tables/adult-train.csv.gz --target 15 --model logistic --out m")
    message = refused(f"evaluate m {public_data}/tables/adult-test.csv.gz")
    assert "does not know: '<=50K.', '>50K.'" in message
