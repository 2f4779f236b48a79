import errno
import json
import os
import pickle
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import RepeatedKFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pyneuro
from pyneuro import MLPClassifier, MLPRegressor
from pyneuro._base.model_file import FORMAT_VERSION, _model_class
from tests.support import every, output, run_python, table_for

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


@pytest.fixture
def saved(path):
    model = MLPClassifier(4, max_iter=2, random_state=0)
    pyneuro.save(model.fit(*table_for(model)), path)
    return path


def through_file(model, path):
    pyneuro.save(model, path)
    return pyneuro.load(path)


def rewrite(path, change):
    with safetensors.safe_open(path, "np") as file:
        header = json.loads(file.metadata()["pyneuro"])
    arrays = safetensors.numpy.load_file(path)
    change(header, arrays)
    path.write_bytes(safetensors.numpy.save(arrays, {"pyneuro": json.dumps(header)}))


@every()
def test_a_model_comes_back_whole(make, path):
    X, y = table_for(make())
    frame = pd.DataFrame(X.T.copy().T, columns=["a", "é", "c d", "=1", "e"])
    model = make().fit(frame, y)
    for twin in (through_file(model, path), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(output(twin, frame), output(model, frame))
        assert vars(twin).keys() == vars(model).keys()
        assert twin.get_params() == model.get_params()
        assert twin.feature_names_in_.tolist() == frame.columns.tolist()


@every(is_classifier)
@pytest.mark.parametrize(
    "names",
    [
        np.array(["b", "ü", "a b"]),
        np.array(["x", "y", "z"], object),
        np.array([-5, 0, 2**60]),
        np.array([True, False, True]),
        np.array([1.0, 2, 3], "f4"),
    ],
    ids=lambda names: str(names.dtype),
)
def test_labels_keep_their_type(make, path, names):
    X, y = table_for(make())
    model = make().fit(X, names[y])
    predicted = through_file(model, path).predict(X)
    np.testing.assert_array_equal(predicted, model.predict(X), strict=True)
    assert np.mean(predicted == names[y]) > 0.7


def test_parameters_of_every_kind_are_kept(path):
    X, y = table_for(MLPClassifier())
    model = MLPClassifier(
        np.array([[3, 0], [4, 0]])[:, 0],  # not contiguous
        max_iter=np.int64(2),
        n_iter_no_change=np.inf,
        class_weight={0: 2.0},
        scale=StandardScaler().fit(X),
        random_state=np.random.RandomState(3),
        dtype=np.float64,
    ).fit(X, y)
    twin = through_file(model, path)
    assert (twin.hidden_layer_sizes.tolist(), twin.n_iter_no_change) == ([3, 4], np.inf)
    np.testing.assert_array_equal(twin.fit(X, y).predict_proba(X), model.fit(X, y).predict_proba(X))


def test_splitters_are_kept_or_asked_for_again(path):
    X, y = table_for(MLPRegressor(), 40)
    for cv in (TimeSeriesSplit(2, gap=3), RepeatedKFold(n_splits=2, n_repeats=1, random_state=1)):
        assert repr(through_file(pyneuro.AutoMLPRegressor(cv=cv).fit(X, y), path).cv) == repr(cv)
    model = pyneuro.AutoMLPRegressor(cv=TimeSeriesSplit(2).split(X)).fit(X, y)
    twin = through_file(through_file(model, path), path)
    np.testing.assert_array_equal(twin.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="Set cv again"):
        twin.fit(X, y)


def test_a_model_inside_a_model_is_kept(path):
    X, y = table_for(MLPRegressor())
    model = MLPRegressor(max_iter=1).fit(X, y)
    model.parts_ = [MLPRegressor(3, max_iter=1).fit(X, y)]
    np.testing.assert_array_equal(
        through_file(model, path).parts_[0].predict(X), model.parts_[0].predict(X)
    )


def test_training_continues_from_a_file_as_if_unbroken(path):
    X, y = table_for(MLPRegressor())
    model = MLPRegressor(random_state=0).partial_fit(X, y)
    twin = through_file(model, path)
    np.testing.assert_array_equal(
        twin.partial_fit(X, y).predict(X), model.partial_fit(X, y).predict(X)
    )


@pytest.mark.parametrize(
    "file",
    sorted(FIXTURES.glob("format*/*.safetensors")),
    ids=lambda f: f"{f.parent.name}/{f.stem}",
)
def test_files_of_every_released_format_open(file):
    record = json.loads(file.with_suffix(".json").read_text())
    model = pyneuro.load(file)
    X = pd.DataFrame(record["X"])
    np.testing.assert_allclose(output(model, X), record["output"], rtol=1e-4, atol=1e-5)
    if is_classifier(model):
        assert model.predict(X).tolist() == record["labels"]
    if hasattr(model, "predict_interval"):
        np.testing.assert_allclose(model.predict_interval(X), record["intervals"], atol=1e-4)


def test_every_kind_of_model_has_a_fixture():
    kinds = {type(pyneuro.load(f)) for f in FIXTURES.glob(f"format{FORMAT_VERSION}/*.safetensors")}
    assert kinds == {_model_class(name) for name in pyneuro.__all__} - {None}


def test_a_file_cut_short_is_refused(saved):
    whole = saved.read_bytes()
    for size in (0, 5, 100, len(whole) - 1):
        saved.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="not a pyneuro model, or is cut short"):
            pyneuro.load(saved)


