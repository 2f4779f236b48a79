"""The bytes that a fit on Dask sends in each iteration, counted on the loopback interface.

    python -m benches.dask_traffic

Two fits differ only in their iterations, so all else cancels. Keep the machine otherwise quiet.
"""

import warnings

import dask.array as da
import psutil
from distributed import Client, wait

import pyneuro

BLOCKS, COLUMNS = 8, 20
MODELS = {
    "LM, 20-30-1": pyneuro.MLPRegressor(30, "tanh", solver="lm", random_state=0),
    "L-BFGS, 20-30-1": pyneuro.MLPRegressor(30, "tanh", solver="lbfgs", random_state=0),
    "batch map, 30x30": pyneuro.SelfOrganizingMap((30, 30)),
}


def sent_by(model, X, y):
    before = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
    pyneuro.distributed.fit(model, X, y)
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent - before


def main():
    warnings.simplefilter("ignore")
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        for rows in (2000, 20_000):
            X = da.random.default_rng(0).normal(size=(BLOCKS * rows, COLUMNS), chunks=(rows, -1))
            X = X.persist()
            y = da.sin(X[:, 0] * X[:, 1]).persist()
            wait([X, y])
            for name, model in MODELS.items():
                short, long = (sent_by(model.set_params(max_iter=n), X, y) for n in (2, 6))
                each = (long - short) / 4e6
                print(f"{name}, {X.nbytes / 1e6:.1f} MB of data: {each:.2f} MB an iteration")


if __name__ == "__main__":
    main()
