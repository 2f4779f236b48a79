"""How likely a model finds given replies."""

import math
from collections.abc import Sequence

import torch

from pyneuro._torch.devices import evaluating, moved
from pyneuro.dialogue.batches import Batches, Examples, Pair
from pyneuro.dialogue.corpus import WORD
from pyneuro.dialogue.models import ReplyModel

# A reply is cut as text, so that models with different vocabularies are scored on the same words.
LONGEST_SCORED = 1000  # characters


class Likelihood:
    """Scores one model on fixed pairs, as often as wanted."""

    def __init__(self, model: ReplyModel, pairs: Sequence[Pair]) -> None:
        pairs = [Pair(context, reply[:LONGEST_SCORED]) for context, reply in pairs]
        self.model, self.examples = model, Examples(pairs, model, cut_replies=False)
        self.n_words = count_words([pair.reply for pair in pairs])

    def scores(self, seed: int = 0) -> dict[str, float]:
        """`loss` for each token, `perplexity` for each word, and any `kl` for each reply.

        With a latent variable, the first two are upper bounds.
        """
        nll = kl = 0.0
        generator = torch.Generator().manual_seed(int(seed))
        with evaluating(self.model) as device:
            for batch in Batches(self.examples, 64):
                context, reply = moved(batch, device)
                terms = self.model.surprise(context, reply, generator)
                nll, kl = nll + float(terms.nll), kl + float(terms.kl)
        return {
            "loss": nll / int(self.examples.reply_lengths.sum()),
            "perplexity": math.exp(min(nll / self.n_words, 700)),
        } | ({"kl": kl / len(self.examples)} if self.model.has_latent else {})


def count_words(replies: Sequence[str]) -> int:
    """Words and punctuation marks, and one more for the end of each reply."""
    return sum(len(WORD.findall(reply)) + 1 for reply in replies)
