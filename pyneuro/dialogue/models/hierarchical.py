"""HRED, and its two relatives with a latent variable."""

import math

import torch
from torch import Tensor, nn

from pyneuro.dialogue.models.base import ReplyModel, Settings, Stage, State, Terms
from pyneuro.dialogue.vocabulary import END, PAD, Vocabulary

_LENGTH_GROUPS = 3
_LATENT_SHARE = 4  # the latent variable has width / this dimensions


class HRED(ReplyModel):
    """A GRU reads each turn, a second reads those vectors, and a third writes the reply."""

    kind, default_layers = "hred", 1

    def __init__(self, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__(vocabulary, settings)
        width, layers = settings.width, settings.layers
        self.hidden, self.latent = 2 * width, self.has_latent * width // _LATENT_SHARE
        self.turn_reader = nn.GRU(width, self.hidden, layers, batch_first=True)
        self.context_reader = nn.GRU(self.hidden, self.hidden, batch_first=True)
        self.writer = nn.GRU(width, self.hidden, layers, batch_first=True)
        # The condition sets the writer's first state, and joins its input and output at each step.
        self.to_state = nn.Linear(self.hidden + self.latent, layers * self.hidden)
        self.to_steps = nn.Linear(self.hidden + self.latent, 2 * width)
        self.to_features = nn.Linear(self.hidden, width)

    def start(self, context: Tensor, generator: torch.Generator | None = None) -> State:
        return self._state(self._read_context(context))

    def advance(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        [steps], [before] = state.given, state.running
        inward, outward = steps.repeat_interleave(len(tokens) // len(steps), 0)[:, None].chunk(2, 2)
        written, last = self.writer(
            self._embed(tokens) + inward, before.transpose(0, 1).contiguous()
        )
        features = self.to_features(self.dropout(written)) + outward
        return features, State([steps], [last.transpose(0, 1)], state.position + tokens.shape[1])

    def _state(self, condition: Tensor) -> State:
        first = self.to_state(condition).tanh().unflatten(1, (-1, self.hidden))
        return State([self.to_steps(condition)], [first])

    def _read_turns(self, turns: Tensor) -> Tensor:
        """(n, hidden): the state after each turn's last token.

        Turns of similar length are read together. A packed sequence would skip all padding, but
        on a CPU its backward pass takes time quadratic in the length.
        """
        lengths, order = (turns != PAD).sum(1).sort(stable=True)
        finals = []
        for rows, sizes in zip(*(x.chunk(_LENGTH_GROUPS) for x in (order, lengths)), strict=True):
            states, _ = self.turn_reader(self._embed(turns[rows, : int(sizes[-1])]))
            finals.append(_at_ends(states, sizes))
        return torch.cat(finals)[order.argsort()]

    def _read_context(self, context: Tensor) -> Tensor:
        is_turn = context[:, :, 0] != PAD
        vectors = self._read_turns(context[is_turn])
        spread = vectors.new_zeros(*is_turn.shape, self.hidden).index_put((is_turn,), vectors)
        states, _ = self.context_reader(self.dropout(spread))
        return _at_ends(states, is_turn.sum(1))


class HVRED(HRED):
    """HRED with a Gaussian z for each reply: a prior p(z | c), and a posterior q(z | c, reply)."""

    kind, has_latent = "hvred", True
    n_draws = 5

    def __init__(self, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__(vocabulary, settings)
        self.prior = _two_layers(self.hidden, settings.width, 2 * self.latent)
        self.posterior = _two_layers(2 * self.hidden, settings.width, 2 * self.latent)

    def start(self, context: Tensor, generator: torch.Generator | None = None) -> State:
        summary = self._read_context(context)
        return self._state(torch.cat([summary, _draw(self.prior(summary), generator)], 1))

    def terms(self, context: Tensor, reply: Tensor, stage: Stage) -> Terms:
        summary, prior, posterior = self._infer(context, reply)
        z = posterior[:, : self.latent] if stage.is_pretraining else _draw(posterior, None)
        condition = torch.cat([summary, z], 1)
        return Terms(
            self._nll(reply, self._state(condition), stage).sum(),
            gaussian_kl(posterior, prior).sum(),
            self._bag_of_words(condition, reply),
        )

    def surprise(self, context: Tensor, reply: Tensor, generator: torch.Generator) -> Terms:
        # The mean of p(reply | z) p(z) / q(z) over draws from q. Its log is a tighter bound than
        # the training loss, which would set these models further behind than they are.
        summary, prior, posterior = self._infer(context, reply)
        logs = []
        for _ in range(self.n_draws):
            z = _draw(posterior, generator)
            nll = self._nll(reply, self._state(torch.cat([summary, z], 1)), Stage())
            logs.append(_log_density(prior, z) - _log_density(posterior, z) - nll)
        bound = math.log(self.n_draws) - torch.stack(logs).logsumexp(0)
        return Terms(bound.sum(), gaussian_kl(posterior, prior).sum())

    def _infer(self, context: Tensor, reply: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        summary = self._read_context(context)
        posterior = self.posterior(torch.cat([summary, self._read_turns(reply)], 1))
        return summary, self.prior(summary), posterior

    def _bag_of_words(self, condition: Tensor, reply: Tensor) -> Tensor | float:
        return 0.0


class HCVRED(HVRED):
    """HVRED whose (c, z) must also predict the reply's words in any order, so that z is used."""

    kind, has_pretraining = "hcvred", True

    def __init__(self, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__(vocabulary, settings)
        self.to_bag = _two_layers(self.hidden + self.latent, self.hidden, settings.width)

    def _bag_of_words(self, condition: Tensor, reply: Tensor) -> Tensor:
        chances = self.logits(self.to_bag(condition)).log_softmax(1).gather(1, reply)
        return -(chances * ((reply != PAD) & (reply != END))).sum()


def gaussian_kl(q: Tensor, p: Tensor) -> Tensor:
    """KL(q || p) for each row, which holds the means and then the log variances."""
    (mean_q, log_q), (mean_p, log_p) = q.chunk(2, 1), p.chunk(2, 1)
    spread = (log_q - log_p).exp() + (mean_q - mean_p).square() * (-log_p).exp()
    return 0.5 * (log_p - log_q + spread - 1).sum(1)


def _log_density(gaussian: Tensor, z: Tensor) -> Tensor:
    """Up to a constant."""
    mean, log_variance = gaussian.chunk(2, 1)
    return -0.5 * (log_variance + (z - mean).square() * (-log_variance).exp()).sum(1)


def _draw(gaussian: Tensor, generator: torch.Generator | None) -> Tensor:
    mean, log_variance = gaussian.chunk(2, 1)
    return mean + (0.5 * log_variance).exp() * torch.randn(mean.shape, generator=generator).to(mean)


def _at_ends(states: Tensor, lengths: Tensor) -> Tensor:
    return states[torch.arange(len(states), device=states.device), lengths - 1]


def _two_layers(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, outputs))
