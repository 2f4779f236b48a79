"""Layers that several networks use."""

from typing import TypeAlias

import torch
from torch import Tensor, nn

Size: TypeAlias = tuple[int, int]


def unit_power(pairs: Tensor) -> Tensor:
    return pairs * (2 * pairs.square().mean((1, 2), keepdim=True) + 1e-30).rsqrt()


def channels_last(channels: list[Tensor]) -> Tensor:
    """Planes (n, height, width) as one image (n, channels, height, width)."""
    return torch.stack(channels, dim=3).permute(0, 3, 1, 2)


def convolution(
    inputs: int, outputs: int, kernel: Size, stride: Size = (1, 1), *, relu: bool = True
) -> nn.Sequential:
    padding = ((kernel[0] - 1) // 2, (kernel[1] - 1) // 2)
    layers = [
        nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False),
        nn.BatchNorm2d(outputs),
    ]
    return nn.Sequential(*layers, *[nn.ReLU(inplace=True)] * relu)


class Residual(nn.Module):
    """relu(x + body(x)). With `inner`, the body is a bottleneck of that width."""

    def __init__(
        self, inputs: int, outputs: int, kernel: Size, stride: Size, inner: int | None = None
    ) -> None:
        super().__init__()
        if inner is None:
            body = [convolution(inputs, outputs, kernel, stride)]
            last = convolution(outputs, outputs, kernel, relu=False)
        else:
            body = [convolution(inputs, inner, (1, 1)), convolution(inner, inner, kernel, stride)]
            last = convolution(inner, outputs, (1, 1), relu=False)
        nn.init.constant_(last.get_parameter("1.weight"), 0.25)  # a deep stack starts shallow
        self.body = nn.Sequential(*body, last)
        self.shortcut: nn.Module = nn.Identity()
        if inputs != outputs or stride != (1, 1):
            self.shortcut = convolution(inputs, outputs, (1, 1), stride, relu=False)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.body(x) + self.shortcut(x))
