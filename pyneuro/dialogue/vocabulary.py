"""Text to subword numbers and back, by byte-level pair encoding."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from pyneuro._base.extras import import_extra
from pyneuro.dialogue.corpus import tidy

tokenizers = import_extra("tokenizers", "torch")

# The marks have numbers but no spelling, so no text can be taken for one.
PAD, START, END, BLANK = range(N_MARKS := 4)
_BYTES = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
SMALLEST = N_MARKS + len(_BYTES)


class Vocabulary:
    """Every byte, and the pieces that `merges` join. So no text has an unknown word."""

    def __init__(self, merges: Iterable[Sequence[str]]) -> None:
        self.merges = [(first, second) for first, second in merges]
        numbers = {piece: number for number, piece in enumerate(_BYTES)}
        for first, second in self.merges:
            if first not in numbers or second not in numbers:
                raise ValueError(f"its vocabulary joins the unknown {first!r} and {second!r}")
            numbers.setdefault(first + second, len(numbers))
        self._size = N_MARKS + len(numbers)
        self._tokenizer = _on_bytes(tokenizers.models.BPE(numbers, self.merges))

    @classmethod
    def learn(cls, texts: Iterable[str], size: int) -> "Vocabulary":
        """At most `size` pieces, marks included. A piece must occur twice."""
        learner = _on_bytes(tokenizers.models.BPE())
        trainer = tokenizers.trainers.BpeTrainer(
            vocab_size=size - N_MARKS,
            min_frequency=2,
            initial_alphabet=_BYTES,
            max_token_length=32,
            show_progress=False,
        )
        learner.train_from_iterator(texts, trainer)
        return cls(json.loads(learner.to_str())["model"]["merges"])

    def __len__(self) -> int:
        return self._size

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        found = self._tokenizer.encode_batch_fast(texts)
        return [[N_MARKS + number for number in text.ids] for text in found]

    def decode(self, rows: Iterable[Iterable[int]]) -> list[str]:
        """A model can say any byte, so control characters become spaces."""
        pieces = [[number - N_MARKS for number in row if number >= N_MARKS] for row in rows]
        return [tidy(text) for text in self._tokenizer.decode_batch(pieces)]


def _on_bytes(model: Any) -> Any:
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=True)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    return tokenizer
