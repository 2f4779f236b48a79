"""`race` times pyneuro beside its peers, and the ratios are printed at the end of the run."""

import statistics
import time

import pytest
import threadpoolctl

import pyneuro

THREADS = 2
_rows = []


def _seconds(job, calls):
    time.sleep(0.15)  # lets the last contestant's threads stop spinning
    if calls > 1:
        job()
    start = time.perf_counter()
    for _ in range(calls):
        job()
    return (time.perf_counter() - start) / calls


def _calls_to_fill(job, seconds):
    job()
    return max(1, int(seconds / _seconds(job, 1)))


@pytest.fixture(autouse=True)
def _same_threads():
    pyneuro.build_info()  # loads the pool, so that the limit reaches it
    with threadpoolctl.threadpool_limits(THREADS):
        yield


@pytest.fixture
def race(benchmark, request):
    """race(ours, {peer: (job, target ratio or None)}): the medians of alternating runs.

    With `self_timed`, each peer's job returns its own seconds.
    """

    def run(ours, peers, rounds=5, *, self_timed=False):
        jobs = {"pyneuro": ours} | {name: job for name, (job, _) in peers.items()}
        timed = ["pyneuro"] if self_timed else jobs
        calls = {name: _calls_to_fill(jobs[name], 0.1) for name in timed}
        times = {name: [] for name in jobs}
        for _ in range(rounds):
            for name, job in jobs.items():
                times[name].append(_seconds(job, calls[name]) if name in calls else job())
        median = {name: statistics.median(values) for name, values in times.items()}
        for name, (_, target) in peers.items():
            ratio = median[name] / median["pyneuro"]
            benchmark.extra_info[f"times {name}"] = ratio
            _rows.append((request.node.name, median["pyneuro"], name, median[name], ratio, target))
        benchmark.pedantic(ours, rounds=rounds, iterations=calls["pyneuro"], warmup_rounds=1)

    return run


def _duration(seconds):
    return f"{seconds * 1e6:.3g} µs" if seconds < 9.9e-4 else f"{seconds * 1e3:.4g} ms"


def _machine():
    blas = {pool.get("architecture") for pool in threadpoolctl.threadpool_info()} - {None}
    return {**pyneuro.build_info(), "num_threads": THREADS, "openblas_kernels": sorted(blas)}


def pytest_benchmark_update_machine_info(machine_info):
    machine_info["pyneuro"] = _machine()


def pytest_terminal_summary(terminalreporter):
    if not _rows:
        return
    write = terminalreporter.write_line
    terminalreporter.section("ratios")
    write(str(_machine()))
    write("| Job | pyneuro | Peer | Its time | Ratio | Target |\n|---|---|---|---|---|---|")
    for job, ours, peer, theirs, ratio, target in _rows:
        verdict = "" if target is None else f"{target}x" + ("" if ratio >= target else ", missed")
        cells = (
            job.removeprefix("test_"),
            _duration(ours),
            peer,
            _duration(theirs),
            f"{ratio:.1f}x",
        )
        write(f"| {' | '.join(cells)} | {verdict} |")
