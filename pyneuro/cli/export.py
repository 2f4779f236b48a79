"""`pyneuro export`."""

from pathlib import Path
from typing import Annotated

import typer

import pyneuro
from pyneuro.cli import options


def export(
    model: options.ModelFile,
    out: Annotated[
        Path,
        typer.Option(help="A .c or .h file, an .onnx file, or a .steps file for the C library."),
    ],
    name: Annotated[
        str | None, typer.Option(help='The start of the names in a C file. By default "model".')
    ] = None,
    single: Annotated[bool, typer.Option("--float", help="Use float32 in C or ONNX.")] = False,
) -> None:
    """Write a saved model for use without Python."""
    options.check_output("--out", out, model)
    suffix, dtype = out.suffix.lower(), "float32" if single else "float64"
    if suffix not in (".c", ".h", ".onnx", ".steps"):
        raise ValueError(f"--out {out} must end in .c, .h, .onnx or .steps.")
    if (name and suffix not in (".c", ".h")) or (single and suffix == ".steps"):
        raise ValueError("--name is only for C, and --float only for C and ONNX.")
    fitted = pyneuro.load(model)
    if suffix == ".onnx":
        pyneuro.export_onnx(fitted, out, dtype=dtype)
    elif suffix == ".steps":
        pyneuro.export_steps(fitted, out)
    else:
        pyneuro.export_c(fitted, out, name or "model", dtype=dtype)
    print(f"Wrote {out}.")
