"""Where a burst lies in frequency, and moving it to the middle at a chosen bandwidth."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from pyneuro._base.types import Array

_LINE = 5  # bins to each side of a spectral line, at two bins to the resolution
_SIGNIFICANT = 3.5  # times the noise, in the smoothed spectrum


@dataclass(frozen=True)
class Band:
    """In cycles a sample. `line_share` is the part of the signal's power in its strongest line,
    and `lines_share` that in as many of its strongest bins as six lines take."""

    centre: float
    width: float
    line_share: float
    lines_share: float


def energy(x: Array) -> Array:
    return np.asarray(np.square(x.real) + np.square(x.imag))


def occupied_band(x: Array, tail: float, *, limit_line: bool = False) -> Band | None:
    """The band that leaves out `tail` of the signal's power on each side. None for white noise.

    With `limit_line`, a carrier counts for at most half of the power. Otherwise it could hide the
    sidebands of on-off keying that is mostly on, or the second tone of FSK.
    """
    size = fft.next_fast_len(2 * len(x))
    place = (np.arange(len(x), dtype=np.float32) + 0.5) / len(x)
    taper = np.sin(np.pi / 2 * np.minimum(10 * np.minimum(place, 1 - place), 1)) ** 2
    power = energy(fft.fft(x * taper, size)).astype(np.float64)
    # A wide average finds a weak, broad signal; a narrow one finds a line in a long recording.
    smooth = ndimage.uniform_filter1d(power, min(max(size // 256, 32), size // 4 + 1), mode="wrap")
    noise = np.quantile(smooth[:: size // 4096 + 1], 0.25) * 1.15
    is_signal = (smooth > _SIGNIFICANT * noise) | (power > 30 * noise)
    if not is_signal.any():
        return None
    # The spectrum is a circle. It is cut open opposite the signal's mean direction.
    power = np.where(is_signal, np.maximum(power - noise, 0), 0)
    bins = np.flatnonzero(is_signal)
    turn = np.angle(power[bins] @ np.exp(2j * np.pi / size * bins)) / (2 * np.pi)
    first = round((turn - 0.5) * size)
    power = np.roll(power, -first)
    peak, total = int(power.argmax()), power.sum()
    line = power[max(peak - _LINE, 0) : peak + _LINE + 1]
    line_share = float(line.sum() / total)
    lines_share = float(np.sort(power[power > 0])[-12 * _LINE :].sum() / total)
    if limit_line and 0.5 < line_share < 1:
        line *= (1 - line_share) / line_share
    sums = np.cumsum(power)
    low, high = np.searchsorted(sums, [tail * sums[-1], (1 - tail) * sums[-1]])
    centre = ((first + (low + high) / 2) / size + 0.5) % 1 - 0.5
    return Band(float(centre), float(max(high - low, 1) / size), line_share, lines_share)


def is_bare(x: Array, band: Band) -> bool:
    """Whether it is an unmodulated carrier, perhaps with the harmonics that clipping adds."""
    is_clipped = band.line_share > 0.55 and band.lines_share > 0.97
    return band.line_share > 0.96 or (is_clipped and is_steady(x))


def is_steady(x: Array) -> bool:
    """Whether the signal is never off, except at its ends."""
    levels = ndimage.uniform_filter1d(energy(x), 8)
    is_on = levels >= np.median(levels) / 4
    return bool(np.trim_zeros(is_on).mean() > 0.98)


def centred(x: Array, centre: float, ratio: float) -> Array:
    """The signal with `centre` moved to 0, at `ratio` times the sample rate."""
    size = fft.next_fast_len(len(x) + len(x) // 8)  # the zeros keep the two ends apart
    new_size = max(round(size * ratio), 1)
    count = min(size, new_size)
    offsets = np.arange(count) - count // 2
    spectrum = np.zeros(new_size, np.complex64)
    spectrum[offsets] = fft.fft(x, size)[(offsets + round(centre * size)) % size]
    return np.asarray(fft.ifft(spectrum)[: max(len(x) * new_size // size, 1)] * (new_size / size))


def only_drifts(x: Array, band: Band) -> bool:
    """Whether a carrier owes its bandwidth to a frequency that follows a smooth curve.

    A cubic leaves a seventh of the variance of even one step, so no keying passes.
    """
    if band.width > 0.05 or len(zoomed := centred(x, band.centre, 5 * band.width)) < 40:
        return False
    steps = np.angle(zoomed[1:] * zoomed[:-1].conj())[8:-8]  # past the filter's edges
    time = np.arange(len(steps))
    return bool(
        np.var(steps - np.polynomial.Polynomial.fit(time, steps, 3)(time)) < steps.var() / 50
    )
