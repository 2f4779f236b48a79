"""Online backpropagation in FANN (Debian's libfann-dev), through ctypes."""

import ctypes as c
import ctypes.util

import numpy as np
import pytest

LINEAR, SIGMOID = 0, 3
_Rows = c.POINTER(c.POINTER(c.c_float))


class _TrainData(c.Structure):
    _fields_ = (
        ("error", c.c_int),
        ("error_log", c.c_void_p),
        ("error_text", c.c_void_p),
        ("sizes", c.c_uint * 3),
        ("input", _Rows),
        ("output", _Rows),
    )


def trainer(X, targets, hidden, output_activation, rate, epochs):
    """A function that trains, and one that predicts. Copying the data in is not timed."""
    name = ctypes.util.find_library("floatfann") or pytest.skip("FANN is not installed")
    fann = c.CDLL(name)
    fann.fann_create_train.restype = c.POINTER(_TrainData)
    fann.fann_create_standard_array.restype = c.c_void_p
    fann.fann_run.restype = c.POINTER(c.c_float)
    X, targets = (np.ascontiguousarray(a, np.float32) for a in (X, targets))
    sizes = [X.shape[1], *hidden, targets.shape[1]]
    data = fann.fann_create_train(len(X), sizes[0], sizes[-1])
    c.memmove(data.contents.input[0], X.ctypes.data, X.nbytes)
    c.memmove(data.contents.output[0], targets.ctypes.data, targets.nbytes)

    def run():
        net = c.c_void_p(
            fann.fann_create_standard_array(len(sizes), (c.c_uint * len(sizes))(*sizes))
        )
        fann.fann_set_training_algorithm(net, 0)  # incremental
        fann.fann_set_train_error_function(net, 0)  # linear
        fann.fann_set_learning_rate(net, c.c_float(rate))
        # FANN's sigmoid is 1 / (1 + exp(-2 steepness z)), and its line is steepness z.
        fann.fann_set_activation_function_hidden(net, SIGMOID)
        fann.fann_set_activation_function_output(net, output_activation)
        steepness = 1 if output_activation == LINEAR else 0.5
        fann.fann_set_activation_steepness_output(net, c.c_float(steepness))
        for _ in range(epochs):
            fann.fann_train_epoch(net, data)  # in a fixed order, which only favours FANN
        return net

    def predict(net, rows):
        return np.array(
            [fann.fann_run(net, data.contents.input[i])[: sizes[-1]] for i in range(rows)]
        )

    return run, predict
