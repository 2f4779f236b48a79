"""Reading a recording: SigMF, or raw I/Q."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pyneuro._base.extras import import_extra
from pyneuro._base.files import PathLike
from pyneuro._base.types import Array

MAX_SAMPLES = 2**28  # 2 GiB as complex64
# Raw files hold I, Q, I, Q, ... in little-endian order, and only their names say of which type.
_SUFFIXES = {
    "<f4": ("cf32", "fc32", "cfile", "complex", "c64"),
    "<f8": ("cf64", "fc64"),
    "<i2": ("cs16", "ci16", "sc16", "c16", "complex32s"),
    "<u2": ("cu16", "complex32u"),
    "i1": ("cs8", "ci8", "sc8", "c8", "complex16s"),
    "u1": ("cu8", "complex16u"),
}
_TYPES = {suffix: np.dtype(code) for code, suffixes in _SUFFIXES.items() for suffix in suffixes}
_CHOICES = "cf32, cf64, cs16, cu16, cs8 or cu8"
_SIGMF = re.compile(r"\.sigmf(-meta|-data|\.gz|\.xz|\.zip)?$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Recording:
    """Complex64 samples, with integers scaled to within 1. Rate and centre are in Hz, if known."""

    samples: Array
    sample_rate: float | None = None
    frequency: float | None = None


def read_recording(path: PathLike, *, format: str | None = None) -> Recording:
    """Read SigMF, a WAV file with I and Q as its channels, a .npy array, or raw I/Q.

    A raw file's type comes from its suffix, or from `format`: cf32, cf64, cs16, cu16, cs8 or cu8.
    """
    file = Path(path)
    if format is None and Path(f"{file}.sigmf-meta").is_file() and not file.is_file():
        file = Path(f"{file}.sigmf-meta")
    file.open("rb").close()  # the usual errors for a missing or unreadable file
    suffix = file.suffix.lower().lstrip(".")
    try:
        if format is not None:
            return _read_raw(file, format.lower().lstrip(".").removesuffix("_le"))
        if _SIGMF.search(file.name):
            return _read_sigmf(file)
        if suffix == "npy":
            return Recording(as_samples(np.load(file, mmap_mode="r")))
        if suffix == "wav":
            from scipy.io import wavfile

            rate, values = wavfile.read(file)
            return Recording(as_samples(values), float(rate))
        if suffix not in _TYPES:
            raise ValueError(
                f"Its name does not say how the samples are stored. Give the format: {_CHOICES}."
            )
        return _read_raw(file, suffix)
    except (EOFError, ValueError, struct.error) as error:
        raise ValueError(f"{path}: {error}") from None


def as_samples(values: Any) -> Array:
    """Complex64 samples, from complex ones or from two columns of I and Q."""
    values = (
        np.squeeze(values) if np.ndim(values) > 1 and np.size(values) > 2 else np.asarray(values)
    )
    is_pairs = values.dtype.kind in "fiu" and values.ndim == 2 and values.shape[1] == 2
    if not values.size:
        raise ValueError("The recording is empty.")
    if not is_pairs and (values.dtype.kind != "c" or values.ndim != 1):
        raise ValueError(
            "A recording is one row of complex samples, or two columns of I and Q. "
            f"Got {values.dtype} with shape {values.shape}."
        )
    _require_within_limit(len(values))
    with np.errstate(over="ignore", invalid="ignore"):
        if is_pairs:
            pairs = np.array(values, np.float32, order="C")
            if values.dtype.kind != "f":
                half = 2.0 ** (8 * values.itemsize - 1)
                pairs -= half - 0.5 if values.dtype.kind == "u" else 0
                pairs /= half
            samples = pairs.view(np.complex64)[:, 0]
        else:
            samples = np.array(values, np.complex64, copy=isinstance(values, np.memmap) or None)
    if not (finite := np.isfinite(samples)).all():
        raise ValueError(
            f"Sample {int(finite.argmin()):,} is NaN or infinite. Is it stored in another format?"
        )
    return samples


def _require_within_limit(n_samples: int) -> None:
    if n_samples > MAX_SAMPLES:
        raise ValueError(
            f"The recording has {n_samples:,} samples, and the limit is {MAX_SAMPLES:,}. Cut it up."
        )


def _read_raw(file: Path, format: str) -> Recording:
    if format not in _TYPES:
        raise ValueError(f"There is no format {format!r}. Choose from {_CHOICES}.")
    # A recorder that is stopped may leave half a sample.
    if not (count := file.stat().st_size // (2 * _TYPES[format].itemsize)):
        raise ValueError("The recording is empty.")
    return Recording(as_samples(np.memmap(file, _TYPES[format], "r", shape=(count, 2))))


def _read_sigmf(file: Path) -> Recording:
    sigmf = import_extra("sigmf", "torch")
    if file.suffix.lower() == ".sigmf-data" and not file.with_suffix(".sigmf-meta").is_file():
        raise ValueError("Its .sigmf-meta file is missing. Give the format to read it as raw I/Q.")
    try:
        source = sigmf.fromfile(file)
        datatype, n_channels = source.get_global_field("core:datatype"), source.num_channels
        if (datatype[0], n_channels) not in (("c", 1), ("r", 2)):
            raise ValueError(
                f"It has {n_channels} channel(s) of {datatype}. One complex channel is needed, or "
                "two real ones for I and Q."
            )
        if source.data_file is None and source.data_buffer is None:
            raise ValueError("Its .sigmf-data file is missing. If that is compressed, unpack it.")
        _require_within_limit(source.sample_count)
        samples = as_samples(source.read_samples())
        rate = source.get_global_field("core:sample_rate")
        centres = {capture.get("core:frequency") for capture in source.get_captures()}
        centre = centres.pop() if len(centres) == 1 else None
        return Recording(samples, rate and float(rate), centre and float(centre))
    except (ValueError, MemoryError):
        raise
    except Exception as error:  # the package lets through those of tarfile, jsonschema and others
        reason = str(error).partition("\n")[0]
        raise ValueError(f"It is not a valid SigMF recording ({reason}).") from None
