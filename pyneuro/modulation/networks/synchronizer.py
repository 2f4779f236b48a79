"""A blind receiver for linear modulations: it finds the symbols, and draws their constellation.

Between its symbols every QAM looks like noise, so a network learns their orders slowly from the
waveform. The histogram of the symbols is what a likelihood test would use. Nothing here is learned.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from pyneuro.modulation.networks.views import magnitude, power, soft_bins

_RATES = (1 / 20, 0.3)  # symbols a sample
_ROLL_OFF = 0.35
_RADIAL_BINS, _HALFWAY_BINS, _PLANE_BINS = 32, 12, 12
_ORDERS = (2, 4, 8, 12, 16)  # of rotational symmetry
N_FEATURES = _RADIAL_BINS + _HALFWAY_BINS + _PLANE_BINS * (_PLANE_BINS + 1) // 2 + len(_ORDERS) + 4


def constellation_features(x: Tensor, n_valid: Tensor) -> Tensor:
    """(n, N_FEATURES) of frames with unit power, of which the first `n_valid` samples count."""
    symbols, halfway, seen, rate, line = find_symbols(x, n_valid)
    count = seen.sum(1, keepdim=True).clamp_min(1)
    gain = ((power(symbols) * seen).sum(1, keepdim=True) / count + 1e-12).rsqrt()
    radius, angle = magnitude(symbols) * gain, torch.atan2(symbols.imag, symbols.real)
    weight = radius.square() * seen
    # The m-th power of a constellation with m-fold symmetry is a tone at m times the carrier.
    turned = angle[:, None] * angle.new_tensor(_ORDERS)[:, None]
    tones = torch.complex(weight[:, None] * turned.cos(), weight[:, None] * turned.sin())
    strengths = power(torch.fft.fft(tones, 2 * tones.shape[2])).amax(2).sqrt() / count
    fourth = tones[:, _ORDERS.index(4)] * radius
    offset = _peak(power(torch.fft.fft(fourth, 4 * fourth.shape[1]))) / (4 * fourth.shape[1])
    angle = angle - _phase_along(fourth, offset) / 4 + math.pi / 4  # a square's corners
    across, up = (radius * angle.cos()).abs(), (radius * angle.sin()).abs()
    plane = (soft_bins(across, _PLANE_BINS, 1.4) * seen[:, None]) @ soft_bins(
        up, _PLANE_BINS, 1.4
    ).mT
    rows, columns = torch.triu_indices(_PLANE_BINS, _PLANE_BINS, device=x.device)
    histograms = [
        (soft_bins(radius, _RADIAL_BINS, 1.9) * seen[:, None]).sum(2),
        (soft_bins(magnitude(halfway) * gain, _HALFWAY_BINS, 2) * seen[:, None]).sum(2),
        (plane + plane.mT)[:, rows, columns],
    ]
    shares = (torch.cat(histograms, 1) / count + 0.01).sqrt()
    return torch.cat([shares, strengths, torch.cat([count, rate, line + 1, gain], 1).log()], 1)


def find_symbols(x: Tensor, n_valid: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """The matched filter's output at the symbols and halfway between them, (n, length / 4);
    which of those lie in the frame; the symbol rate; and the strength of its spectral line."""
    length = x.shape[1]
    spectrum, frequency = torch.fft.fft(x), torch.fft.fftfreq(length, device=x.device)
    density = _smooth(power(spectrum) / length, length // 64 | 1)
    far = (frequency.abs() > 0.3).to(density.dtype)
    noise = (density * far).sum(1, keepdim=True) / far.sum() + 0.01
    signal = (density - 1.5 * noise).clamp_min(0) * (1 - far) + 1e-9
    share = signal / signal.sum(1, keepdim=True)
    offset = frequency - (share * frequency).sum(1, keepdim=True)
    # A flat band of width R has variance R^2 / 12, and R is also its symbol rate.
    guess = (11 * (share * offset.square()).sum(1, keepdim=True)).sqrt()
    rate, first, line = _find_clock(spectrum, signal, density + noise, guess)
    edge = ((offset.abs() / rate - 0.5) / _ROLL_OFF + 0.5).clamp(0, 1)
    matched = spectrum * (math.pi / 2 * edge).cos()
    half = (length + 1) // 2
    doubled = torch.cat([matched[:, :half], torch.zeros_like(matched), matched[:, half:]], 1)
    fine = 2 * torch.fft.ifft(doubled)
    times = first + torch.arange(2 * (length // 4), device=x.device) / (2 * rate)
    position = (2 * times).clamp(0, 2 * length - 2)
    index = position.long()
    before = fine.gather(1, index)
    values = before + (fine.gather(1, index + 1) - before) * (position - index)
    seen = (times[:, ::2] > 0.5 / rate) & (times[:, ::2] < n_valid - 0.5 / rate)
    return values[:, ::2], values[:, 1::2], seen.to(rate.dtype), rate, line


def _find_clock(
    spectrum: Tensor, signal: Tensor, density: Tensor, guess: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The rate, the time of the first symbol, and the line's strength, from the line in |y|^2.

    The line comes from the two edges of the band, which y = x sqrt(signal) / density stresses.
    """
    length = spectrum.shape[1]
    filter_power = signal / density.square()
    energy = power(torch.fft.ifft(spectrum * filter_power.sqrt()))
    energy = energy - energy.mean(1, keepdim=True)
    lines = power(torch.fft.rfft(energy, 4 * length))
    # Without a line, `lines` would be the autocorrelation of y's spectrum.
    background = torch.fft.irfft(power(torch.fft.rfft(filter_power * density)), length)
    background = background + 0.003 * background[:, :1] + 1e-20
    low, high = (round(4 * length * rate) for rate in _RATES)
    bins = torch.arange(low, high, device=lines.device)
    strength = lines[:, low:high] / background[:, (bins + 2) // 4]
    surprise = ((bins / (4 * length) / guess).log() / 0.1).square() / 2
    best = (strength - surprise.clamp_max(10)).argmax(1, keepdim=True)
    rate = _peak(lines, best + low) / (4 * length)
    phase = _phase_along(torch.complex(energy, torch.zeros_like(energy)), rate)[:, :1]
    return rate, (-phase / (2 * math.pi)) % 1 / rate, strength.gather(1, best)


def _smooth(values: Tensor, width: int) -> Tensor:
    """A circular moving average."""
    wrapped = functional.pad(values[:, None], (width // 2 + 1, width // 2), mode="circular")[:, 0]
    sums = wrapped.double().cumsum(1)
    return ((sums[:, width:] - sums[:, :-width]) / width).to(values.dtype)


def _peak(values: Tensor, near: Tensor | None = None) -> Tensor:
    """Where a parabola through the largest value, or that at `near`, has its top."""
    at = values.argmax(1, keepdim=True) if near is None else near
    left, middle, right = (values.gather(1, (at + step) % values.shape[1]) for step in (-1, 0, 1))
    return at + ((right - left) / (4 * middle - 2 * left - 2 * right).clamp_min(1e-20)).clamp(-1, 1)


def _phase_along(tone: Tensor, frequency: Tensor) -> Tensor:
    """The phase, at each step, of the sinusoid of that frequency which fits `tone` best."""
    ramp = 2 * math.pi * frequency * torch.arange(tone.shape[1], device=tone.device)
    return ramp + (tone * torch.complex(ramp.cos(), -ramp.sin())).sum(1, keepdim=True).angle()
