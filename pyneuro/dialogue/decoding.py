"""The one decoder: greedy, beam and nucleus search, for batches of contexts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from pyneuro._base.arguments import require_whole
from pyneuro._torch.devices import evaluating, moved
from pyneuro.dialogue.batches import Batches, Examples, Pair
from pyneuro.dialogue.corpus import as_dialogues
from pyneuro.dialogue.models import ReplyModel, State
from pyneuro.dialogue.vocabulary import BLANK, END, PAD, START

_HYPOTHESES = 256  # in a batch
_OPTIONS = {"greedy": (), "beam": ("beam_size",), "nucleus": ("top_p", "temperature")}


@dataclass(frozen=True)
class Search:
    """Greedy search is a beam of 1. With `top_p`, each token is drawn instead."""

    max_tokens: int
    beam_size: int = 1
    top_p: float | None = None
    temperature: float = 1.0
    min_tokens: int = 1

    def __post_init__(self) -> None:
        require_whole("max_tokens", self.max_tokens, 1, 4096)
        require_whole("beam_size", self.beam_size, 1, _HYPOTHESES)
        if self.top_p is not None and not 0 < self.top_p <= 1:
            raise ValueError(f"top_p must be above 0 and at most 1. Got {self.top_p!r}.")
        if not 1e-3 <= self.temperature <= 1e3:
            raise ValueError(f"temperature must be from 0.001 to 1000. Got {self.temperature!r}.")


def replies(
    model: ReplyModel,
    contexts: Iterable[Any],
    *,
    method: str = "greedy",
    beam_size: int | None = None,
    top_p: float | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    seed: int = 0,
) -> list[str]:
    """The model's reply to each context, which is one text or a list of turns.

    `method` is "greedy", "beam" (of `beam_size`, 5) or "nucleus" (with `top_p` 0.9 and
    `temperature` 1). `seed` fixes the nucleus's draws, and those of a latent variable.
    """
    if isinstance(contexts, str):
        raise TypeError("contexts must be a list. For one reply, pass [text].")
    if (method := str(method).lower()) not in _OPTIONS:
        raise ValueError(f"method must be one of {', '.join(_OPTIONS)}. Got {method!r}.")
    given: dict[str, Any] = {"beam_size": beam_size, "top_p": top_p, "temperature": temperature}
    given = {name: value for name, value in given.items() if value is not None}
    if stray := given.keys() - set(_OPTIONS[method]):
        raise ValueError(f"{min(stray)} has no meaning in {method} search.")
    usual: Any = {"beam": {"beam_size": 5}, "nucleus": {"top_p": 0.9}}.get(method, {})
    how = Search(model.settings.max_tokens if max_tokens is None else max_tokens, **usual | given)
    dialogues = as_dialogues(([c] if isinstance(c, str) else c for c in contexts), "context")
    if not dialogues:
        return []
    examples = Examples([Pair(d.turns, "") for d in dialogues], model, cut_replies=True)
    batches, texts = Batches(examples, _HYPOTHESES // how.beam_size), [""] * len(examples)
    generator = torch.Generator().manual_seed(int(seed))
    with evaluating(model) as device:
        for rows, batch in zip(batches.rows, batches, strict=True):
            found = search(model, moved(batch.context, device), how, generator)
            for row, text in zip(rows, model.vocabulary.decode(found.tolist()), strict=True):
                texts[row] = text
    return texts


def search(model: ReplyModel, context: Tensor, how: Search, generator: torch.Generator) -> Tensor:
    """(n, max_tokens): for each context, the hypothesis with the best mean log probability.

    A hypothesis that has ended keeps its place in the beam, and grows by PAD at no cost. A
    context leaves the batch once all of its hypotheses have ended.
    """
    n, device = len(context), context.device
    state, found = model.start(context, generator), context.new_full((n, how.max_tokens), PAD)
    active = torch.arange(n, device=device)
    said = context.new_full((n, 1, 1), START)  # (contexts, hypotheses, tokens)
    totals = torch.zeros(n, 1, device=device)
    for step in range(how.max_tokens):
        last = said[:, :, -1]
        features, state = model.advance(last.reshape(-1, 1), state)
        logits = model.logits(features[:, 0]).view(*last.shape, -1)
        logits[..., [PAD, START, BLANK] + [END] * (step < how.min_tokens)] = -math.inf
        if how.beam_size == 1:
            tokens = logits.argmax(2) if how.top_p is None else _draw(logits[:, 0], how, generator)
            parents = torch.zeros_like(tokens)
        else:
            parents, tokens, totals = _extend(logits, said, totals, how.beam_size)
            said = said.gather(1, parents[..., None].expand(-1, -1, step + 1))
        said = torch.cat([said, tokens[..., None]], 2)
        goes_on = ((tokens != END) & (tokens != PAD)).any(1) & (step + 1 < how.max_tokens)
        if (all_go_on := bool(goes_on.all())) and how.beam_size == 1:
            continue
        rows = parents + last.shape[1] * torch.arange(len(active), device=device)[:, None]
        given = state.given
        if not all_go_on:
            found[active[~goes_on], : step + 1] = said[~goes_on, 0, 1:]
            active, said, totals, rows = (x[goes_on] for x in (active, said, totals, rows))
            if not len(active):
                break
            given = [x[goes_on] for x in given]
        running = [x.index_select(0, rows.flatten()) for x in state.running]
        state = State(given, running, state.position)
    return found


def _extend(
    logits: Tensor, said: Tensor, totals: Tensor, beam_size: int
) -> tuple[Tensor, Tensor, Tensor]:
    """The parent, last token and log probability of each context's best extensions, best first."""
    chances, tokens = logits.log_softmax(2).topk(beam_size)
    has_ended = (said[:, :, -1:] == END) | (said[:, :, -1:] == PAD)
    only_one = chances.new_tensor([0.0] + [-math.inf] * (beam_size - 1))
    totals = totals[..., None] + torch.where(has_ended, only_one, chances)
    tokens = tokens.masked_fill(has_ended, PAD)
    lengths = (said != PAD).sum(2, keepdim=True) - has_ended.long()
    best = (totals / lengths).flatten(1).topk(beam_size).indices
    return best // beam_size, tokens.flatten(1).gather(1, best), totals.flatten(1).gather(1, best)


def _draw(logits: Tensor, how: Search, generator: torch.Generator) -> Tensor:
    """(n, 1): a token from the fewest likely ones whose probabilities reach `top_p`."""
    chances, tokens = (logits / how.temperature).softmax(1).sort(1, descending=True)
    sums = chances.cumsum(1)
    last = torch.searchsorted(sums, sums[:, -1:] * (how.top_p or 1))
    point = torch.rand(len(logits), 1, generator=generator).to(sums) * sums.gather(1, last)
    return tokens.gather(1, torch.searchsorted(sums, point))
