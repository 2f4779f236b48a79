import numpy as np
import pytest
from scipy import sparse

import pyneuro
from pyneuro import MLPClassifier, MLPRegressor
from tests.support import table_for


def pso(kind=MLPRegressor, **options):
    return kind(5, "tanh", **{"solver": "pso", "random_state": 0} | options)


def test_the_swarm_lowers_the_loss_and_the_solver_goes_on_from_there():
    X, y = table_for(pso())
    model = pso(swarm_iter=80, alpha=0).fit(X, y)
    curve = model.swarm_loss_curve_
    assert len(curve) == 80
    assert (np.diff(curve) <= 0).all()
    assert curve[-1] < 0.1 * curve[0]
    assert 0.5 * curve[-1] < model.loss_curve_[0] < curve[-1]
    assert model.loss_ == pytest.approx(np.mean((model.predict(X) - y) ** 2) / y.var() / 2)


@pytest.mark.parametrize("refine", ["lbfgs", "scg", "rprop", "lm", "bayes"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_full_batch_solver_refines(refine, dtype):
    X, y = table_for(pso(MLPClassifier))
    model = pso(MLPClassifier, refine=refine, dtype=dtype, swarm_iter=5, max_iter=40).fit(X, y)
    assert model.score(X, y) > 0.95
    assert hasattr(model, "effective_parameters_") == (refine == "bayes")


def test_early_stopping_goal_and_sparse_rows():
    X, y = table_for(pso())
    assert pso(early_stopping=True).fit(X, y).validation_scores_
    early = pso(goal=0.2).fit(X, y)
    assert early.stop_reason_ == "goal"
    assert early.swarm_loss_curve_[-1] <= 0.2 < early.swarm_loss_curve_[-2]
    assert pso().fit(sparse.csr_array(X), y).score(sparse.csr_array(X), y) > 0.99


def test_a_warm_start_goes_on_refining(tmp_path):
    X, y = table_for(pso())
    model = pso(warm_start=True, max_iter=5).fit(X, y)
    pyneuro.save(model, tmp_path / "model")
    again = pyneuro.load(tmp_path / "model").fit(X, y)
    assert again.swarm_loss_curve_ == model.swarm_loss_curve_
    assert (np.diff(again.loss_curve_) < 0).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "adam", "n_particles": 5}, "n_particles=5 has no effect with solver='adam'"),
        ({"solver": "lm", "refine": "scg"}, "refine='scg' has no effect"),
        ({"mu": 0.1}, "solver='pso', refine='lbfgs'"),
        ({"refine": "adam"}, "'refine' parameter"),
        ({"n_particles": 10**8}, "particles of 36 weights are too many"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        pso(**options).fit(*table_for(pso()))
