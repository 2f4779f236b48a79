"""Classifiers that join a network to another method."""
