"""The modulations' names and symbols."""

from collections.abc import Iterable

import numpy as np

from pyneuro._base.types import Array


def _ring(count: int, radius: float = 1.0, turn: float = 0.5) -> Array:
    return np.asarray(radius * np.exp(2j * np.pi * (np.arange(count) + turn) / count))


def _levels(count: int) -> Array:
    return np.arange(1 - count, count, 2)


def _square(side: int) -> Array:
    return np.add.outer(_levels(side), 1j * _levels(side)).ravel()


_POINTS = {
    "OOK": np.array([0, 1]),
    "4PAM": _levels(4),
    "BPSK": _levels(2),
    "QPSK": _ring(4),
    "OQPSK": _ring(4),
    "8PSK": _ring(8),
    "16QAM": _square(4),
    "32QAM": _square(6)[abs(_square(6)) < 7],  # a cross: the corners are left out
    "64QAM": _square(8),
    # The radii are those of DVB-S2 at code rate 3/4.
    "16APSK": np.concatenate([_ring(4), _ring(12, 2.85)]),
    "32APSK": np.concatenate([_ring(4), _ring(12, 2.84), _ring(16, 5.27, turn=0)]),
}
CONSTELLATIONS = {
    name: (points / np.sqrt(np.mean(abs(points) ** 2))).astype(np.complex64)
    for name, points in _POINTS.items()
}
TONES = {"2FSK": _levels(2), "4FSK": _levels(4), "8FSK": _levels(8), "GMSK": _levels(2)}

MODULATIONS = (*CONSTELLATIONS, *TONES)
NOT_MODULATED = ("noise", "carrier")


def spelled(names: str | Iterable[str] | None) -> tuple[str, ...]:
    """The names as MODULATIONS spells them. "qam16" and "16-QAM" are "16QAM". None is "all"."""
    if names is None or (isinstance(names, str) and names.lower() == "all"):
        return MODULATIONS
    given = names.replace(",", " ").split() if isinstance(names, str) else list(names)
    found = tuple(usual_name(name) for name in given)
    for name in found:
        if name not in MODULATIONS + NOT_MODULATED:
            raise ValueError(
                f"There is no modulation {name!r}. Choose from {', '.join(MODULATIONS)}, "
                "noise and carrier."
            )
        if found.count(name) > 1:
            raise ValueError(f"The modulation {name} is named twice.")
    if not found:
        raise ValueError("Name at least one modulation.")
    return found


def usual_name(name: str) -> str:
    """Our spelling of a name, or the name itself if it is not one of ours."""
    return _BY_KEY.get(_key(name), name)


def _key(name: str) -> tuple[str, str]:
    text = str(name).upper()
    return "".join(filter(str.isalpha, text)), "".join(filter(str.isdigit, text))


_BY_KEY = {_key(name): name for name in MODULATIONS + NOT_MODULATED}
