"""AutoMLP: a committee of networks that configures itself."""

from pyneuro.nets.auto.estimators import AutoMLPClassifier, AutoMLPRegressor

__all__ = ["AutoMLPClassifier", "AutoMLPRegressor"]
