"""The swarm's models that the shared tests run on. `tests.support.listed` explains the lists."""

from pyneuro import IndicatorScaler, SwarmClassifier, SwarmClustering

_QUICK = {"n_candidates": 2, "n_particles": 2, "n_landmarks": 12, "max_iter": 30}
ESTIMATORS = {"swarm classifier": SwarmClassifier(3, 5, **_QUICK)}
# IndicatorScaler's checks are in test_indicators.py, since their centred columns make it warn.
INEXACT = [SwarmClustering(3), SwarmClustering(3, kernel="mixed"), SwarmClassifier(**_QUICK)]
SAVED = {
    "indicator_scaler": IndicatorScaler(["b"]),
    "swarm_clustering": SwarmClustering(3),
    "swarm_clustering_mixed": SwarmClustering(3, kernel="mixed", n_landmarks=5),
    "swarm_classifier": SwarmClassifier(2, 3, **_QUICK | {"n_landmarks": 5}),
}
