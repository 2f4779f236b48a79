"""Several models on the same test dialogues, under one decoder and one scorer."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyneuro._base.arguments import require_whole
from pyneuro._base.files import PathLike
from pyneuro._base.types import Indices
from pyneuro.dialogue.batches import Pair, pairs_of
from pyneuro.dialogue.decoding import replies
from pyneuro.dialogue.likelihood import LONGEST_SCORED, Likelihood
from pyneuro.dialogue.models import ReplyModel
from pyneuro.dialogue.reading import given_dialogues
from pyneuro.dialogue.scores import bleu, distinct, similarities
from pyneuro.dialogue.vectors import word_vectors

_BASELINES = ("random reply", "constant reply")
_COLUMNS = {
    "perplexity": ("perplexity", ".1f"),
    "other_context_perplexity": ("other context", ".1f"),
    "kl": ("KL", ".2f"),
    "bleu": ("BLEU", ".2f"),
    "average": ("average", ".3f"),
    "greedy": ("greedy", ".3f"),
    "extrema": ("extrema", ".3f"),
    "distinct_1": ("distinct-1", ".3f"),
    "distinct_2": ("distinct-2", ".3f"),
}


@dataclass(frozen=True)
class Comparison:
    """`scores` and `replies` by name, baselines included, for the `contexts` and `references`.

    `bounded` names the models whose perplexities are upper bounds. `n_removed` test dialogues
    were left out because a model was trained on them.
    """

    scores: dict[str, dict[str, float]]
    bounded: list[str]
    n_removed: int
    contexts: list[tuple[str, ...]]
    references: list[str]
    replies: dict[str, list[str]]

    def __repr__(self) -> str:
        keys = [key for key in _COLUMNS if any(key in found for found in self.scores.values())]
        rows = [["", *(_COLUMNS[key][0] for key in keys)]]
        for name, found in self.scores.items():
            rows.append([name])
            for key in keys:
                mark = "<=" * (name in self.bounded and key.endswith("perplexity"))
                rows[-1].append(f"{mark}{found[key]:{_COLUMNS[key][1]}}" if key in found else "")
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]
        lines.append(f"{len(self.references):,} replies. Perplexity is for each word.")
        if self.bounded:
            lines.append("<= marks an upper bound, from a model with a latent variable.")
        if self.n_removed:
            lines.append(f"{self.n_removed:,} dialogue(s) were left out: they occur in training.")
        return "\n".join(lines)


def evaluate(
    models: ReplyModel | Mapping[str, ReplyModel],
    dialogues: PathLike | Iterable[Any],
    *,
    vectors: Any = None,
    max_replies: int | None = None,
    seed: int = 0,
    **decoding: Any,
) -> Comparison:
    """Score each model's replies to the test dialogues, beside a random and a constant reply.

    Dialogues that any of the models was trained on are left out. `vectors` adds the scores of
    `embedding_scores`. `max_replies` takes a random sample. `decoding` goes to `replies`.
    """
    named = {models.kind: models} if isinstance(models, ReplyModel) else dict(models)
    if not named or named.keys() & set(_BASELINES):
        raise ValueError(f"Give at least one model, and name none {' or '.join(_BASELINES)}.")
    if max_replies is not None:
        require_whole("max_replies", max_replies, 1)
    given = given_dialogues(dialogues)
    known = {number for model in named.values() for number in model.fingerprints.tolist()}
    if not (unseen := [one for one in given if one.fingerprint() not in known]):
        raise ValueError("Every test dialogue also occurs in training.")
    rng = np.random.default_rng(seed)
    pairs = pairs_of(unseen, max(model.settings.max_turns for model in named.values()))
    owners = np.repeat(np.arange(len(unseen)), [len(one.replies) for one in unseen])
    others = _from_other_dialogues(owners, rng)
    rows = np.sort(rng.permutation(len(pairs))[:max_replies])
    tested = [Pair(pairs[row].context, pairs[row].reply[:LONGEST_SCORED]) for row in rows]
    contexts, references = [pair.context for pair in tested], [pair.reply for pair in tested]
    if vectors is not None:  # a wrong name or file should fail before the work
        similarities(references, references, word_vectors(vectors, references))

    said = {name: replies(model, contexts, seed=seed, **decoding) for name, model in named.items()}
    said[_BASELINES[0]] = [pairs[others[row]].reply[:LONGEST_SCORED] for row in rows]
    said[_BASELINES[1]] = [Counter(references).most_common(1)[0][0]] * len(rows)
    scores: dict[str, dict[str, float]] = {name: {} for name in said}
    misled = [Pair(pairs[others[row]].context, pairs[row].reply) for row in rows]
    for name, model in named.items():
        scores[name] = Likelihood(model, tested).scores(seed)
        del scores[name]["loss"]  # for each token, so not comparable between vocabularies
        if len(unseen) > 1:
            confused = Likelihood(model, misled).scores(seed)
            scores[name]["other_context_perplexity"] = confused["perplexity"]
    everything = [text for texts in (references, *said.values()) for text in texts]
    look_up = None if vectors is None else word_vectors(vectors, everything)
    for name, texts in said.items():
        scores[name]["bleu"] = bleu(texts, references)
        scores[name] |= similarities(texts, references, look_up) if look_up else {}
        scores[name] |= {f"distinct_{n}": distinct(texts, n) for n in (1, 2)}
    bounded = [name for name, model in named.items() if model.has_latent]
    return Comparison(scores, bounded, len(given) - len(unseen), contexts, references, said)


def _from_other_dialogues(owners: Indices, rng: np.random.Generator) -> Indices:
    """For each pair, a random pair of another dialogue, if there is one. `owners` is sorted."""
    n, starts = len(owners), np.searchsorted(owners, owners)
    sizes = np.searchsorted(owners, owners, "right") - starts
    if sizes[0] == n:
        return rng.integers(n, size=n)
    return np.asarray((starts + sizes + rng.integers(n - sizes)) % n)
