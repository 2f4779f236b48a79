"""A model as the file of steps that the C library loads. docs/c-library.md has the format."""

import dataclasses
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from pyneuro._base.files import PathLike, write_atomically
from pyneuro.export.signature import signature_of

MAGIC, VERSION = b"PYNSTEPS", 1
_TYPES = {"f8": 0, "f4": 1, "i8": 2}
_TEXTS = 3


def export_steps(model: Any, path: PathLike) -> None:
    """Write a fitted model for `pyneuro_model_load` of the C library."""
    signature = signature_of(model)
    entries = [_texts("inputs", signature.inputs), _texts("outputs", signature.outputs)]
    entries += [_texts(f"states.{i}", states) for i, states in signature.states.items()]
    body = b"".join([*entries, *_entries("steps", signature.steps)])
    write_atomically(path, MAGIC + struct.pack("<IIQ", VERSION, zlib.crc32(body), len(body)) + body)


def _entry(name: str, kind: int, content: bytes) -> bytes:
    return struct.pack("<IIQ", len(name), kind, len(content)) + name.encode() + content


def _texts(name: str, texts: list[str]) -> bytes:
    ended = "".join(text.replace("\0", " ") + "\0" for text in texts)
    return _entry(name, _TEXTS, ended.encode(errors="replace"))


def _entries(name: str, value: Any) -> Iterator[bytes]:
    """A step is its kind and then its fields. A list is its length and then its items."""
    if dataclasses.is_dataclass(value):
        yield _texts(name, [type(value).__name__])
        for field in dataclasses.fields(value):
            yield from _entries(f"{name}.{field.name}", getattr(value, field.name))
    elif isinstance(value, list):
        yield from _entries(name, len(value))
        for i, item in enumerate(value):
            yield from _entries(f"{name}.{i}", item)
    elif isinstance(value, str):
        yield _texts(name, [value])
    else:
        array = np.asarray(value)
        kind = "i8" if array.dtype.kind in "iub" else "f4" if array.dtype == np.float32 else "f8"
        yield _entry(name, _TYPES[kind], array.astype(f"<{kind}").tobytes())
