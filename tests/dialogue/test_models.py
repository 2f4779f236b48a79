import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import pad
from torch.testing import assert_close

from pyneuro import dialogue
from pyneuro.dialogue.batches import Batches, Examples, Pair
from pyneuro.dialogue.corpus import tidy
from pyneuro.dialogue.likelihood import Likelihood
from pyneuro.dialogue.models import Stage, hierarchical
from pyneuro.dialogue.vocabulary import END, N_MARKS, PAD, START
from tests.dialogue.samples import PAIRS, batch_of, every_model, seeded, untrained

pytestmark = pytest.mark.usefixtures("_no_gradients")


@pytest.fixture
def _no_gradients():
    with torch.no_grad():
        yield


@every_model
def test_no_future_token_reaches_a_prediction(kind):
    model = untrained(kind)
    context, reply = batch_of(model)
    state = model.start(context, seeded())
    changed = reply.clone()
    changed[:, 3:] = 77
    first, second = (model.advance(tokens, state)[0] for tokens in (reply, changed))
    assert torch.equal(first[:, :3], second[:, :3])
    assert (first[:, 3:] - second[:, 3:]).abs().amax(2).min() > 1e-3


@every_model
def test_padding_and_neighbours_change_nothing(kind):
    model, stage = untrained(kind), Stage(is_pretraining=True)  # z is not drawn
    context, reply = batch_of(model)
    padded = model.terms(
        pad(context, (0, 5, 0, 1), value=PAD), pad(reply, (0, 4), value=PAD), stage
    )
    alone = [model.terms(*batch_of(model, [pair]), stage) for pair in PAIRS]
    np.testing.assert_allclose(np.array(padded), np.array(alone).sum(0), rtol=1e-5)


@every_model
def test_the_loss_is_the_chain_rule_over_single_steps(kind):
    model = untrained(kind)
    if model.has_latent:  # a posterior equal to the prior, and one draw
        model.n_draws = 1
        for head in (model.prior[-1], model.posterior[-1]):
            head.weight.zero_(), head.bias.zero_()
    context, reply = batch_of(model, PAIRS[:1])
    state, nll, last = model.start(context, seeded()), 0, START
    for token in reply[0].tolist():
        features, state = model.advance(torch.tensor([[last]]), state)
        nll, last = nll - model.logits(features)[0, 0].log_softmax(0)[token], token
    assert last == END
    assert_close(model.surprise(context, reply, seeded()).nll, nll)
    scores = Likelihood(model, PAIRS[:1]).scores()
    assert scores["perplexity"] == pytest.approx(np.exp(float(nll) / 4), rel=1e-4)  # 3 words, 1 end


@every_model
def test_the_order_of_turns_and_of_words_matters(kind):
    model = untrained(kind)
    contexts = ("my hat", "nice"), ("nice", "my hat"), ("hat my", "nice")
    batches = (batch_of(model, [Pair(context, "it is red")]) for context in contexts)
    losses = [float(model.surprise(*batch, seeded()).nll) for batch in batches]
    assert np.diff(sorted(losses)).min() > 1e-4


def test_the_bound_closes_in_on_the_marginal_likelihood():
    model, generator = untrained("hvred", 1), seeded()
    model.prior[-1].bias[: model.latent] += 0.4
    context, reply = (x.expand(2000, *x.shape[1:]) for x in batch_of(model, PAIRS[:1]))
    from_prior = model._nll(reply, model.start(context, generator), Stage())
    exact, bounds = float(np.log(2000) - (-from_prior).logsumexp(0)), {}
    for model.n_draws in (1, 5, 50):
        found = model.surprise(context[:100], reply[:100], generator)
        bounds[model.n_draws] = float(found.nll) / 100
    assert bounds[1] == pytest.approx(
        float(model.terms(context, reply, Stage()).nll / 2000 + found.kl / 100), abs=0.5
    )
    assert bounds[1] > bounds[5] > bounds[50] == pytest.approx(exact, abs=0.2)
    assert bounds[1] > exact + 1


def test_kl_equals_torchs():
    q, p = torch.randn(2, 5, 8, generator=seeded())
    normals = (Normal(x[:, :4], (x[:, 4:] / 2).exp()) for x in (q, p))
    assert_close(hierarchical.gaussian_kl(q, p), kl_divergence(*normals).sum(1))


def test_the_recurrent_sublayer_is_the_only_difference():
    plain, recurrent = (untrained(k).state_dict() for k in ("transformer", "recurrent-transformer"))
    assert set(plain) == {name for name in recurrent if ".recurrent" not in name} != set(recurrent)


def test_long_and_empty_turns():
    model = untrained("hred")
    long = "my hat " * 500
    pairs = [Pair(("one", "two", "three", long + "is red"), long), Pair((), "nice")]
    context, reply = Examples(pairs, model, cut_replies=True).batch([0, 1])
    assert context.shape == (2, 3, 12)
    assert model.vocabulary.decode(context[0].tolist())[2].endswith("my hat is red")
    assert reply.shape == (2, 12)
    assert END not in reply[0]
    assert context[1].flatten().tolist() == [END] + [PAD] * 35
    assert len(dialogue.replies(model, ["", [], ["  ", long * 20]])) == 3


@given(st.integers(1, 700), st.integers(1, 9))
def test_a_pass_has_each_example_once(n, size):
    pairs = [Pair(("nice " * (i % 7),), "so " * (i % 5)) for i in range(n)]
    batches = Batches(Examples(pairs, untrained("hred", 1), cut_replies=True), size, n)
    assert sorted(np.concatenate(batches.rows)) == list(range(n))
    assert len(batches) == -(-n // size)
    if n > 500:
        assert np.mean([float((batch.reply != PAD).float().mean()) for batch in batches]) > 0.85


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"])))
def test_any_text_comes_back_from_the_vocabulary(text):
    vocabulary, text = untrained("hred", 1).vocabulary, tidy(f"<end> {text}")
    [tokens] = vocabulary.encode([text])
    assert N_MARKS <= min(tokens) <= max(tokens) < len(vocabulary)
    assert vocabulary.decode([tokens]) == [text]


def test_a_reply_cannot_steer_the_terminal():
    vocabulary = untrained("hred", 1).vocabulary
    assert vocabulary.decode(vocabulary.encode(["a\x1b[2Jb\nc"])) == ["a [2Jb c"]
