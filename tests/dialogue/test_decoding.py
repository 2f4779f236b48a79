import math

import numpy as np
import pytest
import torch

from pyneuro import dialogue
from pyneuro.dialogue.decoding import Search, search
from pyneuro.dialogue.models import State
from pyneuro.dialogue.vocabulary import BLANK, END, PAD, START
from tests.dialogue.samples import PAIRS, Uncached, batch_of, every_model, seeded, untrained

SEARCHES = {"greedy": Search(10), "beam": Search(10, 3), "nucleus": Search(10, top_p=0.8)}


@every_model
@pytest.mark.parametrize("how", SEARCHES.values(), ids=SEARCHES)
@torch.no_grad()
def test_cached_and_uncached_decoding_agree(kind, how):
    model = untrained(kind).double()
    model.embedding.weight *= 0.3  # or a tied, untrained model would only repeat its input
    model.word_bias[END] = 0.3 if how.top_p is None else 4
    if "red" in kind:
        for name, weight in model.named_parameters():  # so that the context matters
            weight *= 0 if ".bias" in name else 4
    context = batch_of(model).context
    cached = search(model, context, how, seeded())
    assert torch.equal(cached, search(Uncached(model), context, how, seeded()))
    assert len({tuple(row) for row in cached.tolist()}) > 1


class Chain:
    """Each context names a table of the next token's logits, given the last two tokens."""

    def __init__(self, tables):
        self.tables = tables

    def start(self, context, generator):
        return State([context[:, 0, 0]], [torch.zeros(len(context), dtype=torch.int64)])

    def advance(self, tokens, state):
        which = state.given[0].repeat_interleave(len(tokens) // len(state.given[0]))
        logits = self.tables[which, state.running[0], tokens[:, 0]]
        return logits[:, None], State(state.given, [tokens[:, 0]])

    def logits(self, features):
        return features.clone()


def naive_beam(table, width, length):
    beam = [((0, START), 0.0)]
    for step in range(length):
        grown = []
        for said, total in beam:
            if said[-1] == END:
                grown.append((said, total))
                continue
            logits = table[said[-2:]].clone()
            logits[[PAD, START, BLANK] + [END] * (step == 0)] = -math.inf
            grown += [((*said, t), total + p) for t, p in enumerate(logits.log_softmax(0).tolist())]
        beam = sorted(grown, key=lambda one: -one[1] / (len(one[0]) - 2))[:width]
    return list(beam[0][0][2:])


@pytest.mark.parametrize("width", [1, 2, 4])
def test_batched_beam_search_equals_a_naive_one(width):
    tables = 1.5 * torch.randn(40, 9, 9, 9, generator=seeded())
    found = search(Chain(tables), torch.arange(40).view(-1, 1, 1), Search(8, width), seeded())
    expected = [naive_beam(table, width, 8) for table in tables]
    assert [[token for token in row if token != PAD] for row in found.tolist()] == expected
    assert len(set(map(len, expected))) > 3


def test_nucleus_draws_from_the_likeliest_tokens_in_proportion():
    logits = torch.tensor([1, 1, 1, 1, 0.15, 0.5, 0.05, 0.3]).log().expand(1, 8, 8, 8)
    contexts = torch.zeros(20_000, 1, 1, dtype=torch.int64)
    drawn = search(Chain(logits), contexts, Search(1, top_p=0.7), seeded())
    shares = np.bincount(drawn[:, 0], minlength=8) / len(drawn)
    np.testing.assert_allclose(shares, [0, 0, 0, 0, 0, 0.625, 0, 0.375], atol=0.01)


@pytest.mark.parametrize("method", ["greedy", "beam"])
def test_replies_come_in_the_order_of_the_contexts(method):
    model = untrained("recurrent-transformer").double()
    model.embedding.weight.data *= 0.3
    contexts = [pair.context for pair in PAIRS]
    alone = [dialogue.replies(model, [context], method=method)[0] for context in contexts]
    assert dialogue.replies(model.train(), contexts, method=method) == alone
    assert len(set(alone)) > 1
    assert model.training


def test_a_seed_fixes_the_draws():
    model = untrained("hvred")
    first, again, other = (
        dialogue.replies(model, ["hi"], method="nucleus", seed=s) for s in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "method must be"),
        ({"top_p": 0.5}, "top_p has no meaning in greedy"),
        ({"method": "beam", "beam_size": 0}, "beam_size must be"),
        ({"method": "nucleus", "top_p": 90}, "top_p must be"),
        ({"method": "nucleus", "temperature": 0}, "temperature must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        dialogue.replies(untrained("hred"), ["hi"], **options)
