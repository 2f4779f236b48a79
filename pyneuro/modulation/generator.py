"""Frames of modulated signals, through a random channel."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import fft

from pyneuro._base.types import Array
from pyneuro.modulation import habits, waveforms
from pyneuro.modulation.alphabets import CONSTELLATIONS, TONES, spelled
from pyneuro.modulation.channels import Channel, Range, find_channel
from pyneuro.modulation.frames import Frames

MAX_SAMPLES = 2**30  # 8 GiB
MAX_LENGTH = 2**20
_BLOCK = 2**15  # samples made at a time, so that the work stays in cache
_LEAD = 10  # symbols before a frame, for its echoes


def generate(
    modulations: str | Iterable[str] | None = None,
    n_per_class: int = 100,
    *,
    snr_db: float | Range | None = None,
    length: int = 1024,
    channel: Channel | str = "standard",
    rng: Any = None,
) -> tuple[Array, Array]:
    """Frames of complex64 samples, (n, length), and each frame's index into `modulations`.

    A frame's signal has a power of exactly 1, and the noise 10 ** (-snr_db / 10). `snr_db` is a
    number or a (low, high), by default the channel's. The classes come one after another.
    """
    frames = generate_frames(
        modulations, n_per_class, snr_db=snr_db, length=length, channel=channel, rng=rng
    )
    return frames.iq, frames.labels


def generate_frames(
    modulations: str | Iterable[str] | None = None,
    n_per_class: int = 100,
    *,
    snr_db: float | Range | None = None,
    length: int = 1024,
    channel: Channel | str = "standard",
    rng: Any = None,
) -> Frames:
    """As `generate`, but with the names of the classes and each frame's SNR."""
    names, channel = spelled(modulations), find_channel(channel, snr_db)
    if not isinstance(n_per_class, Integral) or n_per_class < 1:
        raise ValueError(f"n_per_class must be a whole number from 1. Got {n_per_class!r}.")
    if not isinstance(length, Integral) or not 16 <= length <= MAX_LENGTH:
        raise ValueError(
            f"length must be a whole number from 16 to {MAX_LENGTH:,}. Got {length!r}."
        )
    if (size := len(names) * int(n_per_class) * int(length)) > MAX_SAMPLES:
        raise ValueError(
            f"That is {size:,} samples, or {size * 8 / 1e9:,.0f} GB. The limit is {MAX_SAMPLES:,}. "
            "To train on more, let `train` make its frames as it goes."
        )
    rng = np.random.default_rng(rng)
    iq = np.empty((len(names), n_per_class, length), np.complex64)
    snr = _draw(rng, len(names) * n_per_class, channel.snr_db).reshape(len(names), -1, 1)
    step = max(_BLOCK // length, 1)
    for label, name in enumerate(names):
        for start in range(0, n_per_class, step):
            rows = label, slice(start, start + step)
            iq[rows] = _receive(rng, name, snr[rows], length, channel)
    labels = np.repeat(np.arange(len(names)), n_per_class)
    return Frames(iq.reshape(-1, length), labels, names, snr.ravel())


def _draw(rng: Generator, n: int, limits: Range) -> Array:
    low, high = limits
    return np.asarray(np.full((n, 1), low) if low == high else rng.uniform(low, high, (n, 1)), "f")


def _receive(rng: Generator, name: str, snr_db: Array, length: int, channel: Channel) -> Array:
    n = len(snr_db)
    noise = rng.standard_normal((n, 2 * length), np.float32).view(np.complex64)
    samples, index = _draw(rng, n, channel.samples_per_symbol), _draw(rng, n, channel.fsk_index)
    if name == "GMSK":
        index[:] = 0.5
    elif name in TONES and channel.like_recordings:
        samples, index = habits.fsk_rates(rng, n, len(TONES[name]), channel.fsk_index)
    elif name == "OOK" and channel.like_recordings:
        samples = habits.keyed_rates(rng, samples)
    if name == "noise":
        frames = noise * 0.5**0.5
    else:
        turns = _draw(rng, n, channel.carrier).astype(float) * np.arange(length) + rng.random(
            (n, 1)
        )
        if channel.like_recordings:
            turns += habits.wander(rng, n, length, name)
        frames = waveforms.phasor(turns)
        if name != "carrier":
            frames *= _with_echoes(rng, name, samples, index, length, channel)
        power = np.square(frames.view(np.float32)).mean(axis=1, keepdims=True) * 2
        frames *= np.maximum(power, 1e-12) ** -0.5
        if channel.like_recordings and name != "carrier":
            frames = habits.with_spurs(rng, frames)
        frames += noise * np.sqrt(10 ** (-snr_db / 10) / 2)
    return habits.finish(rng, frames, name, samples) if channel.like_recordings else frames


def _with_echoes(
    rng: Generator, name: str, samples: Array, index: Array, length: int, channel: Channel
) -> Array:
    n = len(samples)
    waveform = _transmit(rng, name, length / samples, index, channel)
    times = np.arange(length, dtype=np.float32) / samples + _draw(rng, n, (_LEAD, _LEAD + 1))
    signal = waveform(times)
    power, first = 10 ** (_draw(rng, n, channel.echo_db) / 10), _draw(rng, n, (0, 1))
    for share in (first, 1 - first):
        gain = np.sqrt(power * share) * waveforms.phasor(rng.random((n, 1)))
        signal += gain * waveform(times - _draw(rng, n, channel.echo_delay))
    return signal


def _transmit(
    rng: Generator, name: str, n_seen: Array, index: Array, channel: Channel
) -> waveforms.Waveform:
    n, n_symbols = len(n_seen), fft.next_fast_len(int(n_seen.max()) + _LEAD + 4)
    alphabet = TONES[name] if name in TONES else CONSTELLATIONS[name]
    codes = rng.integers(len(alphabet), size=(n, n_symbols))
    frequency = waveforms.grid_frequencies(n_symbols)
    if name in TONES:
        bt = _draw(rng, n, channel.gmsk_bt if name == "GMSK" else (np.inf, np.inf))
        pulse = waveforms.smoothed_rectangle(frequency, bt)
    else:
        pulse = waveforms.root_raised_cosine(frequency, _draw(rng, n, channel.roll_off))
    if channel.like_recordings:
        habits.structure(rng, codes, name, len(alphabet), n_seen)
        pulse = habits.pulse(rng, name, frequency, pulse, index)
    symbols = alphabet[codes]
    if name in TONES:
        return waveforms.continuous_phase(symbols, pulse, index)
    if name == "OOK" and channel.like_recordings:
        symbols = habits.keyed_symbols(rng, symbols)
    return waveforms.linear(symbols, pulse, staggered=name == "OQPSK")
