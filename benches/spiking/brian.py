"""The peer's side. Brian2 2.9 needs NumPy below 2.3, so this runs in an environment of its own.

python -m benches.spiking.brian spikes                         > tests/spiking/brian2_spikes.json
python -m benches.spiking.brian cuba FOLDER N SYNAPSES THREADS # compiles FOLDER/main
python -m benches.spiking.brian brunel FOLDER THREADS
"""

import json
import sys

import brian2 as b2
import numpy as np
from brian2 import Hz, ms

from tests.spiking import small_network as small

DECAYS = "dge/dt = -ge / (5 * ms) : 1\ndgi/dt = -gi / (10 * ms) : 1\n"
EQUATIONS = {
    "current": DECAYS + "dv/dt = (-60 - v + drive + ge + gi) / tau : 1 (unless refractory)",
    "conductance": DECAYS
    + "dv/dt = (-60 - v + drive - ge * v - gi * (-80 - v)) / tau : 1 (unless refractory)",
    "delta": "dv/dt = (-60 - v + drive) / tau : 1 (unless refractory)",
    "izhikevich": "dv/dt = (0.04 * v**2 + 5 * v + 140 - u + drive) / ms : 1\n"
    "du/dt = 0.02 * (0.2 * v - u) / ms : 1",
}


def spikes():
    b2.prefs.codegen.target = "numpy"
    groups = {}
    for kind, equations in EQUATIONS.items():
        rules = {"threshold": "v > -50", "reset": "v = -60", "refractory": 2 * ms}
        rules["method"] = "exponential_euler" if kind == "conductance" else "exact"
        if kind == "izhikevich":
            rules = {"threshold": "v > 30", "reset": "v = -65; u += 8", "method": "euler"}
        equations += "\ndrive : 1 (constant)\ntau : second (constant)"
        group = groups[kind] = b2.NeuronGroup(small.N, equations, **rules)
        group.drive, group.tau, group.v = small.DRIVES[kind], small.TAUS * ms, -60
        if kind == "izhikevich":
            group.v, group.u = -65, -13
    monitors = {kind: b2.SpikeMonitor(group) for kind, group in groups.items()}
    groups["script"] = b2.SpikeGeneratorGroup(small.N, small.SCRIPT[1], small.SCRIPT[0] * ms)
    network = b2.Network(groups, monitors)
    for (source, target), (weights, delays) in small.SYNAPSES.items():
        effect = "v_post += w"
        if target in ("current", "conductance"):
            effect = "ge_post += w * int(w > 0); gi_post += w * int(w < 0)"
        synapses = b2.Synapses(groups[source], groups[target], "w : 1", on_pre=effect)
        rows, columns = np.nonzero(weights)
        synapses.connect(i=rows, j=columns)
        synapses.w, synapses.delay = weights[rows, columns], delays[rows, columns] * ms
        network.add(synapses)
    network.run(small.DURATION * ms)
    steps = {
        kind: [np.rint(t / ms * 10).astype(int).tolist() for t in monitor.spike_trains().values()]
        for kind, monitor in monitors.items()
    }
    print(json.dumps(steps, separators=(",", ":")))


def standalone(folder, threads):
    b2.set_device("cpp_standalone", directory=folder, with_output=False)
    b2.prefs.devices.cpp_standalone.openmp_threads = 0 if threads == "1" else int(threads)
    b2.seed(0)


def run_a_second(cells, *parts):
    monitor = b2.SpikeMonitor(cells)
    b2.Network(cells, monitor, *parts).run(1000 * ms, namespace={})
    print(monitor.num_spikes / len(cells))


def cuba(folder, n, synapses, threads):
    standalone(folder, threads)
    equations = DECAYS + "dv/dt = (-49 - v + ge + gi) / (20 * ms) : 1 (unless refractory)"
    cells = b2.NeuronGroup(
        n := int(n), equations, "exact", threshold="v > -50", reset="v = -60", refractory=5 * ms
    )
    cells.v = "-60 + 10 * rand()"
    excitatory = b2.Synapses(cells[: n * 4 // 5], cells, on_pre="ge += 1.62")
    inhibitory = b2.Synapses(cells[n * 4 // 5 :], cells, on_pre="gi -= 9")
    for group in (excitatory, inhibitory):
        group.connect(p=int(synapses) / n)
    run_a_second(cells, excitatory, inhibitory)


def brunel(folder, threads):
    standalone(folder, threads)
    equations = "dv/dt = -v / (20 * ms) : 1 (unless refractory)"
    cells = b2.NeuronGroup(
        12_500, equations, "exact", threshold="v > 20", reset="v = 10", refractory=2 * ms
    )
    excitatory = b2.Synapses(cells[:10_000], cells, on_pre="v += 0.1", delay=1.5 * ms)
    inhibitory = b2.Synapses(cells[10_000:], cells, on_pre="v -= 0.5", delay=1.5 * ms)
    for group in (excitatory, inhibitory):
        group.connect(p=0.1)
    run_a_second(cells, excitatory, inhibitory, b2.PoissonInput(cells, "v", 1000, 20 * Hz, 0.1))


if __name__ == "__main__":
    {"spikes": spikes, "cuba": cuba, "brunel": brunel}[sys.argv[1]](*sys.argv[2:])
