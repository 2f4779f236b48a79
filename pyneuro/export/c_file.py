"""A model as one C99 file."""

import itertools
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from pyneuro import __version__
from pyneuro._base.files import PathLike, write_atomically
from pyneuro.export.c_steps import Program
from pyneuro.export.precision import checked_dtype
from pyneuro.export.signature import Signature, signature_of

_LONGEST_TEXT = 1000  # characters; C99 promises strings of 4,095 bytes


def export_c(model: Any, path: PathLike, name: str = "model", *, dtype: Any = "float64") -> None:
    """Write a fitted model as one C99 file that needs only math.h, and no heap.

    It defines `void NAME_predict(const double *x, double *out)`, from raw inputs to class
    probabilities or targets. Compile it, or include it; its first comment says how.

    Parameters
    ----------
    name : str, default="model"
        The start of every name in the file.
    dtype : {"float64", "float32"}, default="float64"
        With "float32", the arguments and all arithmetic are float. That is refused for a model
        whose inputs or targets a float cannot hold finely enough.
    """
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,30}", name):
        raise ValueError(f"name must be a C identifier of up to 31 characters. Got {name!r}.")
    signature = signature_of(model)
    program = Program(name, checked_dtype(dtype, signature))
    *_, stack = program.function(signature.steps, len(signature.inputs), f"{name}_predict")
    names = _Names(name, signature)
    upper, real = name.upper(), program.real
    parts = [
        _introduction(signature, name, stack * program.dtype.itemsize),
        f"#ifndef {upper}_DECLARED\n#define {upper}_DECLARED",
        *names.enums,
        '#ifdef __cplusplus\nextern "C" {\n#endif',
        f"void {name}_predict(const {real} *x, {real} *out);",
        "\n".join(f"extern {declaration};" for declaration in names.lists),
        "#ifdef __cplusplus\n}\n#endif",
        f"#ifndef {upper}_HEADER_ONLY\n#include <math.h>",
        *(
            f"{declaration} = {{\n  " + ",\n  ".join(map(_string, texts)) + "\n};"
            for declaration, texts in names.lists.items()
        ),
        *program.constants,
        *program.functions,
        "#endif\n#endif\n",
    ]
    write_atomically(path, "\n\n".join(parts).encode("ascii"))


def _introduction(signature: Signature, name: str, stack: int) -> str:
    """No text of the user's goes into a comment, which it could end."""
    upper = name.upper()
    lines = [
        f"A {signature.kind}, exported by pyneuro {__version__}.",
        "",
        f"  {name}_predict(x, out)",
        "",
        f"x holds the {upper}_INPUTS inputs in their raw units, at the places {upper}_IN_...",
        f"out receives {upper}_OUTPUTS values at the places {upper}_OUT_...; P is a probability.",
    ]
    if signature.states:
        lines.append(f"A category is given by its code, {upper}_..._IS_...")
    if signature.dates:
        lines.append("A date is given in seconds since 1970, and a time of day since midnight.")
    lines += [
        "NAN stands for a missing or unknown value, so do not compile with -ffast-math."
        if signature.takes_missing
        else "Every input must be finite.",
        f"It keeps no state, and uses about {stack:,} bytes of stack.",
        "",
        "Compile this file, or include it in one source file. To include it in others as a",
        f"header, define {upper}_HEADER_ONLY first.",
    ]
    return "/* " + "\n".join(f" * {line}".rstrip() for line in lines)[3:] + "\n */"


class _Names:
    """Enumerations for the places and codes, and lists of their names as text."""

    def __init__(self, name: str, signature: Signature) -> None:
        self._upper = name.upper()
        self._taken = {f"{self._upper}_{word}" for word in ("INPUTS", "OUTPUTS")}
        self.enums = [
            f"enum {{ {self._upper}_INPUTS = {len(signature.inputs)}, "
            f"{self._upper}_OUTPUTS = {len(signature.outputs)} }};"
        ]
        self.lists: dict[str, list[str]] = {}
        inputs = self._enumerate("IN", signature.inputs, signature.dates)
        self._enumerate("OUT", signature.outputs)
        self._list(f"{name}_input_names", signature.inputs)
        self._list(f"{name}_output_names", signature.outputs)
        self._list(f"{name}_classes", signature.classes)
        for i, states in signature.states.items():
            column = inputs[i].removeprefix(f"{self._upper}_IN_")
            self._enumerate(f"{column}_IS", states)
            self._list(f"{name}_{column.lower()}_states", states)

    def _list(self, name: str, texts: list[str]) -> None:
        if texts:
            self.lists[f"const char *const {name}[{len(texts)}]"] = texts

    def _enumerate(self, stem: str, texts: list[str], dates: Iterable[int] = ()) -> list[str]:
        names = []
        for place, text in enumerate(texts):
            start = f"{self._upper}_{stem}_{_word(text) or place}"
            choices = itertools.chain([start], (f"{start}_{n}" for n in itertools.count(place)))
            names.append(next(choice for choice in choices if choice not in self._taken))
            self._taken.add(names[-1])
        lines = [f"  {name}" + " /* a date */" * (i in dates) for i, name in enumerate(names)]
        self.enums += ["enum {\n" + ",\n".join(lines) + "\n};"] if lines else []
        return names


def _word(text: str) -> str:
    for sign, word in (("<=", " LE "), (">=", " GE "), ("<", " LT "), (">", " GT ")):
        text = text.replace(sign, word)
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "_".join(re.findall("[A-Z0-9]+", plain.upper()))[:40].rstrip("_")


def _string(text: str) -> str:
    """A literal of the text's UTF-8. A question mark could start a trigraph."""
    safe = set(range(32, 127)) - set(b'"\\?')
    content = text[:_LONGEST_TEXT].encode(errors="replace")
    return '"' + "".join(chr(b) if b in safe else f"\\{b:03o}" for b in content) + '"'
