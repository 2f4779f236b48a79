"""Threads, forks, signals and imports."""

import importlib.util
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import threadpoolctl

import pyneuro
from pyneuro import MLPClassifier, MLPRegressor
from tests.support import every, output, run_python, table_for

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")


def fit_threaded():
    """Large enough that every stage uses the pool."""
    model = MLPRegressor((64, 64), max_iter=2, dropout=0.1, early_stopping=True, random_state=0)
    X, y = table_for(model, 6000, 40)
    return model.fit(X, y).predict(X)


def on_threads(count, job):
    pyneuro.set_num_threads(count)
    return job()


@every()
def test_one_seed_gives_the_same_bits_on_any_number_of_threads(make):
    X, y = table_for(make(), *((600, 5) if hasattr(make(), "cv") else (5000, 30)))
    results = [on_threads(n, lambda: output(make().fit(X, y), X)) for n in (1, 2, 5)]
    np.testing.assert_array_equal(results[0], results[1])
    np.testing.assert_array_equal(results[0], results[2])
    if hasattr(make(), "random_state"):
        assert not np.array_equal(results[0], output(make(random_state=1).fit(X, y), X))


def test_a_minibatch_split_among_threads_gives_the_same_bits():
    alone = on_threads(1, fit_threaded)
    for count in (2, 7):
        np.testing.assert_array_equal(on_threads(count, fit_threaded), alone)


def test_fitting_and_predicting_from_eight_threads():
    model = MLPClassifier(max_iter=2, random_state=0)
    X, y = table_for(model, 20_000)
    expected = model.fit(X, y).predict_proba(X), fit_threaded()
    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(lambda _: (model.predict_proba(X), fit_threaded()), range(16)):
            np.testing.assert_array_equal(result[0], expected[0])
            np.testing.assert_array_equal(result[1], expected[1])


def test_fitting_under_joblib():
    for result in joblib.Parallel(2)(joblib.delayed(fit_threaded)() for _ in range(2)):
        np.testing.assert_array_equal(result, fit_threaded())


@posix
def test_fitting_in_a_forked_child():
    code = """
        import os, pyneuro
        from tests.base.test_process import fit_threaded
        pyneuro.set_num_threads(2)
        before = fit_threaded()
        if os.fork() == 0:
            os._exit(0 if (fit_threaded() == before).all() else 1)
        print(os.wait()[1], (fit_threaded() == before).all())
    """
    assert run_python(code).split() == ["0", "True"]


@pytest.mark.parametrize("order", ["torch, pyneuro._core", "pyneuro._core, torch"])
def test_torch_imported_before_or_after(order):
    if not importlib.util.find_spec("torch"):
        pytest.skip("torch is not installed")
    code = f"""
        import {order}
        from tests.base.test_process import fit_threaded
        torch.ones(500, 500) @ torch.ones(500, 500)
        print(fit_threaded().sum().hex())
    """
    assert run_python(code).strip() == fit_threaded().sum().hex()


ENDLESS = [
    "MLPRegressor((256, 256), max_iter=10**9, tol=0, n_iter_no_change=10**9)",
    "MLPRegressor(2, max_iter=10**9, tol=0, n_iter_no_change=10**9, batch_size=2)",
    "MLPRegressor((512, 512), solver='lbfgs', max_iter=10**9, tol=0)",
    "MLPRegressor(150, 'tanh', solver='bayes', max_iter=10**9, tol=0)",
    "ELMRegressor(4000)",
    "AutoMLPClassifier()",
    "DeltaRuleClassifier(0.1, max_iter=10**9, n_iter_no_change=10**9)",
]


@posix
def test_ctrl_c_ends_a_fit_and_leaves_no_model():
    # The delay is counted in CPU time, which a busy machine cannot stretch.
    code = f"""
        import signal, threading, time, numpy as np
        from pyneuro import *
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X = np.random.default_rng(0).standard_normal((100_000, 20))
        y = np.arange(len(X)) % 3
        for model in [{", ".join(ENDLESS)}]:
            def interrupt():
                global sent
                sent = time.process_time()
                signal.raise_signal(signal.SIGINT)
            set_num_threads(2)
            threading.Timer(0.5, interrupt).start()
            try:
                model.fit(X, y)
            except KeyboardInterrupt:
                print((time.process_time() - sent) / 2 < 0.2, hasattr(model, "n_features_in_"))
    """
    assert run_python(code).splitlines() == ["True False"] * len(ENDLESS)


def test_import_is_lazy_and_changes_nothing(tmp_path):
    code = """
        import logging, os, sys, warnings
        def state():
            return dict(os.environ), warnings.filters[:], logging.root.handlers[:], os.listdir()
        before = state()
        import pyneuro
        print(state() == before, "numpy" in sys.modules)
        import numpy, scipy.sparse, sklearn.base, sklearn.utils.metaestimators
        before = state()
        pyneuro.MLPRegressor(max_iter=1, learning_rate="cosine").fit([[0], [1]], [0, 1])
        print(state() == before, {"typer", "torch"} & set(sys.modules))
        print(numpy.float64(1e-310) * 0.5 > 0)  # denormals are no longer flushed
    """
    assert run_python(code, cwd=tmp_path).splitlines() == ["True False", "True set()", "True"]


def test_thread_limits():
    pyneuro.set_num_threads(3)
    with threadpoolctl.threadpool_limits(1):
        assert pyneuro.build_info()["num_threads"] == 1
    assert pyneuro.build_info()["num_threads"] == 3
    with pytest.raises(ValueError, match="at least 1"):
        pyneuro.set_num_threads(0)


def test_the_environment_sets_threads_and_kernels():
    slowest = pyneuro.build_info()["available_isas"][0]
    code = "import pyneuro; info = pyneuro.build_info(); print(info['num_threads'], info['isa'])"
    env = os.environ | {"OMP_NUM_THREADS": "5", "PYNEURO_ISA": slowest}
    assert run_python(code, env=env).split() == ["5", slowest]
    with pytest.raises(AssertionError, match="this CPU offers"):
        run_python(code, env=env | {"PYNEURO_ISA": "mmx"})


@every(lambda model: hasattr(model, "verbose"))
def test_verbose_shows_a_bar_on_standard_error_only(make, capsys):
    make().fit(*table_for(make()))
    assert capsys.readouterr() == ("", "")
    make(verbose=True).fit(*table_for(make()))
    out, err = capsys.readouterr()
    assert not out
    assert type(make()).__name__ in err
