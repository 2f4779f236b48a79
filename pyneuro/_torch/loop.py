"""The training loop. It knows nothing of the task: the caller gives the batches and the loss."""

import copy
import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import torch
from torch import Tensor, distributed, nn

from pyneuro._base.arguments import require_whole
from pyneuro._base.files import PathLike
from pyneuro._base.progress import progress_bar
from pyneuro._torch.devices import Device, choose_device, join_processes, moved
from pyneuro._torch.files import read_tensors, write_tensors
from pyneuro._torch.muon import Muon

Loss: TypeAlias = Callable[[Any, Any, int], Tensor]  # (model, batch, step)
Optimizer: TypeAlias = Literal["adamw", "muon", "sgd"]
History: TypeAlias = list[dict[str, float]]

_CHECKPOINT = "training checkpoint"
_WARM_UP = 0.1  # of all steps


@dataclass(frozen=True)
class Plan:
    """How to train. The rate rises to `learning_rate` and falls to 0, but SGD's is constant."""

    epochs: int
    learning_rate: float = 2e-3
    optimizer: Optimizer = "adamw"
    weight_decay: float = 0.02
    clip_norm: float = 2.0
    seed: int = 0

    def __post_init__(self) -> None:
        require_whole("epochs", self.epochs, 1)
        if not 0 < self.learning_rate < math.inf:
            raise ValueError(f"learning_rate must be above 0. Got {self.learning_rate!r}.")
        if self.optimizer not in ("adamw", "muon", "sgd"):
            raise ValueError(f"optimizer must be adamw, muon or sgd. Got {self.optimizer!r}.")

    def rate_at(self, progress: float) -> float:
        if self.optimizer == "sgd":
            return self.learning_rate
        return self.learning_rate * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))


def fit(
    model: nn.Module,
    batches: Callable[[int], Any],
    loss: Loss,
    plan: Plan,
    *,
    validate: Callable[[Any], Mapping[str, float]] | None = None,
    keep_lowest: str | None = None,
    checkpoint: PathLike | None = None,
    identity: str = "",
    device: Device = None,
    verbose: bool = False,
) -> History:
    """Train `model` in place, and leave it on the device in evaluation mode.

    `batches(epoch)` has a length and yields that epoch's batches. `validate(model)` gives scores
    that join each epoch's record, beside `epoch`, `loss` and the `cpu_seconds` so far. The model
    ends with the last epoch's weights, or those with which the score `keep_lowest` was lowest.

    `checkpoint` is written after each epoch. A run that finds it goes on from there, to the weights
    of an unbroken run. `identity` describes the data, so that another run's checkpoint is refused.

    Under `torchrun` the processes take the batches in turn, and average their gradients.
    """
    device = choose_device(device)
    rank, n_processes = join_processes(device)
    model.to(device)
    optimizer = _optimizer(model, plan)
    run = asdict(plan) | {"data": identity, "processes": n_processes}
    history: History = []
    best: dict[str, Tensor] = {}
    if checkpoint is not None and Path(checkpoint).exists():
        history, best = _resume(checkpoint, model, optimizer, run)
    objective: nn.Module = _Objective(model, loss)
    if n_processes > 1:
        if _mean_over_processes(len(history), device) != len(history):
            raise ValueError(f"Every process must see the same checkpoint at {checkpoint}.")
        objective = nn.parallel.DistributedDataParallel(objective, find_unused_parameters=True)
    started = time.process_time() - (history[-1]["cpu_seconds"] if history else 0)
    with (
        torch.random.fork_rng([device] if device.type == "cuda" else []),
        torch.enable_grad(),
        progress_bar("Training", shown=verbose and rank == 0) as report,
    ):
        for epoch in range(len(history), plan.epochs):
            # Each epoch has its own seed, so a checkpoint needs no generator's state.
            _seed(device, plan.seed, epoch, 0)
            source = batches(epoch)
            if not (n_steps := len(source) // n_processes):
                raise ValueError(
                    f"{len(source)} batches are too few for {n_processes} process(es)."
                )
            own_batches = _own_share(source, rank, n_processes, n_steps)
            first = next(own_batches)  # a loader has now drawn its order, the same in each process
            _seed(device, plan.seed, epoch, 1 + rank)
            model.train()
            total = 0.0
            for done, batch in enumerate(itertools.chain([first], own_batches), 1):
                step = epoch * n_steps + done - 1
                for group in optimizer.param_groups:
                    group["lr"] = plan.rate_at((step + 0.5) / (plan.epochs * n_steps))
                total += _descend(objective(moved(batch, device), step), model, optimizer, plan)
                if report:
                    report(step + 1, total / done, plan.epochs * n_steps)
            model.eval()
            if n_processes > 1:
                total = _mean_over_processes(total, device)
                for buffer in model.buffers():  # each has seen other batches
                    distributed.broadcast(buffer, 0)
            with torch.no_grad():
                scores = validate(model) if validate else {}
            spent = time.process_time() - started
            history.append(
                {"epoch": epoch + 1, "loss": total / n_steps, **scores, "cpu_seconds": spent}
            )
            if keep_lowest and scores[keep_lowest] <= min(at[keep_lowest] for at in history):
                best = copy.deepcopy(model.state_dict())
            if checkpoint is not None and rank == 0:
                _write_checkpoint(checkpoint, model, best, optimizer, run, history)
    if best:
        model.load_state_dict(best)
    model.eval()
    return history


class _Objective(nn.Module):
    """DistributedDataParallel watches only `forward`, and a loss may call any method."""

    def __init__(self, model: nn.Module, loss: Loss) -> None:
        super().__init__()
        self.model, self.loss = model, loss

    def forward(self, batch: Any, step: int) -> Tensor:
        return self.loss(self.model, batch, step)


def _optimizer(model: nn.Module, plan: Plan) -> torch.optim.Optimizer:
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    tables = {id(layer.weight) for layer in model.modules() if isinstance(layer, nn.Embedding)}
    # Biases, the scales of normalisation and embeddings are not maps between layers.
    matrices = {id(w) for w in weights if w.ndim > 1} - tables
    groups: list[dict[str, Any]] = [
        {"params": [w for w in weights if id(w) in matrices], "weight_decay": plan.weight_decay},
        {"params": [w for w in weights if id(w) not in matrices], "weight_decay": 0.0},
    ]
    if plan.optimizer == "sgd":
        return torch.optim.SGD(groups, plan.learning_rate, momentum=0.9)
    groups[0]["orthogonal"] = plan.optimizer == "muon"
    return Muon(groups, plan.learning_rate, betas=(0.9, 0.99), fused=True)


def _descend(loss: Tensor, model: nn.Module, optimizer: torch.optim.Optimizer, plan: Plan) -> float:
    torch.autograd.backward(loss)
    if not nn.utils.clip_grad_norm_(model.parameters(), plan.clip_norm).isfinite():
        raise ValueError(
            f"Training diverged: the loss is {loss.item():g}, and its gradient is not finite. "
            "Lower the learning rate, and check that the data holds no NaN."
        )
    optimizer.step()
    optimizer.zero_grad()
    return loss.item()


def _seed(device: torch.device, *keys: int) -> None:
    seed = int(np.random.SeedSequence(keys).generate_state(1)[0])
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)


