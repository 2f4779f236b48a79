"""Histograms of the instantaneous frequency, in which the tones of FSK can be counted."""

import torch
from torch import Tensor
from torch.nn import functional

from pyneuro.modulation.networks.views import soft_bins

_SPANS = (3, 6, 16)  # samples that are averaged: one of them suits the unknown symbol length
_BINS, _SPREADS = 28, 2.2
N_FEATURES = len(_SPANS) * (_BINS + 2)


def tone_features(x: Tensor, n_valid: Tensor) -> Tensor:
    """(n, N_FEATURES). Each histogram is centred, and scaled by the frequency's own spread."""
    turns = torch.view_as_real(x[:, 1:] * x[:, :-1].conj()).mT
    features = []
    for span in _SPANS:
        stride = span // 2 + 1
        real, imaginary = functional.avg_pool1d(turns, span, stride).unbind(1)
        frequency = torch.atan2(imaginary, real)
        ends = torch.arange(frequency.shape[1], device=x.device) * stride + span
        seen = (ends < n_valid) + 1e-6
        seen = seen / seen.sum(1, keepdim=True)
        frequency = frequency - (frequency * seen).sum(1, keepdim=True)
        spread = ((frequency.square() * seen).sum(1, keepdim=True) + 1e-6).sqrt()
        # A moment on the way between two tones says little about them.
        change = (frequency - frequency.roll(1, 1)) / spread
        steady = seen / (1 + (change / 0.2).square())
        share = steady.sum(1, keepdim=True)
        bins = soft_bins(frequency / spread + _SPREADS, _BINS, 2 * _SPREADS)
        histogram = (bins @ (steady / share)[:, :, None])[:, :, 0]
        features += [(histogram + 0.003).sqrt(), share, spread.log()]
    return torch.cat(features, 1)
