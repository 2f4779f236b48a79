"""A labelled set of frames, and its file: RadioML's HDF5 layout."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pyneuro._base.extras import import_extra
from pyneuro._base.files import PathLike, atomic_file
from pyneuro._base.randomness import hold_out
from pyneuro._base.types import Array
from pyneuro.modulation.alphabets import usual_name

# RadioML 2018.01A holds no names. This is its paper's order; its classes.txt has another.
RADIOML_CLASSES = (
    *("OOK", "4ASK", "8ASK", "BPSK", "QPSK", "8PSK", "16PSK", "32PSK", "16APSK", "32APSK"),
    *("64APSK", "128APSK", "16QAM", "32QAM", "64QAM", "128QAM", "256QAM", "AM-SSB-WC"),
    *("AM-SSB-SC", "AM-DSB-WC", "AM-DSB-SC", "FM", "GMSK", "OQPSK"),
)
MAX_BYTES = 8 * 2**30
_SLICE = 4096  # rows read at a time


def as_complex(iq: Any) -> Array:
    """Frames as (n, length) complex64. Real input is (n, 2, length) or (n, length, 2)."""
    values = np.asarray(iq)
    if values.dtype.kind == "c" and values.ndim in (1, 2):
        frames = np.atleast_2d(values).astype(np.complex64, copy=False)
    elif values.dtype.kind in "fiu" and values.ndim == 3 and 2 in values.shape[1:]:
        pairs = values if values.shape[2] == 2 else values.transpose(0, 2, 1)
        frames = np.ascontiguousarray(pairs, np.float32).view(np.complex64)[..., 0]
    else:
        raise ValueError(
            "Frames are complex with shape (n, length), or real with shape (n, 2, length) or "
            f"(n, length, 2). Got {values.dtype} with shape {values.shape}."
        )
    if not frames.size:
        raise ValueError("There are no frames.")
    if not (finite := np.isfinite(frames)).all():
        row, sample = divmod(int(finite.argmin()), frames.shape[1])
        raise ValueError(f"Sample {sample} of frame {row} is NaN or infinite.")
    return frames


@dataclass(frozen=True, eq=False)
class Frames:
    """`iq` is (n, length). `labels` index `classes`. `snr_db` is each frame's, if known."""

    iq: Array
    labels: Array
    classes: tuple[str, ...]
    snr_db: Array | None = None

    def __post_init__(self) -> None:
        iq, labels = as_complex(self.iq), np.asarray(self.labels)
        classes = tuple(usual_name(str(name)) for name in self.classes)
        snr_db = None if self.snr_db is None else np.asarray(self.snr_db, np.float32)
        if labels.shape != (len(iq),) or (snr_db is not None and snr_db.shape != labels.shape):
            raise ValueError(f"labels and snr_db need one value for each of {len(iq):,} frames.")
        if labels.dtype.kind not in "iu" or labels.min() < 0 or labels.max() >= len(classes):
            raise ValueError(f"labels must be whole numbers from 0 to {len(classes) - 1}.")
        if len(set(classes)) < len(classes):
            raise ValueError(f"The classes must differ. Got {', '.join(classes)}.")
        vars(self).update(iq=iq, labels=labels.astype(np.int64), classes=classes, snr_db=snr_db)

    def __len__(self) -> int:
        return len(self.iq)

    def take(self, rows: Any) -> "Frames":
        """Those frames only."""
        snr_db = None if self.snr_db is None else self.snr_db[rows]
        return Frames(self.iq[rows], self.labels[rows], self.classes, snr_db)

    def split(self, share: float, seed: int = 0) -> tuple["Frames", "Frames"]:
        """The frames kept, and the `share` of each class held out."""
        kept, held = hold_out(np.arange(len(self)), self.labels, share, seed)
        return self.take(kept), self.take(held)

    def labels_among(self, classes: tuple[str, ...]) -> Array:
        """The labels as indices into a model's classes."""
        present = [self.classes[label] for label in np.unique(self.labels)]
        if unknown := [name for name in present if name not in classes]:
            raise ValueError(
                f"The model does not know {', '.join(unknown)}. It knows {', '.join(classes)}."
            )
        index = np.array([classes.index(name) if name in present else -1 for name in self.classes])
        return np.asarray(index[self.labels])


