"""Views of a complex signal in which modulations differ."""

import torch
from torch import Tensor


def power(x: Tensor) -> Tensor:
    return x.real.square() + x.imag.square()


def magnitude(x: Tensor) -> Tensor:
    return (power(x) + 1e-12).sqrt()  # torch's complex abs is several times slower


def powers_of(x: Tensor, size: Tensor) -> list[Tensor]:
    """x, then x to the powers 2, 4 and 8, then |x|^2. `size` is |x|.

    The m-th power of m-PSK has a spectral line, and |x|^2 has one at the symbol rate. The high
    powers take only the phase that far, or a few peaks would swamp them.
    """
    square, energy = x * x, size * size
    fourth = square * square * energy.reciprocal()
    eighth = fourth * fourth * (energy + 1e-6).reciprocal()
    return [x, square, fourth, eighth, torch.complex(energy - energy.mean(1, True), 0 * energy)]


def soft_bins(values: Tensor, count: int, top: float) -> Tensor:
    """(n, count, points): each value shared between the two nearest of `count` levels."""
    levels = torch.arange(count, device=values.device)[:, None]
    position = (values * ((count - 1) / top)).clamp(0, count - 1)
    return (position[:, None] - levels).abs_().neg_().add_(1).clamp_min_(0)
