"""Run by torchrun. Each process saves what it ends with."""

import os
import sys

import torch
from torch import nn

from pyneuro import pruning
from pyneuro._torch.classification import cross_entropy
from pyneuro._torch.loop import Plan, fit


def task():
    torch.manual_seed(0)
    inputs = torch.randn(256, 6)
    return (
        nn.Sequential(nn.Linear(6, 32), nn.Tanh(), nn.Linear(32, 3)),
        inputs,
        inputs[:, :3].argmax(1),
    )


def in_batches(inputs, labels, size):
    return list(zip(inputs.split(size), labels.split(size), strict=True))


PLAN = Plan(3, 0.02)

if __name__ == "__main__":
    stem = f"{sys.argv[1]}/{os.environ['RANK']}"
    model, inputs, labels = task()
    batches = in_batches(inputs, labels, 16)
    fit(
        model, lambda _: batches, cross_entropy, PLAN, checkpoint=f"{stem}.checkpoint", device="cpu"
    )
    pruning.save(model, f"{stem}.trained")
    result = pruning.prune(
        model, batches, batches, max_accuracy_drop=1, max_rounds=2, recovery_epochs=1, device="cpu"
    )
    pruning.save(result.model, f"{stem}.pruned")
