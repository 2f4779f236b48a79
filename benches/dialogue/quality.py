"""The five reply models on DailyDialog, with one budget, beside a bigram model.

    python -m benches.dialogue.quality FOLDER [MODEL ...]

Trained models are kept in FOLDER, and are not trained again. Naming models only trains them. All
runs on one thread.
"""

import math
import os
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

import torch

from pyneuro import dialogue
from pyneuro.dialogue.batches import pairs_of
from pyneuro.dialogue.likelihood import count_words
from pyneuro.dialogue.vocabulary import END, START

DATA = Path(os.environ["PYNEURO_DATA"]) / "dialogue"
BUDGET = {"width": 128, "vocabulary_size": 4000, "max_turns": 3, "epochs": 1, "dropout": 0}
VECTORS = "sentence-transformers/all-MiniLM-L6-v2"
PROMPTS = [
    "Good morning . How can I help you ?",
    "How much is this jacket ?",
    "I lost my keys on the train .",
    "Would you like to see a film tonight ?",
]


def trained(folder, name):
    if not (path := folder / f"{name}.safetensors").exists():
        model = dialogue.train(
            DATA / "train.zip",
            validation=DATA / "validation.zip",
            model=name,
            layers=2 if name.endswith("transformer") else None,
            **BUDGET,
        )
        dialogue.save(model, path)
    model = dialogue.load(path)
    print(f"{name}: {sum(w.numel() for w in model.parameters()):,} weights, {model.history[-1]}")
    return model


def bigram_perplexity(vocabulary, training, test, discount=0.75):
    """For each word, by interpolated Kneser-Ney smoothing over the models' own subwords."""

    def bigrams(texts):
        return (pair for row in vocabulary.encode(texts) for pair in pairwise([START, *row, END]))

    counts = Counter(bigrams(training))
    totals, n_followers = Counter(), Counter(first for first, _ in counts)
    n_leaders = Counter(second for _, second in counts)
    for (first, _), count in counts.items():
        totals[first] += count
    nll = 0
    for first, second in bigrams(test):
        chance = (n_leaders[second] + 0.5) / (len(counts) + 0.5 * len(vocabulary))
        if totals[first]:
            seen = max(counts[first, second] - discount, 0)
            chance = (seen + discount * n_followers[first] * chance) / totals[first]
        nll -= math.log(chance)
    return math.exp(nll / count_words(test))


def main():
    torch.set_num_threads(1)
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    models = {name: trained(folder, name) for name in sys.argv[2:] or dialogue.ARCHITECTURES}
    if sys.argv[2:]:
        return
    print(result := dialogue.evaluate(models, DATA / "test.zip", vectors=VECTORS))
    training = [pair.reply for pair in pairs_of(dialogue.read_dialogues(DATA / "train.zip"), 1)]
    bigram = bigram_perplexity(models["hred"].vocabulary, training, result.references)
    print(f"A bigram model's perplexity is {bigram:.1f}.")
    for name, model in models.items():
        print(name, *dialogue.replies(model, PROMPTS), sep=" | ")


if __name__ == "__main__":
    main()
