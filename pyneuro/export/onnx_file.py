"""A model as an ONNX graph of standard operators."""

import json
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from pyneuro import __version__
from pyneuro._base import steps as plain
from pyneuro._base.extras import import_extra
from pyneuro._base.files import PathLike, write_atomically
from pyneuro._base.steps import Step
from pyneuro.bayes.steps import Independent, Presence, Quadratic
from pyneuro.export.precision import checked_dtype, narrowed
from pyneuro.export.signature import signature_of
from pyneuro.maps.nearest import NearestUnit
from pyneuro.swarm.kernel import MixedKernel
from pyneuro.tables import encoding
from pyneuro.tables.encoding import Expand

_OPSET, _IR_VERSION = 17, 8
_MAX_BYTES = 2_000_000_000  # of a protobuf message


def export_onnx(model: Any, path: PathLike, *, dtype: Any = "float64") -> None:
    """Write a fitted model as ONNX. It needs the extra `onnx`.

    The input "x" has a row of raw values for each sample, and the output "out" has class
    probabilities or targets. The metadata names their columns, and the codes of categories.

    Parameters
    ----------
    dtype : {"float64", "float32"}, default="float64"
        Of the input and the output. "float32" suits runtimes that lack float64, and is refused for
        a model whose inputs or targets it cannot hold finely enough.
    """
    signature = signature_of(model)
    graph = _Graph(checked_dtype(dtype, signature))
    helper = graph.onnx.helper
    result = graph.real(graph.run(signature.steps, "x"))
    graph.nodes.append(helper.make_node("Identity", [result], ["out"]))
    kind = helper.np_dtype_to_tensor_dtype(graph.dtype)
    x = helper.make_tensor_value_info("x", kind, ["rows", len(signature.inputs)])
    out = helper.make_tensor_value_info("out", kind, ["rows", len(signature.outputs)])
    content = helper.make_model(
        helper.make_graph(graph.nodes, signature.kind, [x], [out], graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="pyneuro",
        producer_version=__version__,
    )
    described = {
        "inputs": signature.inputs,
        "outputs": signature.outputs,
        "classes": signature.classes,
        "states": {signature.inputs[i]: states for i, states in signature.states.items()},
        "dates": [signature.inputs[i] for i in signature.dates],
    }
    helper.set_model_props(content, {key: json.dumps(value) for key, value in described.items()})
    write_atomically(path, content.SerializeToString())


class _Graph:
    """Values are named by strings. An operator's other arguments become constants of its type."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.onnx, self.dtype = import_extra("onnx", "onnx"), dtype
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._types: dict[str, np.dtype[Any]] = {"x": dtype}
        self._bytes = 0

    def __call__(self, operator: str, *arguments: Any, **attributes: Any) -> str:
        types = [self._types[a] for a in arguments if isinstance(a, str)]
        dtype = next((kind for kind in types if kind.kind == "f"), self.dtype)
        inputs = [a if isinstance(a, str) else self._constant(a, dtype) for a in arguments]
        name = f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, inputs, [name], **attributes))
        gives_truths = operator in ("IsNaN", "Equal", "Less", "Greater", "GreaterOrEqual", "And")
        self._types[name] = np.dtype(bool) if gives_truths else dtype
        return name

    def _constant(self, value: Any, dtype: np.dtype[Any]) -> str:
        array = np.asarray(value)
        array = array.astype(np.int64) if array.dtype.kind in "iu" else narrowed(array, dtype)
        self._bytes += array.nbytes
        if self._bytes > _MAX_BYTES:
            raise ValueError("An ONNX file holds 2 GB, and this model needs more.")
        name = f"constant{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name

    def real(self, x: str, dtype: Any = None) -> str:
        """x in the graph's precision, or in a narrower one."""
        dtype = self.dtype if dtype is None else min(self.dtype, np.dtype(dtype))
        if self._types[x] != dtype:
            x = self("Cast", x, to=self.onnx.helper.np_dtype_to_tensor_dtype(dtype))
            self._types[x] = dtype
        return x

    def columns(self, x: str, chosen: Any) -> str:
        return self("Gather", x, chosen, axis=1)

    def run(self, steps: list[Step], x: str) -> str:
        for step in steps:
            translate = _TRANSLATIONS.get(type(step))
            if translate is None:
                raise ValueError(
                    f"This model has a step, {type(step).__name__}, that only the C library runs."
                )
            # A layer computes in the precision of its weights, and its activation with it.
            keeps_type = isinstance(step, plain.Dense | plain.Activate)
            x = translate(self, x if keeps_type else self.real(x), step)
        return x


def _dense(g: _Graph, x: str, step: plain.Dense) -> str:
    return g("Gemm", g.real(x, step.weights.dtype), step.weights, step.bias)


def _activate(g: _Graph, x: str, step: plain.Activate) -> str:
    match step.function:
        case "identity":
            return x
        case "silu":
            return g("Mul", x, g("Sigmoid", x))
        case "log_logistic":  # min(x, 0) - log(1 + exp(-|x|))
            tail = g("Log", g("Add", g("Exp", g("Neg", g("Abs", x))), 1.0))
            return g("Sub", g("Min", x, 0.0), tail)
    return g(
        {"logistic": "Sigmoid", "tanh": "Tanh", "relu": "Relu", "exp": "Exp"}[step.function], x
    )


def _features(g: _Graph, x: str, step: plain.Features) -> str:
    sums = g("Add", g("Mul", g.columns(x, step.source), step.slope), step.offset)
    return g("Add", g("Mul", g("Tanh", sums), step.gain), step.shift)


def _sum(g: _Graph, x: str, step: plain.Sum) -> str:
    members = zip(step.members, step.weights, strict=True)
    terms = [g("Mul", g.real(g.run(steps, x)), float(weight)) for steps, weight in members]
    return reduce(lambda total, term: g("Add", total, term), terms)


def _join(g: _Graph, x: str, step: plain.Join) -> str:
    return g("Concat", *(g.real(g.run(steps, x)) for steps in step.members), axis=1)


def _expand(g: _Graph, x: str, step: Expand) -> str:
    def fraction(value: str) -> str:
        return g("Sub", value, g("Floor", value))

    def formula(kind: int, v: str, a: Any, b: Any, c: Any) -> str:
        match kind:
            case encoding.RAMP:
                return g("Min", g("Max", formula(encoding.LINE, v, a, b, c), 0.0), 1.0)
            case encoding.PEAK:
                fall = g("Max", g("Mul", g("Sub", a, v), b), g("Mul", g("Sub", v, a), c))
                return g("Max", g("Sub", 1.0, fall), 0.0)
            case encoding.WAVE:
                return g("Sin", g("Mul", fraction(g("Add", g("Div", v, a), b)), 2 * np.pi))
            case encoding.SLOT:
                place = fraction(g("Div", v, a))
                return g.real(g("And", g("GreaterOrEqual", place, b), g("Less", place, c)))
            case encoding.CODE:
                return g("Where", g("Equal", v, a), np.nan, v)
        return g("Mul", g("Sub", v, a), b)

    parts = []
    for kind in np.unique(step.kind).tolist():
        a, b, c, blank = step.constants[:, step.kind == kind]
        v = g.columns(x, step.source[step.kind == kind])
        parts.append(g("Where", g("IsNaN", v), blank, formula(kind, v, a, b, c)))
    return g.columns(g("Concat", *parts, axis=1), np.argsort(np.argsort(step.kind, kind="stable")))


def _quadratic(g: _Graph, x: str, step: Quadratic) -> str:
    whiten = np.tril(step.whiten)
    classes, width = step.means.shape
    shift = -np.einsum("cij,cj->ci", whiten, step.means).ravel()
    white = g("Reshape", g("Gemm", x, whiten.reshape(-1, width).T, shift), [-1, classes, width])
    squares = g("ReduceSum", g("Mul", white, white), [2], keepdims=0)
    return g("Sub", step.bias, g("Mul", squares, 0.5))


def _independent(g: _Graph, x: str, step: Independent) -> str:
    # The bias, repeated for each row.
    total = g(
        "Gemm", g.real(g("IsNaN", g.columns(x, [0]))), 0 * step.bias[None].clip(-1), step.bias
    )
    if len(step.normal):
        v = g("Unsqueeze", g.columns(x, step.normal), [1])  # (rows, 1, columns)
        z = g("Div", g("Sub", v, step.means), step.spreads)
        terms = g("Add", g("Mul", g("Mul", z, z), 0.5), np.log(step.spreads))
        total = g(
            "Sub", total, g("ReduceSum", g("Where", g("IsNaN", v), 0.0, terms), [2], keepdims=0)
        )
    if sum(sizes := list(map(len, step.values))):
        v = g.columns(x, np.repeat(step.categorical, sizes))
        found = g.real(g("Equal", v, np.concatenate(step.values)))
        total = g("Gemm", found, np.concatenate(step.tables), total)
    return total


def _presence(g: _Graph, x: str, step: Presence) -> str:
    return g("Gemm", g.real(g("Greater", x, float(step.threshold))), step.weights, step.bias)


def _nearest(g: _Graph, x: str, step: NearestUnit) -> str:
    # |x - p|^2 without the |x|^2 that all units share
    lengths: Any = (step.prototypes**2).sum(1)
    if step.takes_missing:
        blank = g("IsNaN", x)
        x, gone = g("Where", blank, 0.0, x), g.real(blank)
        gone = g("Sub", gone, g("ReduceMin", gone, axes=[1]))  # a row of blanks counts as zeros
        lengths = g("Gemm", g("Sub", 1.0, gone), (step.prototypes**2).T)
    scores = g("Gemm", x, -2 * step.prototypes.T, lengths)
    return g("Gather", step.values, g("ArgMin", scores, axis=1, keepdims=0), axis=0)


def _mixed_kernel(g: _Graph, x: str, step: MixedKernel) -> str:
    products = g("MatMul", x, step.landmarks.T)
    power = g("Pow", g("Add", g("Mul", products, float(step.slope)), 0.5), float(step.degree))
    lengths = g("Add", g("ReduceSum", g("Mul", x, x), [1]), (step.landmarks**2).sum(1))
    local = g("Exp", g("Mul", g("Sub", lengths, g("Mul", products, 2.0)), -float(step.gamma)))
    return g("Add", g("Mul", power, float(step.mix)), g("Mul", local, 1.0 - step.mix))


_TRANSLATIONS: dict[type, Callable[[_Graph, str, Any], str]] = {
    plain.Scale: lambda g, x, step: g("Mul", g("Sub", x, step.center), step.factor),
    plain.Unscale: lambda g, x, step: g("Add", g("Mul", x, step.factor), step.offset),
    plain.Dense: _dense,
    plain.Activate: _activate,
    plain.Softmax: lambda g, x, _: g("Softmax", x, axis=1),
    plain.Features: _features,
    plain.Sum: _sum,
    plain.Join: _join,
    Expand: _expand,
    Quadratic: _quadratic,
    Independent: _independent,
    Presence: _presence,
    NearestUnit: _nearest,
    MixedKernel: _mixed_kernel,
}