def test_other_files_are_refused(path):
    with pytest.raises(FileNotFoundError):
        pyneuro.load(path)
    path.write_bytes(pickle.dumps(MLPClassifier()))
    with pytest.raises(ValueError, match="not a pyneuro model"):
        pyneuro.load(path)
    safetensors.numpy.save_file({"x": np.zeros(3)}, path)
    with pytest.raises(ValueError, match="safetensors file, but not a pyneuro model"):
        pyneuro.load(path)


def test_a_newer_format_is_refused(saved):
    rewrite(saved, lambda header, _: header.update(format_version=FORMAT_VERSION + 1))
    with pytest.raises(ValueError, match="Upgrade pyneuro"):
        pyneuro.load(saved)


@pytest.mark.parametrize("name", ["os.system", "save", "Scaling", "__getattr__"])
def test_only_pyneuro_models_are_built(saved, name):
    rewrite(saved, lambda header, _: header["model"]["estimator"].update({"class": name}))
    with pytest.raises(ValueError, match="is not a model class"):
        pyneuro.load(saved)


@pytest.mark.parametrize(
    "damage",
    [
        lambda state, arrays: state.update(_sizes_=[5, 400, 3]),
        lambda state, arrays: state.update(n_features_in_=6),
        lambda state, arrays: state.update(classes_={"strings": ["a"]}),
        lambda state, arrays: state.update(predict=1),
        lambda state, arrays: state.pop("_weights_"),
        lambda state, arrays: arrays.update({"model._weights_": np.zeros(3, "f4")}),
        lambda state, arrays: arrays.update({"model._weights_": np.full(39, np.nan, "f4")}),
        lambda state, arrays: arrays.pop("model.scaling_.center"),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(saved, damage):
    rewrite(saved, lambda header, arrays: damage(header["model"]["estimator"]["state"], arrays))
    with pytest.raises(ValueError, match="not a valid pyneuro model"):
        pyneuro.load(saved)


def test_what_cannot_be_saved_is_refused(path):
    with pytest.raises(NotFittedError):
        pyneuro.save(MLPClassifier(), path)
    with pytest.raises(TypeError, match="use joblib"):
        pyneuro.save(make_pipeline(MLPClassifier()), path)
    assert not path.exists()


def test_a_full_disk_leaves_the_earlier_file_whole(saved, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before, model = saved.read_bytes(), pyneuro.load(saved).set_params(alpha=1)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space left on device: .*model\.safetensors"):
        pyneuro.save(model, saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_process_that_dies_while_saving_leaves_the_earlier_file_whole(saved):
    before = saved.read_bytes()
    code = f"""
        import os, pyneuro
        os.fsync = lambda _: os._exit(0)
        pyneuro.save(pyneuro.load({str(saved)!r}).set_params(alpha=1), {str(saved)!r})
        print("saved")
    """
    assert run_python(code) == ""
    assert saved.read_bytes() == before


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_saving_keeps_permissions_and_links(saved):
    saved.chmod(0o600)
    link = saved.with_name("link")
    link.symlink_to(saved)
    pyneuro.save(pyneuro.load(saved).set_params(alpha=1), link)
    assert link.is_symlink()
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert pyneuro.load(saved).alpha == 1
