"""The built-in diagnoser beside threshold rules, on simulated networks that it was not trained on.

Run as `python -m benches.faults.accuracy`.
"""

import numpy as np
import pandas as pd

from pyneuro import MLPClassifier
from pyneuro.faults import (
    FAULTS,
    Conditions,
    FaultDiagnoser,
    derive_signs,
    simulate,
    simulated_diagnoser,
)

OTHER_LINKS = {
    "speeds": (2e6, 2.5e9, 4e10),
    "intervals": (30, 120, 900),
    "packet_octets": (80, 1500),
}
NETWORKS = {
    "as in training": Conditions(),
    "other links": Conditions(load=0.1, absent=0.3, **OTHER_LINKS),
    "other links, faults 5 times milder": Conditions(severity=0.2, **OTHER_LINKS),
    "other links, faults 5 times worse": Conditions(severity=5, **OTHER_LINKS),
    "other links, 10 times the noise": Conditions(noise=10, **OTHER_LINKS),
    "other links, 95% healthy": Conditions(healthy=0.95, **OTHER_LINKS),
}
USUAL = {
    "errors": 0.01,
    "discards": 0.01,
    "unknown": 0.01,
    "both": 0.001,
    "load": 0.8,
    "packets": 0,
}
CHOICES = dict.fromkeys(USUAL, 10 ** np.arange(-7, -0.9, 0.25)) | {
    "load": np.arange(0.3, 1.05, 0.05),
    "packets": [0, 1, 3, 10, 30, 100, 300],
}


def by_rules(signs, limits):
    """The first rule that fires decides. A rate counts only if it is of more than a few packets."""

    def over(sign, limit):
        packets = signs["out_packets" if sign.startswith("out") else "in_packets"]
        return (signs[sign] > limits[limit]) & (signs[sign] * packets > limits["packets"])

    rules = [
        (signs["down"] == 1, 1),
        (signs["status_changed"] == 1, 2),
        (over("in_errors", "both") & over("out_errors", "both"), 2),
        (over("in_errors", "errors") | over("out_errors", "errors"), 1),
        (over("unknown_protocols", "unknown"), 4),
        (
            over("in_discards", "discards")
            & np.isnan(signs["unknown_protocols"])
            & ~(signs["utilisation"] > limits["load"]),
            4,
        ),
        (over("in_discards", "discards") | over("out_discards", "discards"), 3),
        (signs["utilisation"] > limits["load"], 3),
    ]
    return np.array(FAULTS)[np.select(*zip(*rules, strict=True))]


def signs_and_truth(polls):
    signs = derive_signs(polls)
    numbers = {name: column.to_numpy() for name, column in signs.select_dtypes(float).items()}
    return numbers, polls["fault"].to_numpy()[signs["poll"]]


def tuned_limits(polls):
    """Each limit in turn takes its best value, three times over."""
    (signs, truth), limits = signs_and_truth(polls), dict(USUAL)
    for name in 3 * list(limits):
        right = [np.mean(by_rules(signs, limits | {name: x}) == truth) for x in CHOICES[name]]
        limits[name] = CHOICES[name][np.argmax(right)]
    return limits


def accuracies(networks=NETWORKS, n_interfaces=20_000):
    training = simulate(5000, random_state=0)  # the built-in model's
    lm = MLPClassifier(10, "tanh", solver="lm", alpha=0.5, tol=1e-3, random_state=0)
    models = {"SOM + LM": simulated_diagnoser(), "LM alone": FaultDiagnoser(lm).fit(training)}
    rules = {"usual thresholds": USUAL, "tuned thresholds": tuned_limits(training)}
    table = {}
    for name, conditions in networks.items():
        polls = simulate(n_interfaces, conditions, random_state=1)
        signs, truth = signs_and_truth(polls)
        found = {
            who: model.diagnose(polls)["diagnosis"].to_numpy() for who, model in models.items()
        }
        found |= {who: by_rules(signs, limits) for who, limits in rules.items()}
        table[name] = {who: 100 * np.mean(labels == truth) for who, labels in found.items()}
        table[name]["SOM + LM's false alarms"] = 100 * np.mean(
            found["SOM + LM"][truth == "healthy"] != "healthy"
        )
    return pd.DataFrame(table).T


if __name__ == "__main__":
    print(accuracies().round(1).to_string())
