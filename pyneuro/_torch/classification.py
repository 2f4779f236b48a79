"""The loss and the scores of a classifier whose batches are (inputs, labels)."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from pyneuro._torch.devices import moved

Criterion: TypeAlias = Callable[[Tensor, Tensor], Tensor]  # (scores, labels)


def cross_entropy(model: nn.Module, batch: Any, step: int = 0) -> Tensor:
    return nn.functional.cross_entropy(model(batch[0]), batch[1].long())


def accuracy(model: nn.Module, batches: Iterable[Any], device: torch.device) -> float:
    """The share of labels that get the highest score. The model must be in evaluation mode."""
    right = total = 0
    with torch.no_grad():
        for batch in batches:
            inputs, labels = moved(batch[:2], device)
            right += int((model(inputs).argmax(1) == labels).sum())
            total += labels.numel()
    if not total:
        raise ValueError("There are no validation batches.")
    return right / total
