"""A million neurons with 100 synapses each: the time of each stage, and the peak memory."""

import resource
import time

from pyneuro import spiking


def timed(stage, job):
    started, result = time.perf_counter(), job()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{stage}: {time.perf_counter() - started:.2f} s, {peak:.2f} GB so far\n{result}\n")
    return result


network = timed("build", lambda: spiking.cuba(1_000_000, 0, synapses=100))
timed("run a second", lambda: network.run(1000))
mapping = timed("map", lambda: spiking.Machine().map(network))
timed("route a second", lambda: mapping.run(1000).traffic)
timed("map to one board", lambda: spiking.Machine(neurons_per_core=2048).map(network))
