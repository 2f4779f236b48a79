"""Networks that store patterns, and recall or sort them."""

from pyneuro.memories.fuzzy_art import FuzzyART
from pyneuro.memories.hamming import HammingNetwork
from pyneuro.memories.hopfield import Hopfield

__all__ = ["FuzzyART", "HammingNetwork", "Hopfield"]
