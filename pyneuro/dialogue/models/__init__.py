"""The five architectures, behind one interface."""

import torch

from pyneuro.dialogue.models.base import ReplyModel, Settings, Stage, State
from pyneuro.dialogue.models.hierarchical import HCVRED, HRED, HVRED
from pyneuro.dialogue.models.transformer import RecurrentTransformer, Transformer
from pyneuro.dialogue.vocabulary import Vocabulary

__all__ = ["ARCHITECTURES", "ReplyModel", "Settings", "Stage", "State", "architecture", "build"]

ARCHITECTURES: dict[str, type[ReplyModel]] = {
    model.kind: model for model in (RecurrentTransformer, Transformer, HRED, HVRED, HCVRED)
}


def architecture(name: str) -> type[ReplyModel]:
    key = str(name).strip().lower().replace("_", "-").replace(" ", "-").replace("vhred", "hvred")
    if key not in ARCHITECTURES:
        raise ValueError(f"There is no model {name!r}. Choose from {', '.join(ARCHITECTURES)}.")
    return ARCHITECTURES[key]


def build(name: str, vocabulary: Vocabulary, settings: Settings, seed: int = 0) -> ReplyModel:
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(int(seed))
        return architecture(name)(vocabulary, settings)
