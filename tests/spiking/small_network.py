"""A fixed network of every kind of neuron. benches/spiking/brian.py runs it in Brian2."""

import numpy as np

N, DURATION = 8, 300  # neurons of each kind; ms
KINDS = ("current", "conductance", "delta", "izhikevich")
_rng = np.random.RandomState(0)  # its stream is frozen across NumPy's versions
DRIVES = {kind: _rng.uniform(9, 16, N).round(2) for kind in KINDS}
TAUS = _rng.uniform(10, 25, N).round(1)
SCRIPT = np.sort(_rng.choice(10 * DURATION, 40, replace=False)) / 10, _rng.randint(N, size=40)
_SCALES = {"current": 6, "conductance": 0.3, "delta": 1.5, "izhikevich": 3}
# (source, target): weights and delays in ms
SYNAPSES = {
    (source, target): (
        (_rng.uniform(-1, 1, (N, N)) * _SCALES[target]).round(3) * (_rng.rand(N, N) < 0.2),
        _rng.randint(30, size=(N, N)) / 10,
    )
    for source in (*KINDS[:3], "script")
    for target in KINDS
}
