"""A made-up task that needs an earlier turn, and untrained models."""

import itertools

import pytest
import torch

from pyneuro.dialogue import ARCHITECTURES, models
from pyneuro.dialogue.batches import Examples, Pair
from pyneuro.dialogue.vocabulary import Vocabulary

COLOURS = ["red", "green", "blue", "pink"]
THINGS = ["hat", "car", "bike", "door", "cup", "boat"]
FILLERS = ["nice", "i see", "good for you", "is that so", "well well"]
TINY = {"width": 32, "layers": 1, "max_turns": 3, "dropout": 0, "batch_size": 16}

every_model = pytest.mark.parametrize("kind", ARCHITECTURES)


def recall_task():
    """The last reply repeats a colour from three turns before."""
    return [
        [f"my {thing} is {colour}", filler, "which colour ?", f"it is {colour}"]
        for thing, filler, colour in itertools.product(THINGS, FILLERS, COLOURS)
    ]


def untrained(kind, layers=2):
    vocabulary = Vocabulary.learn(itertools.chain(*recall_task()), 300)
    return models.build(kind, vocabulary, models.Settings(64, layers, 0.1, 3, 12)).eval()


PAIRS = [
    Pair(("my hat is red", "good for you", "which colour ?"), "it is red"),
    Pair(("nice",), "my bike is green , well well"),
    Pair(("is that so , my boat is pink", "i"), "so"),
]


def batch_of(model, pairs=PAIRS):
    return Examples(pairs, model, cut_replies=False).batch(list(range(len(pairs))))


def seeded():
    return torch.Generator().manual_seed(0)


class Uncached:
    """The same model, which reads the whole reply again for each token."""

    def __init__(self, model):
        self.model, self.logits = model, model.logits

    def start(self, context, generator):
        first = self.model.start(context, generator)
        return first._replace(running=[context.new_empty(len(context), 0), *first.running])

    def advance(self, tokens, state):
        before, *first = state.running
        said = torch.cat([before, tokens], 1)
        features, _ = self.model.advance(said, models.State(state.given, first))
        return features[:, -1:], state._replace(running=[said, *first])
