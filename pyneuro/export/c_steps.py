"""Translates steps into C99 functions."""

from collections.abc import Callable
from textwrap import dedent, indent
from typing import Any

import numpy as np

from pyneuro._base import steps as plain
from pyneuro._base.steps import Step
from pyneuro.bayes.steps import Independent, Presence, Quadratic
from pyneuro.export.precision import narrowed
from pyneuro.maps.nearest import NearestUnit
from pyneuro.swarm.kernel import MixedKernel
from pyneuro.tables.encoding import Expand

MAX_CONSTANTS = 10_000_000

# Each is of the value v, and passes a NaN on. @ stands for the "f" of a float's functions.
_ACTIVATIONS = {
    "logistic": "1 / (1 + exp@(-v))",
    "tanh": "tanh@(v)",
    "relu": "v < 0 ? 0 : v",
    "silu": "v / (1 + exp@(-v))",
    "exp": "exp@(v)",
    "log_logistic": "(v > 0 ? 0 : v) - log1p@(exp@(-fabs@(v)))",
}


class Program:
    """The constants and functions of one file. All their names start with `prefix`."""

    def __init__(self, prefix: str, dtype: np.dtype[Any]) -> None:
        self.prefix, self.dtype = prefix, dtype
        self.real = "float" if dtype == np.float32 else "double"
        self.constants: list[str] = []
        self.functions: list[str] = []
        self._count = 0

    def literal(self, value: float) -> str:
        return _literals(narrowed([value], self.dtype))[0]

    def constant(self, role: str, values: Any) -> str:
        """Define a flat array, and give its name."""
        values = np.ravel(values)
        self._count += len(values)
        if self._count > MAX_CONSTANTS:
            raise ValueError(
                f"A C file takes up to {MAX_CONSTANTS:,} constants, and this model has more. "
                "Export it for the C library or as ONNX."
            )
        if values.dtype.kind in "iu":
            kind, texts = (
                "short" if values.max(initial=0) < 2**15 else "long",
                list(map(str, values)),
            )
        else:  # weights that were trained in float32 lose nothing by staying so
            values = values if values.dtype == np.float32 else narrowed(values, self.dtype)
            kind, texts = "float" if values.dtype == np.float32 else "double", _literals(values)
        name = f"{self.prefix}_{role}{len(self.constants) + 1}"
        step = {"double": 4, "float": 6}.get(kind, 16)
        lines = [", ".join(texts[at : at + step]) for at in range(0, len(texts), step)] or ["0"]
        body = ",\n  ".join(lines)
        self.constants.append(f"static const {kind} {name}[] = {{\n  {body}\n}};")
        return name

    def function(self, steps: list[Step], width: int, name: str = "") -> tuple[str, int, int]:
        """Define `void f(x, out)`. Gives its name, and its numbers of outputs and stack values."""
        body = _Body(self, width)
        for step in steps:
            translate = _TRANSLATIONS.get(type(step))
            if translate is None:
                raise ValueError(
                    f"This model has a step, {type(step).__name__}, that only the C library runs."
                )
            translate(body, step)
        body.write("", "for (j = 0; j < {n}; ++j) out[j] = {x}[j];")
        head = (
            f"void {name}" if name else f"static void {self.prefix}_member{len(self.functions) + 1}"
        )
        text = indent("\n\n".join(body.blocks), "  ")
        counters = ", ".join(c for c in "ijk" if f"for ({c} =" in text)
        self.functions.append(
            f"{head}(const {self.real} *x, {self.real} *out) {{\n"
            + "".join(f"  {self.real} {array};\n" for array in body.arrays)
            + f"  long {counters};\n\n{text}\n}}"
        )
        return head.split()[-1], body.width, body.stack + body.deepest


def _literals(values: Any) -> list[str]:
    suffix = "f" if values.dtype == np.float32 else ""
    texts = [text + suffix for text in map(str, values if suffix else values.tolist())]
    return ["NAN" if text.startswith("nan") else text for text in texts]


