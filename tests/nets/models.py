"""The networks that the shared tests run on. `tests.support.listed` explains the lists."""

from pyneuro import (
    AutoMLPClassifier,
    AutoMLPRegressor,
    DeltaRuleClassifier,
    ELMClassifier,
    ELMRegressor,
    MLPClassifier,
    MLPRegressor,
)

_ADAM = {"max_iter": 60, "learning_rate_init": 0.01, "batch_size": 32}
ESTIMATORS = {
    "adam classifier": MLPClassifier(12, **_ADAM),
    "adam regressor": MLPRegressor(12, **_ADAM),
    "lbfgs classifier": MLPClassifier(6, "tanh", solver="lbfgs", alpha=0.1, max_iter=60),
    "scg regressor": MLPRegressor(6, "tanh", solver="scg", max_iter=100),
    "lm classifier": MLPClassifier(4, "tanh", solver="lm", alpha=0.1, max_iter=20),
    "bayes regressor": MLPRegressor(4, "tanh", solver="bayes", max_iter=30),
    "pso regressor": MLPRegressor(
        6, "tanh", solver="pso", n_particles=6, swarm_iter=5, max_iter=60
    ),
    "elm classifier": ELMClassifier(80),
    "elm regressor": ELMRegressor(80),
    "auto classifier": AutoMLPClassifier(cv=2),
    "auto regressor": AutoMLPRegressor(cv=2),
    "delta rule": DeltaRuleClassifier(),
}
EXACT = [
    MLPClassifier(8, solver="lbfgs", max_iter=30),
    MLPRegressor(8, "tanh", solver="scg", max_iter=30),
    MLPRegressor(8, solver="rprop", max_iter=60),
    MLPClassifier(4, "tanh", solver="lm", alpha=0.1, max_iter=10),
    MLPRegressor(4, "tanh", solver="bayes", max_iter=10),
    MLPClassifier(8, solver="pso", n_particles=4, swarm_iter=5, max_iter=30),
    ELMClassifier(),
    ELMRegressor(),
    MLPClassifier(batch_size="full", dtype="float64"),
]
INEXACT = [
    MLPClassifier(),
    MLPRegressor(),
    DeltaRuleClassifier(),
    AutoMLPClassifier(),
    AutoMLPRegressor(),
]
SAVED = {
    "mlp_classifier": MLPClassifier((4, 3), max_iter=9, early_stopping=True),
    "mlp_regressor": MLPRegressor(4, "tanh", solver="lbfgs", max_iter=9),
    "mlp_bayes": MLPRegressor(3, "tanh", solver="bayes", max_iter=9),
    "elm_classifier": ELMClassifier(6),
    "elm_regressor": ELMRegressor(6),
    "auto_classifier": AutoMLPClassifier(),
    "auto_regressor": AutoMLPRegressor(),
    "delta_rule": DeltaRuleClassifier(max_iter=9),
}
