"""$PYNEURO_PEER_PYTHON names a Python with `brian2`, `numpy<2.3` and `nest-simulator`."""

import os
import subprocess
from pathlib import Path

import pytest

from pyneuro import spiking

ROOT = Path(__file__).parents[2]


def peer(module, *arguments):
    if not (python := os.environ.get("PYNEURO_PEER_PYTHON")):
        pytest.skip(__doc__)
    command = [python, "-m", f"benches.spiking.{module}", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout


def brian(folder, name, *arguments):
    """The compiled program, on one thread and on two; and its rate."""
    jobs = {}
    for threads in (1, 2):
        rate = float(peer("brian", name, built := folder / str(threads), *arguments, threads))

        def job(built=built):
            subprocess.run(["./main"], cwd=built, check=True, capture_output=True)
            return float((built / "results" / "last_run_info.txt").read_text().split()[0])

        jobs[f"Brian2 on {threads} thread(s)"] = job
    return jobs, rate


@pytest.mark.parametrize(("n", "synapses"), [(4000, 80), (100_000, 100), (1001, 80), (30_011, 50)])
def test_cuba(race, tmp_path, n, synapses):
    """One second. Each peer gives its own time for the run, without building or compiling."""
    network = spiking.cuba(n, 0, synapses=synapses)
    jobs, rate = brian(tmp_path, "cuba", n, synapses)
    assert network.run(1000).rate() == pytest.approx(rate, rel=0.2)
    peers = {name: (job, 4) for name, job in jobs.items()}
    if n == 4000:
        assert float(peer("nest_cuba").split()[-2]) == pytest.approx(rate, rel=0.2)
        peers["NEST"] = (lambda: float(peer("nest_cuba").split()[-1]), 20)
    race(lambda: network.run(1000), peers, rounds=3, self_timed=True)


def test_brunel(race, tmp_path):
    network = spiking.brunel(rng=0)
    jobs, rate = brian(tmp_path, "brunel")
    assert network.run(1000).rate() == pytest.approx(rate, rel=0.15)
    peers = {name: (job, None) for name, job in jobs.items()}
    race(lambda: network.run(1000), peers, rounds=3, self_timed=True)
