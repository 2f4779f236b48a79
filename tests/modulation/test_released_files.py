"""Files that format 1 wrote give the same scores for ever. Never write them again."""

import json
from pathlib import Path

import numpy as np
import pytest

from pyneuro import modulation

FOLDER = Path(__file__).parent / "format1"
SCORES = json.loads((FOLDER / "scores.json").read_text())


def frames():
    symbols = np.repeat(np.exp(0.5j * np.pi * (np.arange(64) ** 3 // 7)), 8)
    smooth = np.convolve(symbols, np.hanning(9), "same") + 0.1 * np.exp(1j * np.arange(512) ** 2)
    return smooth * np.exp([[0.01j], [-0.03j]] * np.arange(512))


@pytest.mark.parametrize("name", SCORES)
def test_a_released_network_gives_the_same_scores(name):
    model = modulation.load(FOLDER / f"{name}.safetensors", device="cpu")
    np.testing.assert_allclose(model.scores(frames()), SCORES[name], atol=2e-3)