def _own_share(source: Iterable[Any], rank: int, n_processes: int, n_steps: int) -> Iterator[Any]:
    stop = n_steps * n_processes
    if isinstance(source, Sequence):  # the others' batches need not be made
        return (source[index] for index in range(rank, stop, n_processes))
    return itertools.islice(source, rank, stop, n_processes)


def _mean_over_processes(value: float, device: torch.device) -> float:
    total = torch.tensor(float(value), dtype=torch.float64, device=device)
    distributed.all_reduce(total)
    return total.item() / distributed.get_world_size()


def _write_checkpoint(
    path: PathLike,
    model: nn.Module,
    best: dict[str, Tensor],
    optimizer: torch.optim.Optimizer,
    run: dict[str, Any],
    history: History,
) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    tensors |= {f"best/{name}": tensor for name, tensor in best.items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": tensor for name, tensor in state.items()}
    write_tensors(path, _CHECKPOINT, tensors, run=run, history=history)


def _resume(
    path: PathLike, model: nn.Module, optimizer: torch.optim.Optimizer, run: dict[str, Any]
) -> tuple[History, dict[str, Tensor]]:
    with read_tensors(path, _CHECKPOINT) as (tensors, header):
        for name, value in run.items():
            if (saved := header["run"][name]) != value:
                raise ValueError(
                    f"it is from a run with {name} {saved!r}, not {value!r}. "
                    "Name another file to start afresh."
                )
        owners: dict[str, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            owner, _, name = key.partition("/")
            owners.setdefault(owner, {})[name] = tensor
        model.load_state_dict(owners.pop("model"))
        best = owners.pop("best", {})
        state = {int(index): moments for index, moments in owners.items()}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        for weight, moments in optimizer.state.items():
            for name, moment in moments.items():
                if moment.ndim:  # the fused update takes a moment to lie as its weight does
                    moments[name] = torch.empty_like(weight).copy_(moment)
        return list(header["history"]), best