class _Body:
    """A function's statements. `current` names the array that the last step filled."""

    def __init__(self, program: Program, width: int) -> None:
        self.program, self.width, self.current = program, width, "x"
        self.blocks: list[str] = []
        self.arrays: list[str] = []
        self.stack = self.deepest = 0

    def array(self, width: int) -> str:
        self.arrays.append(f"h{len(self.arrays) + 1}[{width}]")
        self.stack += width
        return f"h{len(self.arrays)}"

    def write(self, comment: str, code: str, outputs: int = 0, **parts: Any) -> None:
        """In `code`, {x} of {n} values is read, and {y} is written.

        {y} is a new array of {m} `outputs`, or else may be {x} itself. Arrays among `parts`
        become constants.
        """
        fresh = "{y}" in code and (outputs or self.current == "x")
        target = self.array(outputs or self.width) if fresh else self.current
        for role, part in parts.items():
            if isinstance(part, np.ndarray):
                parts[role] = self.program.constant(role, part)
            elif isinstance(part, float):
                parts[role] = f"({self.program.literal(part)})"
        names = {"x": self.current, "y": target, "n": self.width, "m": outputs, **parts}
        text = dedent(code).strip().replace("@", "f" * (self.program.real == "float"))
        for key, value in (names | {"real": self.program.real}).items():
            text = text.replace(f"{{{key}}}", str(value))
        self.blocks.append(f"/* {comment} */\n{text}" if comment else text)
        self.current, self.width = target, outputs or self.width

    def members(self, members: list[list[Step]]) -> list[tuple[str, int, int]]:
        found = [self.program.function(steps, self.width) for steps in members]
        self.deepest = max(self.deepest, *(stack for *_, stack in found))
        return found


def _scale(body: _Body, step: plain.Scale) -> None:
    code = "for (j = 0; j < {n}; ++j) {y}[j] = ({x}[j] - {center}[j]) * {factor}[j];"
    body.write("Centre and scale.", code, **vars(step))


def _unscale(body: _Body, step: plain.Unscale) -> None:
    code = "for (j = 0; j < {n}; ++j) {y}[j] = {x}[j] * {factor}[j] + {offset}[j];"
    body.write("Scale and shift.", code, **vars(step))


def _dense(body: _Body, step: plain.Dense) -> None:
    code = """
        for (j = 0; j < {m}; ++j) {y}[j] = {bias}[j];
        for (i = 0; i < {n}; ++i)
          for (j = 0; j < {m}; ++j) {y}[j] += {x}[i] * {weights}[i * {m} + j];
    """
    body.write(f"A layer of {len(step.bias)} units.", code, len(step.bias), **vars(step))


def _activate(body: _Body, step: plain.Activate) -> None:
    if step.function != "identity":
        code = """
            for (j = 0; j < {n}; ++j) {
              const {real} v = {x}[j];
              {y}[j] = FORMULA;
            }
        """
        body.write(step.function, code.replace("FORMULA", _ACTIVATIONS[step.function]))


def _softmax(body: _Body, _: plain.Softmax) -> None:
    code = """
        {
          {real} top = {x}[0], total = 0;
          for (j = 1; j < {n}; ++j) top = {x}[j] > top ? {x}[j] : top;
          for (j = 0; j < {n}; ++j) total += {y}[j] = exp@({x}[j] - top);
          for (j = 0; j < {n}; ++j) {y}[j] /= total;
        }
    """
    body.write("Softmax.", code)


def _features(body: _Body, step: plain.Features) -> None:
    code = """
        for (j = 0; j < {m}; ++j) {
          const {real} v = {slope}[j] * {x}[{source}[j]] + {offset}[j];
          {y}[j] = {gain}[j] * tanh@(v) + {shift}[j];
        }
    """
    body.write("Soft steps of single inputs.", code, len(step.source), **vars(step))


def _sum(body: _Body, step: plain.Sum) -> None:
    members = body.members(step.members)
    part, lines = body.array(members[0][1]), ["for (j = 0; j < {m}; ++j) {y}[j] = 0;"]
    for (name, *_), weight in zip(members, step.weights, strict=True):
        lines.append(f"{name}({{x}}, {part});")
        lines.append(
            f"for (j = 0; j < {{m}}; ++j) {{y}}[j] += {body.program.literal(weight)} * {part}[j];"
        )
    body.write("The weighted sum of the members.", "\n".join(lines), members[0][1])


def _join(body: _Body, step: plain.Join) -> None:
    lines, at = [], 0
    for name, width, _ in body.members(step.members):
        lines.append(f"{name}({{x}}, {{y}} + {at});")
        at += width
    body.write("The members side by side.", "\n".join(lines), at)


def _expand(body: _Body, step: Expand) -> None:
    code = """
        for (j = 0; j < {m}; ++j) {
          const {real} v = {x}[{source}[j]], a = {a}[j], b = {b}[j], c = {c}[j];
          {real} r = (v - a) * b;
          switch ({kind}[j]) {
            case 1: /* ramp */ r = fmin@(fmax@(r, 0), 1); break;
            case 2: /* peak */ r = fmax@(1 - fmax@(-r, (v - a) * c), 0); break;
            case 3: /* wave */ r = v / a + b, r = sin@({turn} * (r - floor@(r))); break;
            case 4: /* slot */ r = v / a - floor@(v / a), r = r >= b && r < c; break;
            case 5: /* code */ r = v == a ? NAN : v; break;
            default: /* line */ break;
          }
          {y}[j] = isnan(v) ? {blank}[j] : r;
        }
    """
    constants = dict(zip(("a", "b", "c", "blank"), step.constants, strict=True))
    parts = constants | {"kind": step.kind, "source": step.source, "turn": 2 * np.pi}
    body.write("From values, states and blanks to inputs.", code, len(step.kind), **parts)


