"""Naming the modulation of each burst in a real recording."""

import math
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from pyneuro._base.types import Array
from pyneuro._torch.devices import Device, choose_device
from pyneuro.modulation.alphabets import NOT_MODULATED
from pyneuro.modulation.bursts import find_bursts, without_offset
from pyneuro.modulation.networks import Recognizer
from pyneuro.modulation.recordings import Recording, as_samples, read_recording
from pyneuro.modulation.saving import load
from pyneuro.modulation.spectrum import Band, centred, energy, is_bare, occupied_band, only_drifts

# A burst is resampled until the middle 80% of its power spans 0.1 to 0.2 cycles a sample. That
# gives a linear modulation 8 to 4 samples a symbol. FSK of many tones needs a wider view.
_WIDTHS, _WIDE = (0.1, 0.2), 0.36
_NEEDS_WIDE_VIEW = ("4FSK", "8FSK", "carrier")
_FEWEST_CYCLES = 10  # of the bandwidth in a burst: about as many symbols
_MOST_FRAMES, _MOST_SAMPLES = 24, 2**22  # of one burst
_BLOCKS = (8, 128)  # the second is for signals that are weaker than the noise of the whole band


@dataclass(frozen=True)
class Burst:
    """Samples `start` to `stop` of a recording. Frequencies are in cycles a sample.

    `label` is a modulation, "noise", "carrier" or "too short". For those, `modulation` is None.
    `confidence` is the network's probability for the label, or None where it was not asked.
    """

    start: int
    stop: int
    label: str
    confidence: float | None = None
    centre: float | None = None
    bandwidth: float | None = None

    @property
    def modulation(self) -> str | None:
        return None if self.label in (*NOT_MODULATED, "too short") else self.label


def classify(
    recording: Any, model: Recognizer | None = None, *, device: Device = None
) -> list[Burst]:
    """Find the bursts of a recording, and name each one's modulation.

    `recording` is a path, a Recording or complex samples. The model is by default the shipped one.
    """
    if isinstance(recording, str | os.PathLike):
        recording = read_recording(recording)
    samples = as_samples(recording.samples if isinstance(recording, Recording) else recording)
    if model is None:
        model = load(device=device)
    elif device is not None:
        model.to(choose_device(device))
    x = without_offset(samples)
    attempts = []
    for block in _BLOCKS:
        bursts = [_name(x, start, stop, model) for start, stop in find_bursts(x, block)]
        if any(burst.modulation for burst in bursts):
            return _without_scraps(x, bursts)
        attempts.append([burst for burst in bursts if burst.label != "noise"])
    return attempts[0] or attempts[1] or [Burst(0, len(x), "noise")]


def _without_scraps(x: Array, bursts: list[Burst]) -> list[Burst]:
    """Beside modulated bursts, only a carrier that is not far weaker is worth a mention."""
    levels = [energy(x[burst.start : burst.stop]).mean() for burst in bursts]
    least = max(levels) / 1000
    return [
        burst
        for burst, level in zip(bursts, levels, strict=True)
        if burst.modulation or (burst.label == "carrier" and level > least)
    ]


def _name(x: Array, start: int, stop: int, model: Recognizer) -> Burst:
    part = x[start : min(stop, start + _MOST_SAMPLES)]
    band = _band_of(part)
    if band is None:
        return Burst(start, stop, "noise")
    if is_bare(part, band) or only_drifts(part, band):
        return Burst(start, stop, "carrier" if len(part) >= 256 else "too short", None, band.centre)
    if band.width * len(part) < _FEWEST_CYCLES:
        return Burst(start, stop, "too short", None, band.centre, band.width)
    chances = _chances(part, band, float(np.clip(band.width, *_WIDTHS)), model)
    if model.classes[chances.argmax()] in _NEEDS_WIDE_VIEW:
        chances = _chances(part, band, max(band.width, _WIDE), model)
    best = int(chances.argmax())
    return Burst(start, stop, model.classes[best], float(chances[best]), band.centre, band.width)


def _band_of(part: Array) -> Band | None:
    band = occupied_band(part, 0.1, limit_line=True)
    if band is None or is_bare(part, band) or band.width > 0.05:
        return band
    # FSK that seldom uses one tone has it outside this band, and would look like on-off keying.
    # It shows as times at which the band is empty though the whole signal is as strong as ever.
    inside = energy(centred(part, band.centre, 4 * band.width))
    whole = ndimage.uniform_filter1d(energy(part), round(1 / (4 * band.width)))
    whole = whole[np.arange(len(inside)) * len(part) // len(inside)]
    usual = np.quantile(inside, 0.75)
    if np.mean((inside < 0.15 * usual) & (whole > 0.7 * np.quantile(whole, 0.75))) > 0.015 and (
        usual > 0.7 * np.quantile(whole, 0.75)
    ):
        return occupied_band(part, 0.015, limit_line=True)
    return band


def _chances(part: Array, band: Band, width: float, model: Recognizer) -> Array:
    """The mean of the probabilities over the frames of the burst, resampled to that bandwidth."""
    signal = centred(part, band.centre, band.width / width)
    if len(signal) <= model.length:
        frames = np.pad(signal, (0, model.length - len(signal)))[None]
    else:
        count = min(math.ceil(2 * len(signal) / model.length) - 1, _MOST_FRAMES)
        starts = np.linspace(0, len(signal) - model.length, count).astype(np.intp)
        frames = signal[starts[:, None] + np.arange(model.length)]
    chances = model.predict_proba(frames)
    # A frame may fall in a pause or on one long tone. That says nothing against a modulation.
    says_nothing = np.isin(model.classes, NOT_MODULATED)
    modulated = chances[:, says_nothing].sum(1) < 0.5
    return np.asarray((chances[modulated] if modulated.mean() > 0.4 else chances).mean(0))
