"""Small reply models, trained from scratch. All but the reader and the scores need `torch`."""

from typing import TYPE_CHECKING

from pyneuro._base.extras import lazy_torch_names
from pyneuro.dialogue.corpus import Dialogue
from pyneuro.dialogue.reading import read_dialogues
from pyneuro.dialogue.scores import bleu, distinct, embedding_scores

if TYPE_CHECKING:
    from pyneuro.dialogue.decoding import replies
    from pyneuro.dialogue.evaluation import Comparison, evaluate
    from pyneuro.dialogue.models import ARCHITECTURES, ReplyModel
    from pyneuro.dialogue.saving import load, save
    from pyneuro.dialogue.training import train

__all__ = [
    "ARCHITECTURES",
    "Comparison",
    "Dialogue",
    "ReplyModel",
    "bleu",
    "distinct",
    "embedding_scores",
    "evaluate",
    "load",
    "read_dialogues",
    "replies",
    "save",
    "train",
]

__getattr__ = lazy_torch_names(
    __name__,
    ARCHITECTURES="models",
    Comparison="evaluation",
    ReplyModel="models",
    evaluate="evaluation",
    load="saving",
    replies="decoding",
    save="saving",
    train="training",
)


def __dir__() -> list[str]:
    return list(__all__)
