"""The memories that the shared tests run on. `tests.support.listed` explains the lists."""

import numpy as np
import pandas as pd

from pyneuro import FuzzyART, HammingNetwork, Hopfield

EXACT = [Hopfield(), Hopfield("pseudo_inverse"), HammingNetwork(), FuzzyART()]
SAVED = {"hopfield": Hopfield(), "hamming": HammingNetwork(), "fuzzy_art": FuzzyART()}
SAVED_TABLES = {"hamming": (pd.DataFrame(np.eye(4), columns=list("abcd")), [7, 5, 7, 2])}
