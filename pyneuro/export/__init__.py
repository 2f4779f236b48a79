"""A model's list of steps, written out for use without Python."""

from pyneuro.export.c_file import export_c
from pyneuro.export.flat_file import export_steps
from pyneuro.export.onnx_file import export_onnx

__all__ = ["export_c", "export_onnx", "export_steps"]
