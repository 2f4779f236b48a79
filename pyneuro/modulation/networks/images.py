"""GoogLeNet and deep ResNets, on short-time Fourier images."""

from collections.abc import Iterable
from typing import ClassVar

import torch
from torch import Tensor, nn

from pyneuro.modulation.networks.layers import Residual, channels_last, convolution, unit_power
from pyneuro.modulation.networks.recognizer import Recognizer
from pyneuro.modulation.networks.views import magnitude, power, powers_of

_WINDOW, _HOP, _PLANES = 64, 32, 7
# Each inception block's widths: 1x1; 3x3 and its reduction; 5x5 and its reduction; pooling.
_INCEPTION = (
    ((64, 96, 128, 16, 32, 32), (128, 128, 192, 32, 96, 64)),
    (
        (192, 96, 208, 16, 48, 64),
        (160, 112, 224, 24, 64, 64),
        (128, 128, 256, 24, 64, 64),
        (112, 144, 288, 32, 64, 64),
        (256, 160, 320, 32, 128, 128),
    ),
    ((256, 160, 320, 32, 128, 128), (384, 192, 384, 48, 128, 128)),
)


def fourier_images(pairs: Tensor) -> Tensor:
    """(n, 7, time, frequency): the transform of x with its phase, and spectrograms of its powers.

    The magnitude for x alone is the same for every PSK and QAM.
    """
    x = torch.complex(*unit_power(pairs).unbind(1))
    window = torch.hann_window(_WINDOW, device=x.device) * (8 / 3 / _WINDOW) ** 0.5
    pieces = torch.stack(powers_of(x, magnitude(x))).unfold(2, _WINDOW, _HOP)
    spectra = torch.fft.fft(pieces * window).roll(_WINDOW // 2, 3)
    return channels_last([spectra[0].real, spectra[0].imag, *(power(spectra) + 0.1).log()])


class _ImageNetwork(Recognizer):
    learning_rate = 1e-2
    features: nn.Module
    head: nn.Module

    def forward(self, pairs: Tensor) -> Tensor:
        scores: Tensor = self.head(self.features(fourier_images(pairs)).mean((2, 3)))
        return scores


class _Inception(nn.Module):
    def __init__(self, inputs: int, widths: list[int]) -> None:
        super().__init__()
        one, to_three, three, to_five, five, pooled = widths
        self.outputs = one + three + five + pooled
        branches: list[list[nn.Module]] = [
            [convolution(inputs, one, (1, 1))],
            [convolution(inputs, to_three, (1, 1)), convolution(to_three, three, (3, 3))],
            [convolution(inputs, to_five, (1, 1)), convolution(to_five, five, (5, 5))],
            [nn.MaxPool2d(3, 1, 1), convolution(inputs, pooled, (1, 1))],
        ]
        self.branches = nn.ModuleList(nn.Sequential(*branch) for branch in branches)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([branch(x) for branch in self.branches], dim=1)


class GoogLeNet(_ImageNetwork):
    """Nine inception blocks, with batch normalisation and without the auxiliary heads."""

    kind = "googlenet"

    def __init__(self, classes: Iterable[str], width: float = 1.0) -> None:
        super().__init__(classes, width)
        stem, channels = self.scaled(64), self.scaled(192)
        layers: list[nn.Module] = [
            convolution(_PLANES, stem, (3, 3), (2, 2)),
            convolution(stem, stem, (1, 1)),
            convolution(stem, channels, (3, 3)),
        ]
        for stage in _INCEPTION:
            layers.append(nn.MaxPool2d(3, 2, 1))
            for widths in stage:
                layers.append(block := _Inception(channels, [self.scaled(n) for n in widths]))
                channels = block.outputs
        self.features, self.head = nn.Sequential(*layers), nn.Linear(channels, len(self.classes))


class ResNet34(_ImageNetwork):
    """Four stages of 3, 4, 6 and 3 blocks, each of two convolutions."""

    kind = "resnet34"
    has_bottlenecks: ClassVar[bool] = False

    def __init__(self, classes: Iterable[str], width: float = 1.0) -> None:
        super().__init__(classes, width)
        channels = self.scaled(64)
        layers = [convolution(_PLANES, channels, (3, 3), (2, 2)), nn.MaxPool2d(3, 2, 1)]
        for stage, n_blocks in enumerate((3, 4, 6, 3)):
            base = self.scaled(64 << stage)
            outputs, inner = (4 * base, base) if self.has_bottlenecks else (base, None)
            for block in range(n_blocks):
                stride = (2, 2) if stage and not block else (1, 1)
                layers.append(Residual(channels, outputs, (3, 3), stride, inner))
                channels = outputs
        self.features, self.head = nn.Sequential(*layers), nn.Linear(channels, len(self.classes))


class ResNet50(ResNet34):
    """The same stages, with bottlenecks of three convolutions."""

    kind = "resnet50"
    has_bottlenecks = True
