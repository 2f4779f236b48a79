"""Choosing a device, and working with the other processes of `torchrun`."""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import torch
from torch import distributed

Device: TypeAlias = str | torch.device | None


def choose_device(device: Device = None) -> torch.device:
    """That device. By default CUDA if there is one, and under `torchrun` this process's own."""
    if device is None or device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        chosen = torch.device(device)
        if chosen.type == "cuda" and chosen.index is None and "LOCAL_RANK" in os.environ:
            chosen = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.empty(0, device=chosen)
    except (AssertionError, ImportError, RuntimeError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"The device {str(device)!r} cannot be used: {reason}") from None
    return chosen


def moved(batch: Any, device: torch.device) -> Any:
    """The batch, with its tensors on the device. Lists, tuples and dicts are looked into."""
    if isinstance(batch, torch.Tensor):
        return batch.to(device)
    if isinstance(batch, dict):
        return {name: moved(item, device) for name, item in batch.items()}
    if isinstance(batch, list | tuple):
        return getattr(batch, "_make", type(batch))(moved(item, device) for item in batch)
    return batch


@contextmanager
def evaluating(model: torch.nn.Module) -> Iterator[torch.device]:
    """Without dropout or gradients, for a while. Yields the model's device."""
    was_training = model.training
    try:
        with torch.no_grad():
            yield next(model.eval().parameters()).device
    finally:
        model.train(was_training)


def join_processes(device: torch.device) -> tuple[int, int]:
    """This process's rank, and the number of processes: (0, 1) unless `torchrun` started it."""
    if not distributed.is_available():
        return 0, 1
    if not distributed.is_initialized():
        if int(os.environ.get("WORLD_SIZE", "1")) == 1 or "RANK" not in os.environ:
            return 0, 1
        if device.type == "cuda":
            torch.cuda.set_device(device)
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        atexit.register(_leave_processes)
    return distributed.get_rank(), distributed.get_world_size()


def _leave_processes() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()


def is_first_process() -> bool:
    """Whether this is the one process that should print and write files."""
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank() == 0
    return os.environ.get("RANK", "0") == "0" or "WORLD_SIZE" not in os.environ
