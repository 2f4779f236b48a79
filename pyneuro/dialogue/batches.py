"""The one data path: pairs of a context and a reply, in batches of similar length."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pyneuro._base.types import Indices
from pyneuro.dialogue.corpus import Dialogue
from pyneuro.dialogue.models import ReplyModel
from pyneuro.dialogue.vocabulary import END, PAD

_STRIPES = 8  # of reply length, in a pool of _STRIPES ** 2 batches
_TEXTS_AT_ONCE = 10_000


class Pair(NamedTuple):
    context: tuple[str, ...]
    reply: str


class Batch(NamedTuple):
    context: Tensor  # (n, turns, tokens): the oldest turn first, each closed by END, then PAD
    reply: Tensor  # (n, tokens)


def pairs_of(dialogues: Sequence[Dialogue], max_turns: int) -> list[Pair]:
    return [
        Pair(dialogue.turns[max(at - max_turns, 0) : at], dialogue.turns[at])
        for dialogue in dialogues
        for at in dialogue.replies
    ]


class Examples:
    """Pairs as a model reads them.

    A context keeps its last turns, and a turn its last tokens. With `cut_replies` a long reply
    keeps its first tokens, and gets no END, so that the model does not learn to break off.
    """

    def __init__(self, pairs: Sequence[Pair], model: ReplyModel, *, cut_replies: bool) -> None:
        max_turns, limit = model.settings.max_turns, model.settings.max_tokens
        contexts = [pair.context[-max_turns:] or ("",) for pair in pairs]
        texts = [turn for context in contexts for turn in context] + [p.reply for p in pairs]
        texts = list(dict.fromkeys(texts))
        tokens: dict[str, Indices] = {}
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            some = texts[start : start + _TEXTS_AT_ONCE]
            rows = (np.array([*row, END]) for row in model.vocabulary.encode(some))
            tokens.update(zip(some, rows, strict=True))
        self.contexts = [[tokens[turn][-limit:] for turn in context] for context in contexts]
        self.replies = [tokens[pair.reply][: limit if cut_replies else None] for pair in pairs]
        self.context_lengths = np.array([sum(map(len, turns)) for turns in self.contexts])
        self.reply_lengths = np.array([len(reply) for reply in self.replies])

    def __len__(self) -> int:
        return len(self.replies)

    def batch(self, rows: Indices) -> Batch:
        contexts = [self.contexts[row] for row in rows]
        longest = max(len(turn) for turns in contexts for turn in turns)
        context = np.full((len(rows), max(map(len, contexts)), longest), PAD)
        reply = np.full((len(rows), self.reply_lengths[rows].max()), PAD)
        for at, row in enumerate(rows):
            reply[at, : self.reply_lengths[row]] = self.replies[row]
            for place, turn in enumerate(contexts[at]):
                context[at, place, : len(turn)] = turn
        return Batch(torch.from_numpy(context), torch.from_numpy(reply))


class Batches(Sequence[Batch]):
    """One pass, in an order that only `seed` decides. `rows[i]` are the examples of batch i."""

    def __init__(self, examples: Examples, size: int, seed: Any = 0) -> None:
        rng = np.random.default_rng(seed)
        self.examples = examples
        rows: list[Indices] = []
        for pool in _runs(rng.permutation(len(examples)), size * _STRIPES**2):
            by_reply = pool[np.argsort(examples.reply_lengths[pool], kind="stable")]
            for stripe in _runs(by_reply, size * math.ceil(math.sqrt(len(pool) / size))):
                by_context = np.argsort(examples.context_lengths[stripe], kind="stable")
                rows += _runs(stripe[by_context], size)
        self.rows = [rows[at] for at in rng.permutation(len(rows))]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        return self.examples.batch(self.rows[index])


def _runs(items: Indices, size: int) -> list[Indices]:
    return np.split(items, range(size, len(items), size))
