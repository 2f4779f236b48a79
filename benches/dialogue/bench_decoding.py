import pytest
import torch

from pyneuro.dialogue import ARCHITECTURES, models
from pyneuro.dialogue.decoding import Search, search
from pyneuro.dialogue.vocabulary import N_MARKS, SMALLEST, Vocabulary
from tests.dialogue.samples import Uncached, seeded


@pytest.mark.parametrize("kind", list(ARCHITECTURES)[:3])
@pytest.mark.parametrize(("contexts", "beam"), [(32, 1), (4, 5), (1, 1)])
@torch.no_grad()
def test_cached_decoding(race, kind, contexts, beam):
    """Replies of 32 tokens at the default size, from contexts of three turns of 15."""
    letters = [chr(code) for code in range(33, 127)]
    vocabulary = Vocabulary([(a, b) for a in letters for b in letters][: 8000 - SMALLEST])
    settings = models.Settings(256, ARCHITECTURES[kind].default_layers, 0, 5, 64)
    model = models.build(kind, vocabulary, settings).eval()
    context = torch.randint(N_MARKS, 8000, (contexts, 3, 15), generator=seeded())

    def decode(decoder):
        return lambda: search(decoder, context, Search(32, beam, min_tokens=32), seeded())

    assert (decode(model)() == decode(Uncached(model))()).float().mean() > 0.9
    race(decode(model), {"uncached": (decode(Uncached(model)), 3)}, rounds=3)
