"""Training a reply model from scratch."""

import math
import zlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pyneuro._base.arguments import require_whole
from pyneuro._base.files import PathLike
from pyneuro._torch.devices import Device, choose_device, join_processes
from pyneuro._torch.loop import Plan, fit
from pyneuro.dialogue import models
from pyneuro.dialogue.batches import Batch, Batches, Examples, pairs_of
from pyneuro.dialogue.corpus import Dialogue
from pyneuro.dialogue.likelihood import Likelihood
from pyneuro.dialogue.models import ReplyModel, Settings, Stage
from pyneuro.dialogue.reading import given_dialogues
from pyneuro.dialogue.vocabulary import SMALLEST, Vocabulary

_HELD_OUT, _MOST_HELD_OUT = 0.05, 1000
_FEWEST_STEPS, _USUAL_EPOCHS = 200, (10, 50)


def train(
    dialogues: PathLike | Iterable[Any],
    *,
    model: str = "recurrent-transformer",
    validation: PathLike | Iterable[Any] | None = None,
    width: int = 256,
    layers: int | None = None,
    vocabulary_size: int = 8000,
    max_turns: int = 5,
    max_tokens: int = 64,
    epochs: int | None = None,
    batch_size: int = 64,
    learning_rate: float = 4e-3,
    dropout: float = 0.1,
    word_dropout: float | None = None,
    annealing: float | None = None,
    pretraining: float | None = None,
    seed: int = 0,
    checkpoint: PathLike | None = None,
    device: Device = None,
    verbose: bool = False,
) -> ReplyModel:
    """Learn a vocabulary and a model from a file or a list of dialogues.

    The result has the weights of the epoch with the lowest validation loss. A run goes on from
    `checkpoint` if that file exists. docs/dialogue.md explains each option.
    """
    kind, device = models.architecture(model), choose_device(device)
    layers = kind.default_layers if layers is None else layers
    settings = Settings(width, layers, dropout, max_turns, max_tokens)
    plan = Plan(1 if epochs is None else epochs, learning_rate, "muon", seed=seed)
    word_dropout = _share("word_dropout", word_dropout, 0.25 * kind.has_latent)
    annealing = _share("annealing", annealing, 0.4, kind.has_latent)
    pretraining = _share("pretraining", pretraining, 0.1, kind.has_pretraining)
    if annealing + pretraining >= 1:
        raise ValueError(
            "annealing and pretraining are shares of the steps, and must sum to below 1."
        )
    require_whole("vocabulary_size", vocabulary_size, SMALLEST, 2**20)
    require_whole("batch_size", batch_size, 1)

    kept, held = _split(given_dialogues(dialogues), validation, seed)
    vocabulary = Vocabulary.learn((turn for one in kept for turn in one.turns), vocabulary_size)
    network = models.build(model, vocabulary, settings, seed)
    network.fingerprints = torch.tensor(sorted({one.fingerprint() for one in kept}))
    examples = Examples(pairs_of(kept, max_turns), network, cut_replies=True)
    counts = np.bincount(np.concatenate(examples.replies), minlength=len(vocabulary))
    network.word_bias.data.copy_(torch.from_numpy(np.log1p(counts)))  # it starts as a unigram model
    likelihood = Likelihood(network, pairs_of(held, max_turns))
    in_epoch = max(math.ceil(len(examples) / batch_size) // join_processes(device)[1], 1)
    if epochs is None:
        plan = replace(plan, epochs=int(np.clip(_FEWEST_STEPS // in_epoch, *_USUAL_EPOCHS)))
    n_steps = plan.epochs * in_epoch
    # A batch holds replies of one length. Its own mean would give short replies more weight.
    usual_tokens = min(batch_size, len(examples)) * float(examples.reply_lengths.mean())

    def loss(network: ReplyModel, batch: Batch, step: int) -> Tensor:
        since_pretraining = (step + 1) / n_steps - pretraining
        terms = network.terms(*batch, Stage(word_dropout, since_pretraining <= 0))
        kl_weight = min(max(since_pretraining, 0) / max(annealing, 1e-9), 1)
        return (terms.nll + kl_weight * terms.kl + terms.bag_of_words) / usual_tokens

    checksum = zlib.crc32(repr((kept, held, vocabulary.merges)).encode())
    recipe = f"{batch_size=}, {word_dropout=}, {annealing=}, {pretraining=}"
    network.history = fit(
        network,
        lambda epoch: Batches(examples, batch_size, (seed, epoch)),
        loss,
        plan,
        validate=lambda _: {f"validation_{k}": v for k, v in likelihood.scores(seed).items()},
        keep_lowest="validation_loss",
        checkpoint=checkpoint,
        identity=f"{kind.kind}, {settings}, {recipe}, on dialogues with checksum {checksum}",
        device=device,
        verbose=verbose,
    )
    return network


def _share(name: str, value: float | None, usual: float, applies: bool = True) -> float:
    if value is None:
        return usual * applies
    if not applies:
        raise ValueError(f"{name} has no meaning for this model.")
    if not 0 <= value < 1:
        raise ValueError(f"{name} must be at least 0, and below 1. Got {value!r}.")
    return value


def _split(
    dialogues: list[Dialogue], validation: PathLike | Iterable[Any] | None, seed: int
) -> tuple[list[Dialogue], list[Dialogue]]:
    """Those for training and those for validation. No dialogue is among both."""
    prints = [one.fingerprint() for one in dialogues]
    if validation is not None:
        known = set(prints)
        if held := [one for one in given_dialogues(validation) if one.fingerprint() not in known]:
            return dialogues, held
        raise ValueError("Every validation dialogue is also a training dialogue.")
    if len(unique := np.unique(prints)) < 2:
        raise ValueError("Training needs at least two different dialogues, as one is held out.")
    count = min(math.ceil(_HELD_OUT * len(unique)), _MOST_HELD_OUT)
    is_held = np.isin(prints, np.random.default_rng(seed).choice(unique, count, replace=False))
    return (
        [dialogues[at] for at in np.flatnonzero(~is_held)],
        [dialogues[at] for at in np.flatnonzero(is_held)],
    )
