"""Rounds of cutting and recovery, and the choice among their results."""

import copy
import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, Literal

import torch
from torch import Tensor, distributed, nn

from pyneuro._base.arguments import require_whole
from pyneuro._base.progress import progress_bar
from pyneuro._torch.classification import Criterion, accuracy
from pyneuro._torch.devices import Device, choose_device, is_first_process, join_processes, moved
from pyneuro._torch.loop import Optimizer, Plan, fit
from pyneuro.pruning.cutting import MiscutError, cut, miscut_groups
from pyneuro.pruning.groups import Convolution, Graph, importances
from pyneuro.pruning.measures import latencies, operations
from pyneuro.pruning.schedules import Schedule

# The source paper's settings: prune(model, train_loader, val_loader, **PAPER).
PAPER: Mapping[str, Any] = MappingProxyType(
    {
        "cut": 32,
        "threshold": 0.04,
        "shrink": 0.86,
        "dense": False,
        "max_rounds": 60,
        "patience": 60,
        "recovery_epochs": 15,
        "second_try": 0,
        "optimizer": "sgd",
        "learning_rate": 1e-3,
    }
)
_RECOVERY_STEPS, _MOST_RECOVERY_EPOCHS = 300, 15
_IMPORTANCE_BATCHES = 8
_CHECKED_EXAMPLES = 4
_FINALISTS = 3


@dataclass(frozen=True, eq=False)
class PruningResult:
    """`model` is that of `history[best_round]`. Round 0 is the unpruned network.

    Each record of `history` has `round`, `accuracy`, `channels`, `parameters`, `operations`
    (multiply-adds for one example) and `latency` (seconds for one batch). `left_whole` says, by
    name, why a layer was not cut.
    """

    model: Any
    history: list[dict[str, float]]
    best_round: int
    max_accuracy_drop: float
    left_whole: dict[str, str]
    stop_reason: str

    def __str__(self) -> str:
        lines = ["round  accuracy  channels   parameters     operations     latency"]
        for at in self.history:
            lines.append(
                f"{at['round']:5}  {at['accuracy']:8.2%}  {at['channels']:8,}  "
                f"{at['parameters']:11,}  {at['operations']:13,}  {1000 * at['latency']:7.2f} ms"
                + "  chosen"
                * (at["round"] == self.best_round)
            )
        lines += [f"{name!r} was left whole: {why}." for name, why in self.left_whole.items()]
        share = self.history[self.best_round]["latency"] / self.history[0]["latency"]
        outcome = f"The result takes {share:.1%} of the unpruned time."
        if not self.best_round:
            outcome = "No round was both faster and accurate enough, so the result is unpruned."
        return "\n".join([*lines, f"Pruning stopped because {self.stop_reason}.", outcome])


