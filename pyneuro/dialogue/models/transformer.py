"""The Transformer, with or without a recurrent sublayer before each self-attention.

Each sublayer is x + f(norm(x)). Normalising first lets six layers train without a long warm-up.
"""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from pyneuro.dialogue.models.base import ReplyModel, Settings, State
from pyneuro.dialogue.vocabulary import PAD, Vocabulary


class _Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = next((n for n in (8, 4, 2) if width >= 32 * n), 1)
        self.norm = nn.LayerNorm(width)
        self.query, self.out = nn.Linear(width, width), nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)

    def entries(self, source: Tensor) -> Tensor:
        """Keys and values: (n, 2, heads, t, width / heads) from (n, t, width)."""
        entries: Tensor = self.key_value(source).unflatten(2, (2, self.heads, -1))
        return entries.permute(0, 2, 3, 1, 4)

    def forward(self, normed: Tensor, entries: Tensor, mask: Tensor | None) -> Tensor:
        # The hypotheses of one context ask together, so its entries are never copied.
        queries = self.query(normed).view(len(entries), -1, self.heads, entries.shape[-1])
        read = functional.scaled_dot_product_attention(
            queries.transpose(1, 2), entries[:, 0], entries[:, 1], mask
        )
        out: Tensor = self.out(read.transpose(1, 2).reshape(normed.shape))
        return out


class _Layer(nn.Module):
    def __init__(self, settings: Settings, *, is_recurrent: bool, is_decoder: bool) -> None:
        super().__init__()
        width, self.is_recurrent = settings.width, is_recurrent
        if is_recurrent:  # one way only, so padding and later tokens cannot reach back
            self.recurrent_norm = nn.LayerNorm(width)
            self.recurrent = nn.GRU(width, width, batch_first=True)
        self.own = _Attention(width)
        if is_decoder:
            self.cross = _Attention(width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.dropout = nn.Dropout(settings.dropout)

    def forward(
        self,
        x: Tensor,
        mask: Tensor | None,
        past: list[Tensor],
        context: tuple[Tensor, Tensor] | None = None,
    ) -> tuple[Tensor, list[Tensor]]:
        """`past` is empty, or the attention's entries so far, then the recurrent state if any."""
        kept = []
        if self.is_recurrent:
            before = past[1][None] if past else None
            sequence, last = self.recurrent(self.recurrent_norm(x), before)
            x, kept = x + self.dropout(sequence), [last[0]]
        entries = self.own.entries(normed := self.own.norm(x))
        if past:
            entries = torch.cat([past[0], entries], 3)
        x = x + self.dropout(self.own(normed, entries, mask))
        if context is not None:
            x = x + self.dropout(self.cross(self.cross.norm(x), *context))
        return x + self.dropout(self.feed_forward(x)), [entries, *kept]


class Transformer(ReplyModel):
    """The plain encoder and decoder, with sinusoidal positions. The context is one sequence."""

    kind, default_layers = "transformer", 6
    is_recurrent: ClassVar[bool] = False

    def __init__(self, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__(vocabulary, settings)
        self.turn_age = nn.Embedding(settings.max_turns, settings.width)
        nn.init.normal_(self.turn_age.weight, std=0.3)
        self.encoder, self.decoder = (
            nn.ModuleList(
                _Layer(settings, is_recurrent=self.is_recurrent, is_decoder=is_decoder)
                for _ in range(settings.layers)
            )
            for is_decoder in (False, True)
        )
        self.encoder_norm = nn.LayerNorm(settings.width)

    def start(self, context: Tensor, generator: torch.Generator | None = None) -> State:
        is_token, longest = context != PAD, context.shape[2]
        counts = is_token.sum((1, 2))
        # Where each token of the joined turns lies in the padded context.
        places = (~is_token).flatten(1).argsort(dim=1, stable=True)[:, : int(counts.max())]
        tokens = context.flatten(1).gather(1, places)
        ages = (is_token[:, :, 0].sum(1, keepdim=True) - 1 - places // longest).clamp_min(0)
        x = self._placed(tokens, places % longest) + self.turn_age(ages)
        mask = (tokens != PAD)[:, None, None]
        for layer in self.encoder:
            x, _ = layer(x, mask, [])
        x = self.encoder_norm(x)
        entries = [layer.cross.entries(x).contiguous() for layer in self.decoder]  # type: ignore[operator,union-attr]
        return State([mask, *entries], [])

    def advance(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        end = state.position + tokens.shape[1]
        places = torch.arange(end, device=tokens.device)
        own = places[state.position :]
        x, mask = self._placed(tokens, own), places <= own[:, None] if len(own) > 1 else None
        (context_mask, *entries), running, each = state.given, [], 1 + self.is_recurrent
        for at, layer in enumerate(self.decoder):
            past = state.running[at * each : (at + 1) * each]
            x, kept = layer(x, mask, past, (entries[at], context_mask))
            running += kept
        return x, State(state.given, running, end)

    def _placed(self, tokens: Tensor, places: Tensor) -> Tensor:
        x = self._embed(tokens)
        if self.is_recurrent:
            return x
        half = self.settings.width // 2
        angles = places[..., None] * 1000.0 ** (-torch.arange(half).to(x) / half)
        return x + 0.5 * torch.cat([angles.sin(), angles.cos()], -1)


class RecurrentTransformer(Transformer):
    """Each layer begins with a GRU, which gives it the order of the tokens."""

    kind, is_recurrent = "recurrent-transformer", True
