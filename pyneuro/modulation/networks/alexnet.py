"""AlexNet in one dimension, on raw I/Q."""

from collections.abc import Iterable

from torch import Tensor, nn

from pyneuro.modulation.networks.layers import channels_last, convolution, unit_power
from pyneuro.modulation.networks.recognizer import Recognizer


class AlexNet(Recognizer):
    """Convolutions of 64, 192, 384, 256 and 256 channels, then two dense layers of 1024.

    Batch normalisation stands for the local response normalisation and the dropout. The last
    pooling is the mean over time, since a modulation looks the same all along a frame. The
    first stride of 4 is shared between two layers, which keeps the phase that tells PSKs apart.
    """

    kind, learning_rate = "alexnet", 1e-2

    def __init__(self, classes: Iterable[str], width: float = 1.0) -> None:
        super().__init__(classes, width)
        a, b, c, d, dense = map(self.scaled, (64, 192, 384, 256, 1024))
        self.features = nn.Sequential(
            convolution(2, a, (1, 11), (1, 2)),
            nn.MaxPool2d((1, 3), (1, 2), (0, 1)),
            convolution(a, b, (1, 5), (1, 2)),
            nn.MaxPool2d((1, 3), (1, 2), (0, 1)),
            convolution(b, c, (1, 3)),
            convolution(c, d, (1, 3)),
            convolution(d, d, (1, 3)),
        )
        self.head = nn.Sequential(
            *(nn.Linear(d, dense), nn.BatchNorm1d(dense), nn.ReLU()),
            *(nn.Linear(dense, dense), nn.BatchNorm1d(dense), nn.ReLU()),
            nn.Linear(dense, len(self.classes)),
        )

    def forward(self, pairs: Tensor) -> Tensor:
        x = unit_power(pairs)
        scores: Tensor = self.head(self.features(channels_last([x[:, :1], x[:, 1:]])).mean((2, 3)))
        return scores
