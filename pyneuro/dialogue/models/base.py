"""What every reply model has: a vocabulary, tied embeddings, and a decoder that can go on."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pyneuro._base.arguments import require_whole
from pyneuro.dialogue.vocabulary import BLANK, PAD, START, Vocabulary

_SCORED_AT_ONCE = 2048  # tokens, each with a score for the whole vocabulary


@dataclass(frozen=True)
class Settings:
    width: int
    layers: int
    dropout: float
    max_turns: int  # of a context
    max_tokens: int  # of a turn

    def __post_init__(self) -> None:
        limits = {"width": 4096, "layers": 48, "max_turns": 64, "max_tokens": 1024}
        for name, most in limits.items():
            require_whole(name, getattr(self, name), 1, most)
        if self.width % 8:
            raise ValueError(f"width must be a multiple of 8. Got {self.width}.")
        if not 0 <= self.dropout < 1:
            raise ValueError(f"dropout must be at least 0, and below 1. Got {self.dropout!r}.")


class State(NamedTuple):
    """Where a decoder stands. The hypotheses of one context are neighbours, equal in number."""

    given: list[Tensor]  # a row for each context
    running: list[Tensor]  # a row for each hypothesis
    position: int = 0


class Stage(NamedTuple):
    """How a training step departs from plain likelihood."""

    word_dropout: float = 0.0
    is_pretraining: bool = False


class Terms(NamedTuple):
    """The parts of the loss, in nats, each summed over a batch."""

    nll: Tensor
    kl: Tensor | float = 0.0
    bag_of_words: Tensor | float = 0.0


class ReplyModel(nn.Module):
    """A model of the next turn. `history` has its training curves."""

    kind: ClassVar[str]
    default_layers: ClassVar[int]
    has_latent: ClassVar[bool] = False
    has_pretraining: ClassVar[bool] = False

    def __init__(self, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__()
        self.vocabulary, self.settings = vocabulary, settings
        self.history: list[dict[str, float]] = []
        self.fingerprints = torch.empty(0, dtype=torch.int64)  # of the training dialogues
        self.embedding = nn.Embedding(len(vocabulary), settings.width)
        nn.init.normal_(self.embedding.weight, std=0.5 * settings.width**-0.5)
        self.word_bias = nn.Parameter(torch.zeros(len(vocabulary)))
        self.final_norm = nn.LayerNorm(settings.width)
        self.dropout = nn.Dropout(settings.dropout)

    def start(self, context: Tensor, generator: torch.Generator | None = None) -> State:
        """Read contexts (n, turns, tokens). A latent variable is drawn from its prior."""
        raise NotImplementedError

    def advance(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """Take any number of further tokens (n, t). Gives features (n, t, width) of the next."""
        raise NotImplementedError

    def terms(self, context: Tensor, reply: Tensor, stage: Stage) -> Terms:
        """The parts of the loss for replies (n, tokens) to those contexts."""
        return Terms(self._nll(reply, self.start(context), stage).sum())

    def surprise(self, context: Tensor, reply: Tensor, generator: torch.Generator) -> Terms:
        """`nll` is -log p(reply | context), or with a latent variable an upper bound on it."""
        return self.terms(context, reply, Stage())

    def logits(self, features: Tensor) -> Tensor:
        """A score for each token of the vocabulary."""
        return functional.linear(self.final_norm(features), self.embedding.weight, self.word_bias)

    def _embed(self, tokens: Tensor) -> Tensor:
        vectors: Tensor = self.dropout(self.embedding(tokens) * self.settings.width**0.5)
        return vectors

    def _nll(self, reply: Tensor, state: State, stage: Stage) -> Tensor:
        """Of each reply."""
        seen = reply[:, :-1]
        if stage.word_dropout:
            dropped = torch.rand(seen.shape, device=seen.device) < stage.word_dropout
            seen = seen.masked_fill(dropped, BLANK)
        features, _ = self.advance(functional.pad(seen, (1, 0), value=START), state)
        is_token = reply != PAD
        parts = (torch.split(x[is_token], _SCORED_AT_ONCE) for x in (features, reply))
        losses = [
            functional.cross_entropy(self.logits(some), wanted, reduction="none")
            for some, wanted in zip(*parts, strict=True)
        ]
        return features.new_zeros(reply.shape).masked_scatter(is_token, torch.cat(losses)).sum(1)
