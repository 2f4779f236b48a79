"""libpyneuro, through its C interface."""

import ctypes
import os
import shutil
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import rosen

import pyneuro
from tests.export.runners import (
    POINTER,
    SIZE,
    STRICT,
    Handle,
    LibraryError,
    address,
    call,
    library,
    library_path,
    load,
    through_library,
)
from tests.export.test_writers import MODELS, fitted, table_model
from tests.support import table_for
from tests.tables.samples import customers

PROGRESS = ctypes.CFUNCTYPE(ctypes.c_int, SIZE, ctypes.c_double, POINTER)
COST = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.POINTER(ctypes.c_double), SIZE, POINTER)
SOLVERS = ["adam", "sgd", "rprop", "scg", "lbfgs", "lm", "bayes"]


class Options(ctypes.Structure):
    _fields_ = (
        ("size", SIZE),
        ("hidden", POINTER),
        ("n_hidden", SIZE),
        ("activation", ctypes.c_int),
        ("solver", ctypes.c_int),
        ("max_iter", SIZE),
        ("alpha", ctypes.c_double),
        ("learning_rate", ctypes.c_double),
        ("batch_size", SIZE),
        ("seed", ctypes.c_uint64),
        ("progress", PROGRESS),
        ("context", POINTER),
    )


def train(X, y, **changes):
    options, model = Options(), Handle()
    library().pyneuro_train_defaults(ctypes.byref(options), SIZE(ctypes.sizeof(options)))
    for name, value in changes.items():
        setattr(options, name, value)
    kind, outputs = ("regressor", 1) if y.dtype.kind == "f" else ("classifier", 3)
    y = y if kind == "regressor" else y.astype(np.int32)
    sizes = map(SIZE, (*X.shape, outputs))
    call(
        f"train_{kind}", address(X), address(y), *sizes, ctypes.byref(options), ctypes.byref(model)
    )
    return model


@pytest.mark.parametrize("solver", SOLVERS)
def test_it_trains_in_raw_units(solver, tmp_path):
    for kind in (pyneuro.MLPRegressor(), pyneuro.MLPClassifier()):
        (X, y), (new, truth) = table_for(kind), table_for(kind, seed=1)
        model = train(X * 50 + 1e9, y, solver=SOLVERS.index(solver))
        found = model(new * 50 + 1e9)
        if found.shape[1] == 1:
            assert np.std(found[:, 0] - truth) < 0.4
        else:
            assert np.mean(found.argmax(1) == truth) > 0.9
        call("model_save", model, os.fsencode(tmp_path / "m"))
        np.testing.assert_array_equal(load(tmp_path / "m")(new * 50 + 1e9), found)
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


def test_it_trains_as_python_does():
    twin = pyneuro.MLPRegressor(10, "tanh", solver="lm", max_iter=15, random_state=7)
    X, y = table_for(twin)
    found = train(X, y, solver=SOLVERS.index("lm"), max_iter=15, seed=7)(X)
    np.testing.assert_allclose(found[:, 0], twin.fit(X, y).predict(X), atol=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"solver": 99}, "1: the solver is unknown"),
        ({"size": 0}, "1: fill the options"),
        ({"max_iter": 0}, "1: max_iter must be from 1"),
        ({"solver": 1, "learning_rate": 1e30, "activation": 1}, "5: training diverged"),
        ({"solver": 0, "max_iter": 10**9, "progress": PROGRESS(lambda *_: 1)}, "6: the progress"),
    ],
)
def test_training_fails_with_a_status_and_a_message(changes, message):
    with pytest.raises(LibraryError, match=message):
        train(*table_for(pyneuro.MLPRegressor()), **changes)


def test_bad_data_is_named():
    X, y = table_for(pyneuro.MLPClassifier())
    model = train(X, y, max_iter=2)
    with pytest.raises(LibraryError, match="labels from 0 to classes - 1"):
        train(X, y + 1)
    with pytest.raises(LibraryError, match=r"^1: .* NULL"):
        call("predict", model, None, SIZE(1), None)
    X[7, 2] = np.nan
    for job in (lambda: train(X, y), lambda: model(X)):
        with pytest.raises(LibraryError, match="4: x is not finite at row 7, column 2"):
            job()


def test_it_minimises_a_callback():
    calls = []
    cost = COST(lambda x, dims, _: calls.append(1) or float(rosen(np.array(x[:dims]))))
    low, high, best, least = np.full(3, -5.0), np.full(3, 5.0), np.zeros(3), np.zeros(1)

    def minimize(cost, low):
        box, out = map(address, (low, high)), map(address, (best, least))
        call("minimize", cost, None, SIZE(3), *box, SIZE(4000), ctypes.c_uint64(0), *out)

    minimize(cost, low)
    np.testing.assert_allclose(best, 1, atol=1e-3)
    assert (least[0], len(calls)) == (rosen(best), 4000)
    with pytest.raises(LibraryError, match="1: bounds must be finite and in order"):
        minimize(cost, high + 1)
    with pytest.raises(LibraryError, match="4: the cost was not finite"):
        minimize(COST(lambda *_: np.nan), low)


