"""Each gives the function from rows to outputs that an exported model computes."""

import ctypes
import functools
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import pyneuro

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
SIZE, POINTER = ctypes.c_size_t, ctypes.c_void_p


def compile_c(*arguments):
    command = [os.environ.get("CC", "cc"), *STRICT, *map(str, arguments), "-lm"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def address(array):
    return POINTER(array.ctypes.data)


def through_c(model, folder, dtype="float64"):
    pyneuro.export_c(model, folder / "m.c", dtype=dtype)
    compile_c("-O1", "-shared", "-fPIC", folder / "m.c", "-o", folder / "m.so")
    predict = ctypes.CDLL(str(folder / "m.so")).model_predict

    def run(X):
        X = np.ascontiguousarray(X, dtype)
        out = np.empty((len(X), model._predictor.outputs), dtype)
        for row, result in zip(X, out, strict=True):
            predict(address(row), address(result))
        return out

    return run


def through_onnx(model, folder, dtype="float64"):
    pyneuro.export_onnx(model, folder / "m.onnx", dtype=dtype)
    onnx.checker.check_model(folder / "m.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "m.onnx")
    return lambda X: session.run(["out"], {"x": np.ascontiguousarray(X, dtype)})[0]


def library_path():
    return next(Path(pyneuro.get_cmake_dir()).parents[1].glob("libpyneuro.*"))


@functools.cache
def library():
    lib = ctypes.CDLL(str(library_path()))
    for name in ("last_error", "version", "model_input_name", "model_output_name"):
        getattr(lib, f"pyneuro_{name}").restype = ctypes.c_char_p
    lib.pyneuro_model_inputs.restype = lib.pyneuro_model_outputs.restype = SIZE
    lib.pyneuro_model_state.restype = ctypes.c_double
    return lib


class LibraryError(Exception):
    pass


def call(name, *arguments):
    if status := getattr(library(), f"pyneuro_{name}")(*arguments):
        raise LibraryError(f"{status}: {library().pyneuro_last_error().decode(errors='replace')}")


class Handle(POINTER):
    """A pyneuro_model."""

    def __call__(self, X):
        X = np.ascontiguousarray(X, np.float32 if X.dtype == np.float32 else np.float64)
        assert X.shape[1] == library().pyneuro_model_inputs(self)
        out = np.empty((len(X), library().pyneuro_model_outputs(self)), X.dtype)
        name = "predict_float" if X.dtype == np.float32 else "predict"
        call(name, self, address(X), SIZE(len(X)), address(out))
        return out

    def __del__(self):
        library().pyneuro_model_free(self)


def load(path):
    handle = Handle()
    call("model_load", os.fsencode(path), ctypes.byref(handle))
    return handle


def through_library(model, folder):
    pyneuro.export_steps(model, folder / "m.steps")
    return load(folder / "m.steps")
