"""What real transmitters, and the search for bursts, do that a textbook signal does not.

Each function changes a random share of the frames of a channel with `like_recordings`.
"""

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

from pyneuro._base.types import Array
from pyneuro.modulation import waveforms

# The chips that stand for a 0 and a 1: Manchester's code, and codes of pulse width and position.
_LINE_CODES = (("01", "10"), ("100", "110"), ("1000", "1110"), ("100", "10000"), ("10", "1000"))
_FEWEST_SYMBOLS = 20


def some(rng: Generator, n: int, share: float) -> Array:
    return rng.random((n, 1)) < share


def log_uniform(rng: Generator, n: int, low: float, high: float) -> Array:
    return np.exp(rng.uniform(np.log(low), np.log(high), (n, 1))).astype(np.float32)


def fsk_rates(
    rng: Generator, n: int, n_tones: int, indices: tuple[float, float]
) -> tuple[Array, Array]:
    """(samples a symbol, index) of FSK that has been resampled by its bandwidth."""
    low = indices[0] if n_tones == 2 else 0.6 * indices[0]
    index = log_uniform(rng, n, low, indices[1])
    index = np.where(some(rng, n, 0.35), log_uniform(rng, n, low, 4 * low), index)
    band = log_uniform(rng, n, 0.07, 0.55)
    samples = np.clip(((n_tones - 1) * index + 0.2) / band, 3.5, 240 / n_tones)
    return samples, np.minimum(index, band * samples / (n_tones - 1))


def structure(rng: Generator, codes: Array, name: str, n_codes: int, n_seen: Array) -> None:
    """Give the symbols preambles, and binary ones line codes and uneven odds, in place."""
    n, length = codes.shape
    if n_codes == 2:
        least = 0.06 if name == "2FSK" else 0.12
        uneven = rng.random(codes.shape) < rng.uniform(least, 1 - least, (n, 1))
        np.copyto(codes, uneven, where=some(rng, n, 0.25))
        choices = _LINE_CODES[: {"OOK": 5, "2FSK": 3}.get(name, 1)]
        for row in np.flatnonzero(some(rng, n, 0.5 if name == "OOK" else 0.15)):
            chips = choices[rng.integers(len(choices))]
            text = "".join(chips[bit] for bit in codes[row].tolist())
            codes[row] = np.frombuffer(text.encode(), np.uint8)[:length] - ord("0")
    place = np.arange(length)
    in_preamble = place < 10 + n_seen * rng.uniform(0, 0.9 if n_codes == 2 else 0.3, (n, 1))
    np.copyto(codes, place % 2 * (n_codes - 1), where=in_preamble & some(rng, n, 0.25))


def keyed_rates(rng: Generator, samples: Array) -> Array:
    """A keyed oscillator chirps, which widens its band. So resampling leaves its symbols long."""
    return np.where(some(rng, len(samples), 0.45), log_uniform(rng, len(samples), 12, 110), samples)


def keyed_symbols(rng: Generator, symbols: Array) -> Array:
    """The oscillator may start each pulse at a new phase, or never go quite off."""
    n, is_off = len(symbols), symbols == 0
    restarts = np.cumsum(is_off * rng.random(symbols.shape), axis=1) * some(rng, n, 0.25)
    leak = rng.uniform(0, 0.7, (n, 1)).astype(np.float32) * some(rng, n, 0.2)
    return np.asarray(np.where(leak > 0, symbols + leak, symbols * waveforms.phasor(restarts)))


def pulse(rng: Generator, name: str, frequency: Array, usual: Array, index: Array) -> Array:
    """Rectangular pulses for the linear modulations, and filtered ones for FSK."""
    n = len(usual)
    if name == "GMSK":
        return usual
    if name.endswith("FSK"):  # filtered 2FSK at an index near 0.5 is GMSK
        chosen = some(rng, n, 0.6) & ((index > 0.65) | (name != "2FSK"))
        bt = log_uniform(rng, n, *((0.35, 1.2) if name == "2FSK" else (0.5, 2)))
    else:
        chosen, bt = some(rng, n, 0.8 if name == "OOK" else 0.35), log_uniform(rng, n, 0.6, 6)
    return np.where(chosen, waveforms.smoothed_rectangle(frequency, bt), usual)