def test_threads_share_a_model_and_floats_work(tmp_path):
    model, X = fitted("adam classifier", 5)
    run, X = through_library(model, tmp_path), np.tile(X, (500, 1))
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(run, [X] * 8):
            np.testing.assert_array_equal(found, model.predict_proba(X))
    np.testing.assert_allclose(run(X.astype(np.float32)), found, atol=1e-5)


def sealed(body, version=1):
    return b"PYNSTEPS" + struct.pack("<IIQ", version, zlib.crc32(body), len(body)) + body


def from_bytes(content):
    model = Handle()
    call("model_from_bytes", content, SIZE(len(content)), ctypes.byref(model))
    return model


def test_a_damaged_file_is_refused(tmp_path):
    pyneuro.export_steps(fitted("adam classifier", 5)[0], tmp_path / "m")
    whole = (tmp_path / "m").read_bytes()
    assert sealed(whole[24:]) == whole
    for content, message in [
        (b"", "pyneuro export"),
        (whole[:-1], "cut short"),
        (whole[:-1] + b"x", "checksum"),
        (sealed(whole[24:], 2), "newer"),
        (sealed(whole[24:].replace(b"Softmax", b"Hardmax")), "step Hardmax needs a newer"),
    ]:
        with pytest.raises(LibraryError, match=f"^3: .*{message}"):
            from_bytes(content)
    with pytest.raises(LibraryError, match=r"^2: .*absent: No such file"):
        load(tmp_path / "absent")


@pytest.mark.parametrize("name", [*MODELS, "table"])
def test_no_wrong_size_or_index_reaches_a_kernel(name, tmp_path):
    """Each entry in turn is shortened, lengthened or given a wild value, under a right checksum."""
    pyneuro.export_steps(
        table_model("own") if name == "table" else fitted(name, 5)[0], tmp_path / "m"
    )
    body, entries, refused = (tmp_path / "m").read_bytes()[24:], [], 0
    while body:
        name_size, kind, size = struct.unpack("<IIQ", body[:16])
        entries.append((body[16 : 16 + name_size], kind, body[16 + name_size :][:size]))
        body = body[16 + name_size + size :]

    def packed(name, kind, content):
        return struct.pack("<IIQ", len(name), kind, len(content)) + name + content

    whole = b"".join(packed(*entry) for entry in entries)
    for name, kind, content in entries[:40]:
        wild = [struct.pack("<q", value) + content[8:] for value in (-1, 2**40)]
        for changed in (content[:-8], content * 2, b"", *wild):
            try:
                model = from_bytes(
                    sealed(whole + packed(name, kind, changed))
                )  # the last one counts
                model(np.ones((3, library().pyneuro_model_inputs(model))))
            except LibraryError as error:
                refused += str(error).startswith("3:")
    assert refused >= 2 * len(entries[:40])


@pytest.mark.skipif(sys.platform != "linux", reason="it reads an ELF file")
def test_only_c_symbols_are_exported_and_python_is_not_needed():
    def listing(option):
        return subprocess.check_output(["nm", "-D", option, library_path()], text=True).split("\n")[
            :-1
        ]

    assert all(line.split()[-1].startswith("pyneuro_") for line in listing("--defined-only"))
    assert not [line for line in listing("--undefined-only") if "Py" in line]
    assert library().pyneuro_version().decode() == pyneuro.__version__


def test_the_example_application_builds_and_runs(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    cmake, example = shutil.which("cmake", path=path), Path(__file__).parents[2] / "examples/embed"
    options = [f"-Dpyneuro_DIR={pyneuro.get_cmake_dir()}", f"-DCMAKE_C_FLAGS={' '.join(STRICT)}"]
    subprocess.run([cmake, "-S", example, "-B", tmp_path, *options], check=True)
    subprocess.run([cmake, "--build", tmp_path], check=True)
    printed = subprocess.check_output(tmp_path / "embed", text=True)
    assert printed == "best yield 90% at 440 K and 2.5 MPa\n"

    frame = customers(200)[["age", "region", "buys"]]
    model = pyneuro.TableNetwork("buys", engine="microsoft").fit(frame)
    pyneuro.export_steps(model, tmp_path / "m.steps")
    row = [str(frame["age"][0]), frame["region"][0]]
    printed = subprocess.check_output([tmp_path / "embed", tmp_path / "m.steps", *row], text=True)
    assert printed.split()[::2] == ["P(no)", "P(yes)"]
    np.testing.assert_allclose(
        np.array(printed.split()[1::2], float), model.predict_proba(frame).iloc[0]
    )
