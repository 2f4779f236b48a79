"""Bayes classifiers. Each gathers sums that merge, and solves them for its parameters."""

from pyneuro.bayes.gaussian import GaussianBayes
from pyneuro.bayes.naive import NaiveBayes

__all__ = ["GaussianBayes", "NaiveBayes"]