@torch.inference_mode(False)
def prune(
    model: nn.Module,
    train_loader: Any,
    val_loader: Any,
    *,
    schedule: Literal["adaptive", "fixed"] = "adaptive",
    max_accuracy_drop: float = 0.01,
    cut: float | None = None,
    threshold: float | None = None,
    shrink: float = 0.86,
    round_to: int | None = None,
    dense: bool = True,
    keep: Iterable[str] = (),
    max_rounds: int = 20,
    patience: int = 2,
    recovery_epochs: int | None = None,
    second_try: int = 4,
    learning_rate: float = 2e-3,
    optimizer: Optimizer = "adamw",
    loss: Criterion = nn.functional.cross_entropy,
    latency_threads: int = 1,
    seed: int = 0,
    device: Device = None,
    verbose: bool = False,
) -> PruningResult:
    """The fastest narrower copy of a classifier that loses at most `max_accuracy_drop`.

    The loaders yield (inputs, labels), and can be read again and again. `model` is not changed.
    docs/pruning.md explains each option.
    """
    if not 0 <= max_accuracy_drop <= 1:
        raise ValueError(
            f"max_accuracy_drop is a share: 0.02 means two points. Got {max_accuracy_drop!r}."
        )
    for name, value, least in (
        ("max_rounds", max_rounds, 1),
        ("patience", patience, 1),
        ("latency_threads", latency_threads, 1),
        ("recovery_epochs", recovery_epochs or 0, 0),
        ("second_try", second_try, 0),
    ):
        require_whole(name, value, least)
    threshold = max_accuracy_drop / 2 if threshold is None else threshold
    cuts = Schedule(schedule, cut, threshold, shrink, round_to)
    device = choose_device(device)
    train_loader, val_loader = _readable(train_loader, "train"), _readable(val_loader, "val")
    if recovery_epochs is None:
        recovery_epochs = min(math.ceil(_RECOVERY_STEPS / len(train_loader)), _MOST_RECOVERY_EPOCHS)
    plan = Plan(recovery_epochs or 1, learning_rate, optimizer, weight_decay=0, seed=seed)
    with (
        torch.random.fork_rng([]),
        progress_bar("Pruning", max_rounds, shown=verbose and is_first_process()) as report,
    ):
        torch.default_generator.manual_seed(int(seed))  # of the loaders' orders
        job = _Job(model, train_loader, val_loader, loss, device, latency_threads, keep, dense)
        history = [job.record(0, job.score())]
        floor = history[0]["accuracy"] - max_accuracy_drop - 1e-12
        finalists, misses = {0: job.model}, 0
        stop_reason = f"it has run {max_rounds} rounds"
        for number in range(1, max_rounds + 1):
            cuts.observe(history[-1]["accuracy"])
            if not job.cut_once(cuts):
                if number == 1:
                    raise ValueError(job.why_nothing_is_cut())
                stop_reason = "no layer can be narrower"
                break
            if recovery_epochs:
                job.recover(replace(plan, seed=seed + number))
            score = job.score()
            if score < floor and recovery_epochs and second_try:
                longer = second_try * recovery_epochs
                job.recover(replace(plan, epochs=longer, seed=seed + max_rounds + number))
                score = job.score()
            history.append(job.record(number, score))
            misses = 0 if score >= floor else misses + 1
            if not misses:
                finalists[number] = job.model
                fastest = sorted(finalists, key=lambda n: history[n]["latency"])[:_FINALISTS]
                finalists = {n: finalists[n] for n in sorted({0, *fastest})}
            if report:
                report(number)
            if misses >= patience:
                stop_reason = f"accuracy was below the limit for {patience} round(s)"
                break
    # The rounds were timed minutes apart, so the choice rests on a race of the best ones.
    for number, seconds in zip(finalists, job.time(list(finalists.values())), strict=True):
        history[number]["latency"] = seconds
    best = min(finalists, key=lambda number: history[number]["latency"])
    pruned = _as_given(finalists[best], model)
    return PruningResult(pruned, history, best, max_accuracy_drop, job.left_whole, stop_reason)


