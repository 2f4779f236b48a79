"""Signals from a plain transmitter that shares no code with the generator."""

import numpy as np
from scipy import ndimage, signal


def root_raised_cosine(samples_per_symbol, roll_off, span=8):
    t = np.arange(-span * samples_per_symbol, span * samples_per_symbol + 1) / samples_per_symbol
    t = t + 1e-6  # steps round the formula's removable poles
    top = np.sin(np.pi * t * (1 - roll_off)) + 4 * roll_off * t * np.cos(np.pi * t * (1 + roll_off))
    return top / (np.pi * t * (1 - (4 * roll_off * t) ** 2))


def points(name):
    if name.endswith("PSK"):
        order = {"BPSK": 2, "QPSK": 4, "8PSK": 8}[name]
        return np.exp(2j * np.pi * np.arange(order) / order)
    if name == "OOK":
        return np.array([0, 1 + 0j])
    side = {"16QAM": 4, "64QAM": 8}[name]
    levels = np.arange(side) - (side - 1) / 2
    return (levels[:, None] + 1j * levels).ravel()


def transmit(
    rng, name, n_symbols, samples, *, carrier=0.0, roll_off=None, index=1.0, bt=None, bits=None
):
    """A burst with power 1. Pulses are rectangular unless `roll_off` or `bt` is given."""
    if name.endswith(("FSK", "GMSK")):
        order = 2 if name == "GMSK" else int(name[0])
        codes = rng.integers(order, size=n_symbols) if bits is None else np.asarray(bits)
        tones = np.repeat(codes - (order - 1) / 2, samples)
        if bt:
            tones = ndimage.gaussian_filter1d(tones, samples * np.log(2) ** 0.5 / (2 * np.pi * bt))
        x = np.exp(2j * np.pi * np.cumsum(tones) * index / samples)
    else:
        symbols = rng.choice(points(name), n_symbols) if bits is None else points(name)[bits]
        if roll_off:
            x = signal.upfirdn(root_raised_cosine(samples, roll_off), symbols, samples)
            x = x[8 * samples : -8 * samples]
        else:
            x = np.repeat(symbols, samples)
    x = x * np.exp(2j * np.pi * (carrier * np.arange(len(x)) + rng.random()))
    return x / np.sqrt(np.mean(abs(x) ** 2))


def noise(rng, count, snr_db=0):
    return rng.standard_normal(2 * count).view(complex) * np.sqrt(10 ** (-snr_db / 10) / 2)


def record(rng, bursts, *, snr_db=20, pause=5000, offset=0):
    """The bursts with pauses round them, in noise, and each one's (start, stop)."""
    parts, spans, at = [np.zeros(pause)], [], pause
    for burst in bursts:
        parts += [burst, np.zeros(pause)]
        spans.append((at, at + len(burst)))
        at += len(burst) + pause
    x = np.concatenate(parts)
    return (x + noise(rng, len(x), snr_db) + offset).astype(np.complex64), spans
