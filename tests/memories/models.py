"""The memories that the shared tests run on. `tests.support.listed` explains the lists."""

from pyneuro import FuzzyART, HammingNetwork, Hopfield

EXACT = [Hopfield(), Hopfield("pseudo_inverse"), HammingNetwork(), FuzzyART()]
SAVED = {"hopfield": Hopfield(), "hamming": HammingNetwork(), "fuzzy_art": FuzzyART()}
