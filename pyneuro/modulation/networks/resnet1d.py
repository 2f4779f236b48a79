"""A small 1-D ResNet on the waveform and the spectra of its powers, and the default network."""

from collections.abc import Iterable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from pyneuro.modulation.networks import synchronizer, tones
from pyneuro.modulation.networks.layers import Residual, channels_last, convolution, unit_power
from pyneuro.modulation.networks.recognizer import Recognizer
from pyneuro.modulation.networks.views import magnitude, power, powers_of


class ResNet1d(Recognizer):
    """One stack reads I, Q, the amplitude and the frequency; another reads five spectra.

    Zeros at the end of a frame count as padding, so a short burst needs no other treatment.
    """

    kind, learning_rate = "resnet1d", 1e-2

    def __init__(self, classes: Iterable[str], width: float = 1.0) -> None:
        super().__init__(classes, width)
        self.hidden = hidden = self.scaled(96)
        self.waveform = self._stack(5, 4, [self.scaled(n) for n in (32, 40, 48, 56)])
        self.spectra = self._stack(5, 8, [self.scaled(n) for n in (16, 24, 32)])
        # Separate layers, summed, are one layer on the joined features, but can be pruned.
        self.from_mean = nn.Linear(self.scaled(56), hidden, bias=False)
        self.from_rms = nn.Linear(self.scaled(56), hidden, bias=False)
        self.from_peaks = nn.Linear(self.scaled(32), hidden, bias=False)
        self.head = nn.Sequential(
            *(nn.BatchNorm1d(hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU()),
            nn.Linear(hidden, len(self.classes)),
        )

    @staticmethod
    def _stack(inputs: int, stride: int, widths: list[int]) -> nn.Sequential:
        blocks = [Residual(a, b, (1, 3), (1, 2)) for a, b in pairwise(widths)]
        return nn.Sequential(convolution(inputs, widths[0], (1, 9), (1, stride)), *blocks)

    def forward(self, pairs: Tensor) -> Tensor:
        length = pairs.shape[2]
        places = torch.arange(1, length + 1, device=pairs.device, dtype=pairs.dtype)
        n_valid = (pairs.abs().sum(1).sign() * places).amax(1, keepdim=True).clamp_min(1)
        x = torch.complex(*(unit_power(pairs) * (n_valid[:, None] / length).sqrt()).unbind(1))
        scores: Tensor = self.head(self._evidence(x, n_valid))
        return scores

    def _evidence(self, x: Tensor, n_valid: Tensor) -> Tensor:
        size = magnitude(x)
        turn = x * x.roll(1, 1).conj() * (size * size.roll(1, 1) + 0.05).reciprocal()
        planes = [x.real, x.imag, size, turn.real, 2 * turn.imag]
        along = self.waveform(channels_last([plane[:, None] for plane in planes]))[:, :, 0]
        steps = torch.arange(along.shape[2], device=x.device)
        weights = (n_valid / x.shape[1] * along.shape[2] - steps).clamp(0, 1)
        weights = (weights / weights.sum(1, keepdim=True))[:, None]
        mean, rms = (along * weights).sum(2), ((along.square() * weights).sum(2) + 1e-5).sqrt()
        spectra = power(torch.fft.fft(torch.stack(powers_of(x, size)))) / n_valid
        spectra = (spectra + 1).log().roll(x.shape[1] // 2, 2)
        lines = self.spectra(channels_last(list(spectra[:, :, None])))
        peaks = functional.adaptive_max_pool2d(lines, 1).flatten(1)
        evidence: Tensor = self.from_mean(mean) + self.from_rms(rms) + self.from_peaks(peaks)
        return evidence


class SyncNet(ResNet1d):
    """The 1-D ResNet, which also sees the symbols and tones that a blind receiver finds."""

    kind = "syncnet"

    def __init__(self, classes: Iterable[str], width: float = 1.0) -> None:
        super().__init__(classes, width)
        n_features = synchronizer.N_FEATURES + tones.N_FEATURES
        self.from_symbols = nn.Sequential(
            nn.BatchNorm1d(n_features, affine=False),
            *(nn.Linear(n_features, self.hidden), nn.ReLU()),
            nn.Linear(self.hidden, self.hidden, bias=False),
        )

    def _evidence(self, x: Tensor, n_valid: Tensor) -> Tensor:
        features = synchronizer.constellation_features(x, n_valid), tones.tone_features(x, n_valid)
        symbols: Tensor = self.from_symbols(torch.cat(features, 1))
        return super()._evidence(x, n_valid) + symbols
