"""One row through the exported C, the C library and ONNX Runtime."""

import ctypes
import subprocess

import numpy as np
import onnxruntime
import pytest

import pyneuro
from benches import data
from tests.export.runners import SIZE, address, library, through_library

CALLS = 2000
# So that ctypes' own microsecond is not counted.
LOOPS = """
#include "m.c"
#include <stddef.h>
void exported(const double *x, double *out, int calls) {
  for (int i = 0; i < calls; ++i) model_predict(x + i * MODEL_INPUTS, out);
}
void through(int (*predict)(void *, const double *, size_t, double *), void *model,
             const double *x, double *out, int calls) {
  for (int i = 0; i < calls; ++i) predict(model, x + i * MODEL_INPUTS, 1, out);
}
"""
MODELS = {
    "12-36-12": (pyneuro.MLPClassifier(36, max_iter=3), 12, 12),
    "64-128-64-10": (pyneuro.MLPClassifier((128, 64), max_iter=3), 64, 10),
    "AutoMLP on 12 inputs": (pyneuro.AutoMLPClassifier(cv=2), 12, 3),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("flags", ["-O2", "-O3 -march=native"])
def test_2000_single_rows(race, tmp_path, name, flags):
    model, inputs, classes = MODELS[name]
    X, y = data.classification(CALLS, inputs, classes, np.float64)
    model.set_params(random_state=0).fit(X[:600], y[:600])
    pyneuro.export_c(model, tmp_path / "m.c")
    (tmp_path / "loops.c").write_text(LOOPS)
    build = ["cc", *flags.split(), "-shared", "-fPIC", "loops.c", "-o", "loops.so", "-lm"]
    subprocess.run(build, cwd=tmp_path, check=True)
    loops, handle = ctypes.CDLL(str(tmp_path / "loops.so")), through_library(model, tmp_path)
    pyneuro.export_onnx(model, tmp_path / "m.onnx", dtype="float32")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    rows, out = [{"x": row[None]} for row in X.astype(np.float32)], np.empty(len(model.classes_))

    arrays = address(X), address(out), SIZE(CALLS)
    jobs = {
        "ONNX Runtime from Python": lambda: [session.run(None, row) for row in rows],
        "libpyneuro": lambda: loops.through(library().pyneuro_predict, handle, *arrays),
    }
    race(
        lambda: loops.exported(*arrays), {peer: (job, None) for peer, job in jobs.items()}, rounds=3
    )
    np.testing.assert_allclose(out, session.run(None, rows[-1])[0][0], atol=1e-4)