class _Job:
    """The network as it now is, with the data to rank, train, score and time it on."""

    def __init__(
        self,
        model: nn.Module,
        train_loader: Any,
        val_loader: Any,
        loss: Criterion,
        device: torch.device,
        threads: int,
        keep: Iterable[str],
        dense: bool,
    ) -> None:
        if not isinstance(model, nn.Module) or isinstance(model, torch.jit.ScriptModule):
            raise TypeError(f"prune takes a plain torch.nn.Module, not a {type(model).__name__}.")
        self.train_loader, self.val_loader, self.loss = train_loader, val_loader, loss
        self.device, self.threads, self.dense = device, threads, dense
        self.model = copy.deepcopy(model).to(device).eval()
        for weight in self.model.parameters():
            weight.requires_grad_(weight.is_floating_point())
        self.keep = [keep] if isinstance(keep, str) else list(keep)
        if unknown := set(self.keep) - dict(model.named_modules()).keys():
            raise ValueError(f"keep names {min(unknown)!r}, which is not a layer of the model.")
        self.left_whole: dict[str, str] = {}
        self.batch = self._first_inputs()
        self.example = self.batch[:_CHECKED_EXAMPLES]

    def _first_inputs(self) -> Tensor:
        batch = next(iter(self.val_loader))
        pair = batch[:2] if isinstance(batch, list | tuple) else ()
        if len(pair) < 2 or not all(isinstance(part, Tensor) for part in pair):
            raise ValueError("The loaders must yield (inputs, labels): two tensors.")
        inputs, labels = moved(pair, self.device)
        with torch.no_grad():
            scores = self.model(inputs)
        if not isinstance(scores, Tensor) or scores.ndim < 2 or scores.shape[1] < 2:
            raise ValueError(
                "The model must return one tensor, with a score for each of its classes."
            )
        if labels.shape != (wanted := scores[:, 0].shape):
            raise ValueError(
                f"The labels must be the classes' numbers, with shape {tuple(wanted)}. "
                f"Got {tuple(labels.shape)}."
            )
        if not scores.isfinite().all():
            raise ValueError("The model gives NaN or infinity on the first validation batch.")
        return torch.as_tensor(inputs)

    def cut_once(self, schedule: Schedule) -> bool:
        """False if there was nothing left to cut."""
        graph = Graph(self.model, self.example)
        for group in (groups := graph.groups()):
            if obstacle := graph.obstacle(group):
                self.left_whole[group.name] = obstacle
            elif any(graph.narrows(group, name) for name in self.keep):
                self.left_whole[group.name] = "keep names it, or a layer tied to it"
            elif group.is_dense and not self.dense:
                self.left_whole[group.name] = "it is dense, and dense=False"
        groups = [group for group in groups if group.name not in self.left_whole]
        if not groups:
            return False
        batches = itertools.islice(self.train_loader, _IMPORTANCE_BATCHES)
        ranks = importances(graph, groups, (moved(b[:2], self.device) for b in batches), self._loss)
        ranks = {name: self._of_first_process(rank) for name, rank in ranks.items()}
        schedule.begin_round(groups)
        while cuts := schedule.choose(groups, ranks):
            try:
                self.model = cut(graph, self.example, cuts)
            except MiscutError as error:
                self.left_whole |= miscut_groups(graph, self.example, cuts, error)
                groups = [group for group in groups if group.name not in self.left_whole]
                if not schedule.choose(groups, ranks):
                    schedule.begin_round(groups)
            else:
                return True
        return False

    def why_nothing_is_cut(self) -> str:
        reasons = "; ".join(f"{name!r}: {why}" for name, why in self.left_whole.items())
        return "Nothing in this model can be pruned. " + (
            f"{reasons}."
            if reasons
            else "It has no convolution or dense layer that can be narrower."
        )

    def recover(self, plan: Plan) -> None:
        def loss(model: nn.Module, batch: Any, _: int) -> Tensor:
            if model.training != (len(batch[0]) > 1):  # batch normalisation needs two examples
                model.train(not model.training)
            return self._loss(model(batch[0]), batch[1])

        fit(self.model, lambda _: self.train_loader, loss, plan, device=self.device)

    def _loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        return self.loss(scores, labels.long())

    def score(self) -> float:
        score = accuracy(self.model, self.val_loader, self.device)
        return self._of_first_process(torch.tensor(score, dtype=torch.float64)).item()

    def record(self, number: int, score: float) -> dict[str, float]:
        layers = [m for m in self.model.modules() if isinstance(m, Convolution | nn.Linear)]
        return {
            "round": number,
            "accuracy": score,
            "channels": sum(
                m.out_features if isinstance(m, nn.Linear) else m.out_channels for m in layers
            ),
            "parameters": sum(weight.numel() for weight in self.model.parameters()),
            "operations": operations(self.model, self.example),
            "latency": self.time([self.model])[0],
        }

    def time(self, models: list[nn.Module]) -> list[float]:
        seconds = torch.tensor(latencies(models, self.batch, threads=self.threads))
        return self._of_first_process(seconds).tolist()

    def _of_first_process(self, values: Tensor) -> Tensor:
        """Under `torchrun`, every process must come to the same decisions."""
        if join_processes(self.device)[1] > 1:
            distributed.broadcast(values := values.to(self.device), 0)
        return values.cpu()


def _readable(loader: Any, name: str) -> Any:
    """A loader with a length, which can be read more than once."""
    try:
        count = len(loader)
    except TypeError:
        count = len(loader := list(loader))
    if not count:
        raise ValueError(f"{name}_loader has no batches.")
    return loader


def _as_given(pruned: nn.Module, model: nn.Module) -> nn.Module:
    """The result lies where the caller's model does, and the same weights are frozen."""
    given = dict(model.named_parameters(remove_duplicate=False))
    for name, weight in pruned.named_parameters():
        weight.requires_grad_(given[name].requires_grad)
    return pruned.to(next(model.parameters()).device).eval()
