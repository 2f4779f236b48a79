"""Scores that rank the terms of labelled documents, and a transformer that keeps the best."""

from pyneuro.text.selector import TermSelector, score_terms

__all__ = ["TermSelector", "score_terms"]
