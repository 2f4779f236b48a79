"""What is exported computes what `predict` does."""

import functools
import json
import subprocess

import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn.base import clone

import pyneuro
from pyneuro import TableNetwork
from pyneuro.cli import main
from tests.export.runners import compile_c, through_c, through_library, through_onnx
from tests.support import ESTIMATORS, output, seeded, table_for
from tests.tables.samples import customers

WRITERS = pytest.mark.parametrize("through", [through_c, through_onnx])
WAYS = pytest.mark.parametrize("through", [through_c, through_onnx, through_library])
MODELS = ESTIMATORS | {
    "poisson": pyneuro.MLPRegressor((4, 3), "logistic", loss="poisson", max_iter=20),
    "sigmoid outputs": pyneuro.MLPClassifier(4, "silu", loss="squared_error", max_iter=20),
    "map": pyneuro.SelfOrganizingMap((4, 5), n_clusters=3),
    "swarm clusters": pyneuro.SwarmClustering(3),
}


@functools.cache
def fitted(name, offset):
    X, y = table_for(MODELS[name], 120)
    return seeded(clone(MODELS[name])).fit(X + offset, abs(y)), table_for(MODELS[name], 40, seed=1)[
        0
    ] + offset


def assert_same(run, model, X, tolerance=2e-5):
    expected = np.asarray(output(model, X), float).reshape(len(X), -1)
    found = run(X)
    if isinstance(model, pyneuro.SwarmClustering):  # a score for each cluster
        found = found.argmax(1, keepdims=True)
    np.testing.assert_allclose(found, expected, atol=tolerance, rtol=tolerance)


@WAYS
@pytest.mark.parametrize("name", MODELS)
def test_every_model_with_inputs_offset_by_a_billion(through, name, tmp_path):
    model, X = fitted(name, 1e9)
    assert_same(through(model, tmp_path), model, X)


@WRITERS
@pytest.mark.parametrize("name", MODELS)
def test_float32_agrees_or_is_refused(through, name, tmp_path):
    model, X = fitted(name, 5)
    assert_same(through(model, tmp_path, "float32"), model, X, 2e-3)
    with pytest.raises(ValueError, match="float32 cannot hold x0 finely enough"):
        through(fitted(name, 1e9)[0], tmp_path, "float32")


@WAYS
def test_several_targets_and_labels(through, tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 3))
    for model, y in [(pyneuro.ELMRegressor(9), X[:, :2] + 1e6), (pyneuro.MLPClassifier(4), X > 0)]:
        (folder := tmp_path / type(model).__name__).mkdir()
        assert_same(through(model.fit(X, y), folder), model, X[:5], 1e-6)


