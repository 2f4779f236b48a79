import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from pyneuro import _core
from pyneuro._base.checks import native_table
from tests import twin

TOLERANCE = {np.float32: 3e-5, np.float64: 1e-12}


def native(sizes, activation, loss, weights, X, T, row_weight=None, rows=None, alpha=0.0):
    data = _core.Dataset(native_table(X), None, T, None, sizes[-1], row_weight, rows)
    options = _core.TrainOptions(loss=loss, loss_parameter=twin.PARAMETER, alpha=alpha)
    return _core.Network(sizes, activation).loss_and_gradient(weights, data, options)


@pytest.mark.parametrize("loss", twin.LOSSES)
@pytest.mark.parametrize("activation", twin.ACTIVATIONS)
def test_gradient_matches_finite_differences(isa, activation, loss):
    rng, sizes = np.random.default_rng(0), [3, 5, 4, 3]
    X, T = rng.standard_normal((11, 3)), twin.targets_for(loss, rng, 11, 3)
    row_weight = rng.uniform(0.5, 2, 11)
    weights = _core.Network(sizes, activation).initial_weights("glorot", 0, 1)

    def at(w):
        return native(sizes, activation, loss, w, X, T, row_weight, alpha=0.3)

    steps = 1e-6 * np.eye(len(weights))
    differences = [(at(weights + h)[0] - at(weights - h)[0]) / 2e-6 for h in steps]
    np.testing.assert_allclose(at(weights)[1], differences, atol=2e-8)


@pytest.mark.parametrize("dtype", TOLERANCE)
@given(
    sizes=st.lists(st.sampled_from([1, 2, 3, 5, 7, 13, 16, 33, 70, 300]), min_size=2, max_size=4),
    rows=st.sampled_from([1, 3, 8, 17, 24, 40, 72, 100, 257, 700]),
    activation=st.sampled_from(list(twin.ACTIVATIONS)),
    loss=st.sampled_from(list(twin.LOSSES)),
    layout=st.sampled_from(["C", "F", "sliced", "reversed", "sparse", "selected"]),
    stored=st.sampled_from(list(TOLERANCE)),
)
def test_loss_and_gradient_match_the_twin(
    isa, dtype, sizes, rows, activation, loss, layout, stored
):
    rng = np.random.default_rng(rows)
    X = (rng.standard_normal((rows, sizes[0])) * (rng.random((rows, sizes[0])) < 0.7)).astype(
        stored
    )
    T, row_weight = twin.targets_for(loss, rng, rows, sizes[-1]), rng.uniform(0.5, 2, rows)
    weights = _core.Network(sizes, activation).initial_weights("glorot", 0, rows).astype(dtype)
    chosen = rng.permutation(rows)[: rows // 2 + 1] if layout == "selected" else None
    given_x = {
        "F": np.asfortranarray(X),
        "sliced": np.repeat(X, 2, axis=1)[:, ::2],
        "reversed": X[::-1].copy()[::-1],
        "sparse": sparse.csr_array(X),
    }.get(layout, X)

    value, gradient = native(sizes, activation, loss, weights, given_x, T, row_weight, chosen)

    used = slice(None) if chosen is None else chosen
    share = row_weight[used] / row_weight[used].sum()
    expected = twin.summed_loss(
        sizes, activation, loss, weights.astype(float), X[used].astype(float), T[used], share
    )
    assert value == pytest.approx(expected[0], rel=TOLERANCE[dtype], abs=TOLERANCE[dtype])
    size = max(abs(expected[1]).max(), 1)
    np.testing.assert_allclose(gradient, expected[1], rtol=0, atol=TOLERANCE[dtype] * size)


def test_class_numbers_stand_for_one_hot_targets(isa):
    rng, sizes = np.random.default_rng(0), [4, 6, 5]
    X, labels = rng.standard_normal((150, 4)), rng.integers(5, size=150, dtype=np.int32)
    weights = _core.Network(sizes, "tanh").initial_weights("glorot", 0, 0)
    by_number = native(sizes, "tanh", "softmax", weights, X, labels)
    by_table = native(sizes, "tanh", "softmax", weights, X, np.eye(5)[labels])
    np.testing.assert_array_equal(by_number[1], by_table[1])


def test_indices_out_of_range_never_reach_a_kernel():
    X = np.zeros((3, 2))
    with pytest.raises(ValueError, match="class is out of range"):
        _core.Dataset(X, None, np.array([0, 1, 3], np.int32), None, 3, None, None)
    with pytest.raises(ValueError, match="row is out of range"):
        _core.Dataset(X, None, X, None, 2, None, np.array([3]))
    damaged = sparse.csr_array(np.eye(2))
    damaged.indices[1] = 2
    with pytest.raises(ValueError, match="column index is out of range"):
        native_table(damaged)