def write_frames(frames: Frames, path: PathLike) -> None:
    """X is (n, length, 2), Y is one-hot, Z is the SNR, and Y's attribute `classes` the names."""
    h5py = import_extra("h5py", "torch")
    with atomic_file(path) as raw, h5py.File(raw, "w") as file:
        file["X"] = np.ascontiguousarray(frames.iq).view(np.float32).reshape(len(frames), -1, 2)
        file["Y"] = np.eye(len(frames.classes), dtype=np.int8)[frames.labels]
        file["Y"].attrs["classes"] = list(frames.classes)
        if frames.snr_db is not None:
            file["Z"] = frames.snr_db[:, None]


def read_frames(
    path: PathLike, *, max_frames: int | None = None, classes: list[str] | None = None
) -> Frames:
    """Read RadioML's HDF5 layout. `max_frames` reads only so many, evenly spread over the file."""
    h5py = import_extra("h5py", "torch")
    Path(path).open("rb").close()  # the usual errors for a missing or unreadable file
    if max_frames is not None and max_frames < 1:
        raise ValueError(f"max_frames must be at least 1. Got {max_frames!r}.")
    try:
        with h5py.File(path, "r") as file:
            return _read(file, max_frames, classes)
    except OSError:
        raise ValueError(f"{path} is not an HDF5 file, or is cut short.") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _read(file: Any, max_frames: int | None, classes: list[str] | None) -> Frames:
    X, Y, Z = (file.get(name, file.get(name.lower())) for name in "XYZ")
    if getattr(X, "ndim", 0) < 2 or getattr(Y, "ndim", 0) not in (1, 2) or not X.size:
        raise ValueError("It needs the frames as the data set X, and their classes as Y.")
    if any(len(other) != len(X) for other in (Y, Z) if other is not None):
        raise ValueError("X, Y and Z must have the same number of rows.")
    count = min(len(X), max_frames or len(X))
    if count * (row_bytes := X.size // len(X) * (8 if X.dtype.kind == "c" else 4)) > MAX_BYTES:
        raise ValueError(
            f"Its frames take {count * row_bytes / 1e9:,.0f} GB. Read up to "
            f"{MAX_BYTES // row_bytes:,} of them, with max_frames (--max-frames)."
        )
    # One row at random from each equal stretch: a fixed stride could meet only some classes.
    edges = np.arange(count + 1) * len(X) // count
    rows = np.random.default_rng(0).integers(edges[:-1], edges[1:])

    def pick(data: Any) -> Array:
        out = np.empty((count, *data.shape[1:]), data.dtype)
        for start in range(0, count, _SLICE):
            part = rows[start : start + _SLICE]
            out[start : start + _SLICE] = (
                data[part[0] : part[-1] + 1] if count == len(X) else data[part]
            )
        return out

    labels = pick(Y).reshape(count, -1)
    if labels.dtype.kind not in "fiub":
        raise ValueError("Y must be one-hot, or hold the numbers of the classes.")
    n_classes = labels.shape[1] if labels.shape[1] > 1 else int(labels.max()) + 1
    names = classes or Y.attrs.get("classes")
    if names is None:
        names = RADIOML_CLASSES if n_classes == 24 else [f"class {n}" for n in range(n_classes)]
    if len(names) < n_classes or len(names) > n_classes == labels.shape[1] > 1:
        raise ValueError(f"Y has {n_classes} classes, but {len(names)} are named.")
    return Frames(
        pick(X),
        labels.argmax(1) if labels.shape[1] > 1 else labels[:, 0].astype(np.int64),
        tuple(name.decode() if isinstance(name, bytes) else name for name in names),
        None if Z is None else pick(Z).ravel(),
    )
