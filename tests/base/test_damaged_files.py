"""A damaged model file is refused, or gives a model whose calls fail as Python's do.

A kernel that got wrong sizes would end the process, or be caught by `make sanitize`.
"""

import copy
import json
import os
import random
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import pyneuro

FILES = sorted((Path(__file__).parents[1] / "fixtures").glob("format*/*.safetensors"))
ROUNDS = int(os.environ.get("PYNEURO_FUZZ_ROUNDS", "60"))
ORDINARY = (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)
CALLS = """predict predict_proba predict_interval decision_function transform best_units impute
    input_gradients quantization_error topographic_error score_samples recall energy"""


def places(node):
    """Each (container, key) of some JSON."""
    items = node.items() if isinstance(node, dict) else enumerate(node)
    for key, value in items:
        yield node, key
        if isinstance(value, dict | list):
            yield from places(value)


def damaged_value(value, rng):
    if isinstance(value, int | float):
        return rng.choice([0, -1, value + 1, value - 1, 2 * value, 10**5, 2**31, 2**62, 0.5, None])
    if isinstance(value, list):
        return rng.choice([value[1:], value[:-1], value + value[-1:], value[::-1], []])
    return rng.choice([None, 1, "", "tanh", "rect", [], {"float": "nan"}])


def damaged_array(array, rng):
    array = np.atleast_1d(array)
    spoiled = array.copy()
    if array.size:
        extremes = [np.nan, np.inf, 1e30] if array.dtype.kind == "f" else [-1, 100, 2**30]
        spoiled.flat[rng.randrange(array.size)] = np.array(rng.choice(extremes)).astype(array.dtype)
    resized = [array[:-1], array[..., 1:], array[:0], np.concatenate([array, array]), array.ravel()]
    retyped = [array.T, array[None], array.astype(rng.choice(["f4", "f8", "i4", "u1"]))]
    return np.ascontiguousarray(rng.choice([spoiled, spoiled, *resized, *retyped]))


def calls_of(model, X, labels, path):
    for name in CALLS.split():
        yield lambda name=name: getattr(model, name)(X)
    yield lambda: pyneuro.export_steps(model, path)
    yield lambda: model.partial_fit(X, labels)


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_no_damage_reaches_a_kernel(file, tmp_path):
    with safetensors.safe_open(file, "np") as opened:
        whole = json.loads(opened.metadata()["pyneuro"])
    record, rng = json.loads(file.with_suffix(".json").read_text()), random.Random(0)
    X, labels = pd.DataFrame(record["X"]), record.get("labels", [0, 1, 2, 3])
    n_refused, path = 0, tmp_path / "model"
    for _ in range(ROUNDS):
        header, arrays = copy.deepcopy(whole), safetensors.numpy.load_file(file)
        with warnings.catch_warnings(action="ignore"):
            if rng.random() < 0.5:
                name = rng.choice(sorted(arrays))
                arrays[name] = damaged_array(arrays[name], rng)
            else:
                node, key = rng.choice(list(places(header["model"])))
                node[key] = damaged_value(node[key], rng)
            path.write_bytes(safetensors.numpy.save(arrays, {"pyneuro": json.dumps(header)}))
            try:
                model = pyneuro.load(path)
            except ValueError:
                n_refused += 1
                continue
            for call in calls_of(model, X, labels, tmp_path / "steps"):
                try:
                    call()
                except ORDINARY:
                    continue
    assert n_refused > ROUNDS / 10
