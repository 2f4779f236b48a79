"""Clean signals, as functions of time in symbols. Every array has one row for each frame.

A signal is shaped on a grid of 8 points a symbol, by a circular FFT, and read between the points.
So the symbol rate, the timing and the echoes' delays can be any real numbers.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy import fft

from pyneuro._base.types import Array

Waveform: TypeAlias = Callable[[Array], Array]

_GRID = 8


def phasor(turns: Array) -> Array:
    """exp(2 pi i turns) in complex64. NumPy's complex exp is many times slower."""
    angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32, copy=False)
    out = np.empty(angle.shape, np.complex64)
    out.real, out.imag = np.cos(angle), np.sin(angle)
    return out


def grid_frequencies(n_symbols: int) -> Array:
    """The frequencies at which a pulse is given, in cycles a symbol."""
    return np.asarray(fft.fftfreq(n_symbols * _GRID, 1 / _GRID), np.float32)


def root_raised_cosine(frequency: Array, roll_off: Array) -> Array:
    edge = np.clip((abs(frequency) - 0.5) / roll_off + 0.5, 0, 1)
    return np.asarray(np.cos(np.pi / 2 * edge))


def smoothed_rectangle(frequency: Array, bt: Array) -> Array:
    """A pulse one symbol long, through a Gaussian filter that is 3 dB down at `bt`."""
    rectangle = np.sinc(frequency) / np.sinc(frequency / _GRID) * phasor(-frequency / (2 * _GRID))
    return np.asarray(rectangle * np.exp2(np.maximum(-0.5 * (frequency / bt) ** 2, -40)))


def linear(symbols: Array, pulse: Array, *, staggered: bool = False) -> Waveform:
    """The sum of a pulse for each symbol. `staggered` delays Q by half a symbol."""
    grid = _shape(symbols, pulse)
    if staggered:
        grid.imag = np.roll(grid.imag, _GRID // 2, axis=1)
    return _between_points(grid)


def continuous_phase(tones: Array, pulse: Array, index: Array) -> Waveform:
    """Frequency shift keying: a symbol `a` turns the phase by a * index / 2 turns."""
    turns = _between_points(np.cumsum(_shape(tones, pulse).real, axis=1) * (index / (2 * _GRID)))
    return lambda times: phasor(turns(times))


def _shape(symbols: Array, pulse: Array) -> Array:
    spectrum = np.tile(_GRID * fft.fft(symbols.astype(np.complex64, copy=False)), _GRID)
    spectrum *= pulse
    return np.asarray(fft.ifft(spectrum, overwrite_x=True))


def _between_points(grid: Array) -> Waveform:
    flat, starts = grid.ravel(), np.arange(len(grid))[:, None] * grid.shape[1]

    def at(times: Array) -> Array:
        position = times * _GRID
        whole = np.floor(position)
        index = whole.astype(np.intp) + starts
        before = flat.take(index)
        return np.asarray(before + (flat[1:].take(index) - before) * (position - whole))

    return at