@WAYS
@pytest.mark.parametrize("name", ["map", "mixed", "codes", "bernoulli", "multinomial"])
def test_blanks_categories_and_counts(through, name, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.poisson(2, (200, 4)).astype(float) + (rng.random((200, 4)) if name == "map" else 0)
    y = X[:, :3].argmax(1)
    model = {
        "map": pyneuro.SelfOrganizingMap((3, 4)),
        "mixed": pyneuro.NaiveBayes([1, 3], priors=[0.5, 0.5, 0]),
        "codes": pyneuro.NaiveBayes("all"),
    }.get(name, pyneuro.NaiveBayes(likelihood=name))
    if name in ("map", "mixed", "codes"):
        X[rng.random(X.shape) < 0.2] = X[150] = np.nan
    assert_same(through(model.fit(X[:50], y[:50]), tmp_path), model, X, 1e-9)


def as_numbers(frame, described):
    """What a caller of the exported model has to do."""
    columns = []
    for name in described["inputs"]:
        if name in described["states"]:
            columns.append(frame[name].map({s: i for i, s in enumerate(described["states"][name])}))
        elif name in described["dates"]:
            columns.append((frame[name] - pd.Timestamp(0)).dt.total_seconds())
        else:
            columns.append(frame[name])
    return np.array(columns, float).T


@functools.cache
def table_model(engine):
    train = customers(300).fillna({"age": -200})
    train["joined"] += pd.to_timedelta(train.index % 24, "h")
    engines = {"own": [pyneuro.NaiveBayes(), pyneuro.ELMRegressor(30)]}
    options = {"missing": -200, "engine": engines.get(engine, engine), "random_state": 0}
    return TableNetwork(["buys", "spend"], also_inputs="spend", **options).fit(train)


@WAYS
@pytest.mark.parametrize("engine", ["auto", "microsoft", "own"])
def test_a_table_model(through, engine, tmp_path):
    model, new = table_model(engine), customers(60, seed=1)
    new.loc[0, "age"], new.loc[1, "region"], new.loc[2, "joined"] = -200, None, pd.NaT
    pyneuro.export_onnx(model, tmp_path / "names.onnx")
    described = {
        p.key: json.loads(p.value) for p in onnx.load(tmp_path / "names.onnx").metadata_props
    }
    assert described["inputs"] == ["age", "income", "region", "joined", "spend"]
    found = through(model, tmp_path)(as_numbers(new, described))
    expected = model.predict_in_full(new)[described["outputs"]]
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("kind", [pyneuro.Hopfield, pyneuro.FuzzyART])
def test_memories_run_in_the_library_alone(kind, tmp_path):
    X = np.random.default_rng(0).integers(2, size=(9, 30)).astype(float)
    model = kind().fit(X[:3])
    assert_same(through_library(model, tmp_path), model, X)
    for write in (pyneuro.export_c, pyneuro.export_onnx):
        with pytest.raises(ValueError, match="only the C library runs"):
            write(model, tmp_path / "out")


def test_the_c_file_is_a_header_too_and_names_stay_text(tmp_path):
    names = ["*/", 'a"b\\', "??/", "größe", "GROSSE", "grosse?", "中", "1st\nline"]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 8)), columns=names)
    frame["region"], frame["y"] = ["north", "*/ #error"] * 30, ["<=50K", ">50K"] * 30
    with pytest.warns(pyneuro.tables.TableWarning):
        pyneuro.save(TableNetwork("y", engine="microsoft").fit(frame), tmp_path / "m")
    main(
        [
            "export",
            str(tmp_path / "m"),
            "--out",
            str(tmp_path / "pay.c"),
            "--name",
            "pay",
            "--float",
        ]
    )
    (tmp_path / "main.c").write_text("""
        #define PAY_HEADER_ONLY
        #include "pay.c"
        #include "pay.c"
        #include <stdio.h>
        int main(void) {
          float x[PAY_INPUTS] = {0}, out[PAY_OUTPUTS];
          int i;
          x[PAY_IN_REGION] = PAY_REGION_IS_NORTH;
          pay_predict(x, out);
          for (i = 0; i < PAY_INPUTS; ++i) printf("%s|", pay_input_names[i]);
          printf("%s|%s", pay_region_states[0], pay_classes[out[PAY_OUT_P_GT_50K] > 0.5]);
          return 0;
        }
    """)
    compile_c(tmp_path / "main.c", tmp_path / "pay.c", "-o", tmp_path / "main")
    printed = subprocess.run(tmp_path / "main", capture_output=True, check=True).stdout.decode()
    assert printed.split("|") == [*names, "region", "*/ #error", "<=50K"]
    subprocess.run(
        ["c++", "-xc++", "-Wall", "-Werror", "-fsyntax-only", tmp_path / "pay.c"], check=True
    )
    assert (tmp_path / "pay.c").read_text().count("#include") == 1


def test_what_cannot_be_exported_is_named(tmp_path):
    with pytest.raises(ValueError, match="C identifier"):
        pyneuro.export_c(fitted("map", 5)[0], tmp_path / "m.c", "my model")
    with pytest.raises(ValueError, match="not fitted"):
        pyneuro.export_onnx(pyneuro.MLPRegressor(), tmp_path / "m.onnx")
    with pytest.raises(ValueError, match="predicts nothing"):
        pyneuro.export_steps(pyneuro.TermSelector().fit(np.eye(4), [0, 1] * 2), tmp_path / "m")
    with pytest.raises(ValueError, match="cannot hold joined"):
        pyneuro.export_c(table_model("microsoft"), tmp_path / "m.c", dtype="float32")
    assert not list(tmp_path.iterdir())