def wander(rng: Generator, n: int, length: int, name: str) -> Array:
    """An oscillator's error in turns: a drift and a random walk.

    A bare carrier's only bandwidth is this error, so resampling magnifies it.
    """
    drifts, most_step = {"carrier": ((0.2, 250), 5e-2), "OOK": ((1e-3, 10), 2e-2)}.get(
        name, ((1e-3, 0.05), 1e-3)
    )
    time = np.linspace(0, 2, length, dtype=np.float32) - rng.uniform(0.1, 1, (n, 1))
    drift = log_uniform(rng, n, *drifts) * rng.choice([-1, 0, 1], (n, 1))
    walk = rng.standard_normal((n, length), np.float32).cumsum(axis=1)
    # A spur or an uneven use of tones puts the estimate of a burst's centre off.
    mistuning = rng.uniform(-0.04, 0.04, (n, 1)) * some(rng, n, 0.15) * (length / 2)
    turns = (drift * time + mistuning) * time + log_uniform(rng, n, 1e-5, most_step) * walk
    if name == "carrier":  # the frequency walks too, smoothly
        rate = ndimage.uniform_filter1d(walk[:, ::-1], 64)
        step = log_uniform(rng, n, 1e-4, 1e-2) * some(rng, n, 0.4)
        turns += step * (rate - rate[:, : length // 3].mean(1, keepdims=True)).cumsum(axis=1)
    return np.asarray(turns)


def with_spurs(rng: Generator, frames: Array) -> Array:
    """A steady tone; or a weak copy of the signal, as clipping and I/Q imbalance make."""
    n, length = frames.shape
    if len(rows := np.flatnonzero(some(rng, n, 0.3))):
        n, ghosts = len(rows), frames[rows]
        is_tone = some(rng, n, 0.35)
        ghosts = np.where(is_tone, 0.6, np.where(some(rng, n, 0.5), ghosts, ghosts.conj()))
        shift = log_uniform(rng, n, 0.04, 0.5) * rng.choice([-1, 1], (n, 1))
        turns = shift * np.arange(length) + rng.random((n, 1))
        frames[rows] += ghosts * waveforms.phasor(turns) * log_uniform(rng, n, 0.02, 0.4)
    return frames


def finish(rng: Generator, frames: Array, name: str, samples_per_symbol: Array) -> Array:
    """A receiver's filter and a fading gain; and zeros after a burst that ends within the frame."""
    n, length = frames.shape
    is_noise = name == "noise"
    cutoff = log_uniform(rng, n, 0.02 if is_noise else 0.12, 0.5)
    if name.endswith("FSK"):
        cutoff = np.maximum(cutoff, 0.35)
    order = rng.uniform(1 if is_noise else 4, 12, (n, 1)).astype(np.float32)
    gain = 1 / (1 + (abs(fft.fftfreq(length)).astype(np.float32) / cutoff + 0.01) ** order)
    filtered = fft.ifft(fft.fft(frames) * gain)
    frames = np.where(some(rng, n, 0.9 if is_noise else 0.3), filtered, frames)
    tilt = (rng.normal(0, 0.1, (n, 1)) * some(rng, n, 0.3)).astype(np.float32)
    frames *= 1 + tilt * np.linspace(-1, 1, length, dtype=np.float32)
    kept = np.maximum(length * log_uniform(rng, n, 0.12, 1), _FEWEST_SYMBOLS * samples_per_symbol)
    frames[(np.arange(length) >= kept) & some(rng, n, 0.4)] = 0
    return frames