def _quadratic(body: _Body, step: Quadratic) -> None:
    code = """
        for (j = 0; j < {m}; ++j) {
          {y}[j] = {bias}[j];
          for (i = 0; i < {n}; ++i) {
            const long row = j * ({n}L * ({n} + 1) / 2) + i * (i + 1) / 2;
            {real} v = 0;
            for (k = 0; k <= i; ++k) v += {whiten}[row + k] * ({x}[k] - {means}[j * {n} + k]);
            {y}[j] -= v * v / 2;
          }
        }
    """
    parts = vars(step) | {"whiten": step.whiten[:, *np.tril_indices(body.width)]}
    body.write("Each class's Gaussian discriminant.", code, len(step.bias), **parts)


def _independent(body: _Body, step: Independent) -> None:
    code = "for (j = 0; j < {m}; ++j) {y}[j] = {bias}[j];\n"
    parts: dict[str, Any] = {"bias": step.bias}
    if len(step.normal):
        code += dedent("""\
            for (i = 0; i < {normals}; ++i) {
              const {real} v = {x}[{normal}[i]];
              for (j = 0; j < {m} && !isnan(v); ++j) {
                const {real} z = (v - {means}[i * {m} + j]) / {spreads}[i * {m} + j];
                {y}[j] -= z * z / 2 + {logs}[i * {m} + j];
              }
            }
        """)
        parts |= {"normals": len(step.normal), "normal": step.normal, "means": step.means.T}
        parts |= {"spreads": step.spreads.T, "logs": np.log(step.spreads.T)}
    if count := sum(map(len, step.values)):
        code += dedent("""\
            for (i = 0; i < {count}; ++i)
              if ({x}[{column}[i]] == {value}[i])
                for (j = 0; j < {m}; ++j) {y}[j] += {table}[i * {m} + j];
        """)
        parts |= {"count": count, "value": np.concatenate(step.values)}
        parts["column"] = np.repeat(step.categorical, list(map(len, step.values)))
        parts["table"] = np.concatenate(step.tables)
    if len(parts) == 1:
        code += "(void){x};"
    body.write("Each column's log likelihood. A blank has none.", code, len(step.bias), **parts)


def _presence(body: _Body, step: Presence) -> None:
    code = "for (j = 0; j < {n}; ++j) {y}[j] = isnan({x}[j]) ? NAN : {x}[j] > {threshold};"
    body.write("Present or absent.", code, threshold=float(step.threshold))
    _dense(body, plain.Dense(step.weights, step.bias))


def _nearest(body: _Body, step: NearestUnit) -> None:
    blank = "isnan({x}[i]) ? (known ? 0 : -p) : " if step.takes_missing else ""
    known = (
        "\n          int known = 0;\n          for (i = 0; i < {n}; ++i) known |= !isnan({x}[i]);"
    )
    code = f"""
        {{
          {{real}} least = INFINITY;{known if step.takes_missing else ""}
          for (k = -1, j = 0; j < {{units}}; ++j) {{
            {{real}} distance = 0;
            for (i = 0; i < {{n}}; ++i) {{
              const {{real}} p = {{prototypes}}[j * {{n}} + i], d = {blank}{{x}}[i] - p;
              distance += d * d;
            }}
            if (distance < least) least = distance, k = j;
          }}
          for (j = 0; j < {{m}}; ++j) {{y}}[j] = k < 0 ? NAN : {{values}}[k * {{m}} + j];
        }}
    """
    parts = {"prototypes": step.prototypes, "values": step.values, "units": len(step.values)}
    body.write("The values of the nearest unit.", code, step.values.shape[1], **parts)


def _mixed_kernel(body: _Body, step: MixedKernel) -> None:
    code = """
        for (j = 0; j < {m}; ++j) {
          {real} product = 0, distance = 0;
          for (i = 0; i < {n}; ++i) {
            const {real} z = {landmarks}[j * {n} + i];
            product += {x}[i] * z, distance += ({x}[i] - z) * ({x}[i] - z);
          }
          {y}[j] = {mix} * pow@({slope} * product + 0.5@, {degree}) +
              (1 - {mix}) * exp@(-{gamma} * distance);
        }
    """
    parts = vars(step) | {name: float(getattr(step, name)) for name in ("mix", "slope", "gamma")}
    body.write("A mixed kernel with each landmark.", code, len(step.landmarks), **parts)


_TRANSLATIONS: dict[type, Callable[[_Body, Any], None]] = {
    plain.Scale: _scale,
    plain.Unscale: _unscale,
    plain.Dense: _dense,
    plain.Activate: _activate,
    plain.Softmax: _softmax,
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
