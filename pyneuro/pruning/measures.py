"""A network's size and speed."""

import math
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from pyneuro.pruning.groups import Convolution

_FEWEST_RUNS, _MOST_RUNS, _SECONDS = 5, 200, 0.05


def operations(model: nn.Module, example: Tensor) -> int:
    """The multiply-adds of the convolutions and dense layers, for one example."""
    counts = []

    def count(layer: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        along = inputs[0] if getattr(layer, "transposed", False) else output
        counts.append(along.numel() * layer.weight[0].numel())

    with ExitStack() as hooks, torch.no_grad():
        for layer in model.modules():
            if isinstance(layer, Convolution | nn.Linear):
                hooks.enter_context(layer.register_forward_hook(count))
        model(example)
    return sum(counts) // len(example)


def latencies(models: Sequence[nn.Module], batch: Tensor, *, threads: int = 1) -> list[float]:
    """The seconds that each model, in evaluation mode, takes for the batch on its device.

    Other work on the machine only ever adds time, so the models run in turn and each one's
    shortest run counts. On one CPU thread the clock is that thread's own, which stops while it
    waits; Windows' is too coarse for that.
    """
    on_own_clock = batch.device.type == "cpu" and threads == 1 and sys.platform != "win32"
    clock = time.thread_time if on_own_clock else time.perf_counter

    def run(model: nn.Module) -> float:
        started = clock()
        model(batch)
        if batch.device.type != "cpu":
            torch.accelerator.synchronize(batch.device)
        return clock() - started

    with ExitStack() as undo, torch.no_grad():
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads)
        for model in models:
            for layer in model.modules():
                undo.callback(setattr, layer, "training", layer.training)
            run(model.eval())  # the first run chooses kernels and allocates
        best, spent = [math.inf] * len(models), 0.0
        for n_runs in range(1, _MOST_RUNS + 1):
            times = [run(model) for model in models]
            best, spent = list(map(min, best, times)), spent + sum(times)
            if n_runs >= _FEWEST_RUNS and spent >= _SECONDS * len(models):
                break
    return best
