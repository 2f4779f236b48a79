"""Saving and loading. docs/model-file.md describes the format."""

import json
import math
from collections.abc import Iterator, Set, ValuesView
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from sklearn.base import BaseEstimator

import pyneuro
from pyneuro._base.files import PathLike, write_atomically
from pyneuro._base.model import Model, is_fitted_state
from pyneuro._base.scaling import Scaling, from_scaler
from pyneuro._base.splitters import build_splitter, describe_splitter
from pyneuro._base.types import Array

FORMAT_VERSION = 1
# A file may name the models of the top level, and these.
_PARTS = {
    "FaultDiagnoser": "pyneuro.faults",
    "JointCommittee": "pyneuro.nets.auto.joint",
    "MicrosoftNetwork": "pyneuro.tables.microsoft",
}


def save(model: Model, path: PathLike) -> None:
    """Write a fitted model to a safetensors file. If that fails, an earlier file stays whole."""
    if not isinstance(model, Model):
        raise TypeError(
            f"save(model, path) takes one of pyneuro's models, not a {type(model).__name__}. "
            "For a Pipeline or another library's model, use joblib."
        )
    model._require_fitted()
    arrays: dict[str, Array] = {}
    header = {
        "format_version": FORMAT_VERSION,
        "written_by": pyneuro.__version__,
        "model": _encode(model, "model", arrays),
    }
    write_atomically(path, safetensors.numpy.save(arrays, {"pyneuro": json.dumps(header)}))


def load(path: PathLike) -> Any:
    """Read a model that `save` wrote. No code from the file is ever run."""
    Path(path).open("rb").close()  # the usual errors for a missing or unreadable file
    try:
        with safetensors.safe_open(path, framework="np") as file:
            text = (metadata := file.metadata() or {}).get("pyneuro")
            arrays = {name: file.get_tensor(name) for name in (file.keys() if text else ())}
    except (safetensors.SafetensorError, TypeError) as error:
        raise ValueError(f"{path} is not a pyneuro model, or is cut short ({error}).") from None
    if "pyneuro_torch" in metadata:
        raise ValueError(
            f"{path} holds a torch model. Open it with the `load` or the commands of its own part: "
            "pyneuro.dialogue, pyneuro.modulation or pyneuro.pruning."
        )
    if text is None:
        raise ValueError(f"{path} is a safetensors file, but not a pyneuro model.")
    try:
        header = json.loads(text)
        if (version := header["format_version"]) <= FORMAT_VERSION:
            model = _decode(header["model"], arrays)
            model._check_state()
            return model
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is not a valid pyneuro model: {reason}") from error
    raise ValueError(
        f"{path} has format version {version}, and this pyneuro reads up to {FORMAT_VERSION}. "
        "Upgrade pyneuro to open it."
    )


def _model_class(name: str) -> type[Model] | None:
    found = getattr(pyneuro, name) if name in pyneuro.__all__ else None
    if name in _PARTS:
        found = getattr(import_module(_PARTS[name]), name)
    return found if isinstance(found, type) and issubclass(found, Model) else None


def _encode(value: Any, path: str, arrays: dict[str, Array]) -> Any:
    """JSON for a value. Numeric arrays go into `arrays`; other types become {kind: content}."""

    def fields(items: dict[str, Any]) -> dict[str, Any]:
        return {name: _encode(item, f"{path}.{name}", arrays) for name, item in items.items()}

    match value:
        case type() | np.dtype() if value in (np.float32, np.float64):
            return np.dtype(value).name
        case np.generic():
            return _encode(value.item(), path, arrays)
        case float() if not math.isfinite(value):
            return {"float": repr(value)}
        case None | str() | int() | float():
            return value
        case list():
            return [_encode(item, f"{path}.{i}", arrays) for i, item in enumerate(value)]
        case tuple() | range():
            return {"tuple": _encode(list(value), path, arrays)}
        case dict():
            return {"dict": _encode([list(pair) for pair in value.items()], path, arrays)}
        case np.ndarray() if value.dtype.kind in "fiub":
            # safetensors reads the buffer as it lies, and would scramble any other order.
            arrays[path] = np.require(value, value.dtype.newbyteorder("="), "C")
            return {"array": path}
        case np.ndarray() if value.dtype.kind in "UO":
            kind = "strings" if value.dtype.kind == "U" else "objects"
            return {kind: _encode(value.tolist(), path, arrays)}
        case np.random.RandomState():
            return {"random_state": fields(dict(value.get_state(legacy=False)))}
        case Scaling():
            return {"scaling": fields(vars(value))}
        case Model() if _model_class(type(value).__name__) is type(value):
            state = {name: item for name, item in vars(value).items() if is_fitted_state(name)}
            parameters = value.get_params(deep=False)
            if isinstance(parameters.get("scale"), BaseEstimator):
                parameters["scale"] = from_scaler(parameters["scale"])
            content = {"parameters": fields(parameters), "state": fields(state)}
            return {"estimator": {"class": type(value).__name__, **content}}
        case _ if hasattr(value, "split") or isinstance(value, Iterator):
            return {"splitter": _encode(describe_splitter(value), path, arrays)}
        case Set() | ValuesView():
            return _encode(list(value), path, arrays)
        case _ if type(value).__name__.endswith("Index") and hasattr(value, "tolist"):  # pandas'
            return _encode(value.tolist(), path, arrays)
    raise TypeError(f"A model file cannot hold {path}, which is a {type(value).__name__}.")


def _decode(node: Any, arrays: dict[str, Array]) -> Any:
    def fields(items: dict[str, Any]) -> dict[str, Any]:
        return {name: _decode(item, arrays) for name, item in items.items()}

    if isinstance(node, list):
        return [_decode(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    [(kind, content)] = node.items()
    match kind:
        case "float":
            return float(content)
        case "tuple":
            return tuple(_decode(content, arrays))
        case "dict":
            return dict(_decode(content, arrays))
        case "array":
            return arrays[content]
        case "strings" | "objects":
            return np.array(_decode(content, arrays), dtype=str if kind == "strings" else object)
        case "random_state":
            generator = np.random.RandomState()
            generator.set_state(fields(content))
            return generator
        case "scaling":
            return Scaling(**fields(content))
        case "splitter":
            return build_splitter(_decode(content, arrays))
        case "estimator":
            model_class = _model_class(content["class"])
            if model_class is None:
                raise ValueError(f"{content['class']!r} is not a model class of this pyneuro")
            model: Any = model_class(**fields(content["parameters"]))
            if stray := [name for name in content["state"] if not is_fitted_state(name)]:
                raise ValueError(f"{stray[0]!r} is not a fitted attribute")
            model.__dict__ |= fields(content["state"])
            return model
    raise ValueError(f"it holds an unknown kind of value, {kind!r}")
