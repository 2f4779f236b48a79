"""Scores of replies, from their text alone."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pyneuro._base.extras import import_extra
from pyneuro._base.types import Floats
from pyneuro.dialogue.corpus import WORD
from pyneuro.dialogue.vectors import Lookup, Sentence, word_vectors


def embedding_scores(
    replies: Iterable[Sentence], references: Iterable[Sentence], vectors: Any
) -> dict[str, float]:
    """The mean "average", "greedy" and "extrema" similarity of each reply to its reference.

    `vectors` is a mapping from words to vectors, a GloVe, word2vec or fastText file, or the name or
    folder of a Hugging Face model. Unknown words are skipped. A reply with no known word scores 0,
    and a reference with none is left out.
    """
    said, wanted = _matched(replies, references)
    return similarities(said, wanted, word_vectors(vectors, said + wanted))


def similarities(
    replies: Sequence[Sentence], references: Sequence[Sentence], look_up: Lookup
) -> dict[str, float]:
    rows = [
        _similarities(look_up(reply), wanted)
        for reply, reference in zip(replies, references, strict=True)
        if len(wanted := look_up(reference))
    ]
    if not rows:
        raise ValueError("The word vectors know no word of the references.")
    if not np.isfinite(means := np.mean(rows, 0)).all():
        raise ValueError("Some word vectors hold NaN or infinity.")
    return dict(zip(("average", "greedy", "extrema"), means.tolist(), strict=True))


def bleu(replies: Iterable[str], references: Iterable[str]) -> float:
    """Corpus BLEU-4 from 0 to 100, by sacrebleu in lower case."""
    said, wanted = _matched(replies, references)
    # `force` stops a warning about text that is already split into words, as DailyDialog's is.
    metric = import_extra("sacrebleu", "torch").BLEU(lowercase=True, force=True)
    return float(metric.corpus_score(said, [wanted]).score)


def distinct(replies: Iterable[str], n: int = 1) -> float:
    """The share of different n-grams among all those of all replies, in lower case."""
    if isinstance(replies, str) or n < 1:
        raise ValueError("distinct takes a list of replies, and an n from 1.")
    sentences = (WORD.findall(reply.lower()) for reply in replies)
    grams = [tuple(words[at : at + n]) for words in sentences for at in range(len(words) - n + 1)]
    return len(set(grams)) / max(len(grams), 1)


def _matched(replies: Iterable[Any], references: Iterable[Any]) -> tuple[list[Any], list[Any]]:
    said, wanted = ([x] if isinstance(x, str) else list(x) for x in (replies, references))
    if len(said) != len(wanted) or not said:
        raise ValueError(f"There are {len(said)} replies and {len(wanted)} references.")
    return said, wanted


def _similarities(reply: Floats, reference: Floats) -> tuple[float, float, float]:
    if not len(reply):
        return 0, 0, 0
    cosines = _unit(reply) @ _unit(reference).T
    return (
        float(_unit(reply.mean(0)) @ _unit(reference.mean(0))),
        (cosines.max(1).mean() + cosines.max(0).mean()) / 2,
        float(_unit(_extrema(reply)) @ _unit(_extrema(reference))),
    )


def _extrema(vectors: Floats) -> Floats:
    """In each dimension, the value farthest from 0. The positive one wins a tie."""
    high, low = vectors.max(0), vectors.min(0)
    return np.asarray(np.where(high >= -low, high, low))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-300))
