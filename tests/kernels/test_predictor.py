import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special

from pyneuro._base.checks import native_table
from pyneuro._base.scaling import ColumnSummary
from pyneuro._base.steps import (
    Activate,
    Dense,
    Features,
    Join,
    Scale,
    Softmax,
    Sum,
    Unscale,
    compile_steps,
)
from tests import twin

DTYPES = [np.float32, np.float64]


def run(steps, X):
    return compile_steps(X.shape[1], steps).run(native_table(X), True, False)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("exp", np.exp),
        ("tanh", np.tanh),
        ("logistic", special.expit),
        ("silu", lambda z: z * special.expit(z)),
    ],
)
def test_functions_are_within_four_ulp(isa, name, exact, dtype):
    size = np.concatenate([np.geomspace(1e-30, 80, 20_000), np.linspace(0, 20, 20_000)])
    z = np.concatenate([size, -size]).astype(dtype)[:, None]
    expected = exact(z.astype(np.longdouble))
    error = abs(run([Activate(name)], z) - expected) / np.spacing(abs(expected).astype(dtype))
    assert error.max() <= 4


@pytest.mark.parametrize("dtype", DTYPES)
def test_functions_saturate_and_stay_finite(isa, dtype):
    z = np.array([[-1e15, -800, -5, 0, 5, 800, 1e15]], dtype)
    for name, exact in [
        ("tanh", np.tanh),
        ("logistic", special.expit),
        ("log_logistic", special.log_expit),
    ]:
        np.testing.assert_allclose(run([Activate(name)], z), exact(z), rtol=1e-6, atol=2e-7)
    np.testing.assert_allclose(run([Softmax()], z), special.softmax(z), atol=1e-30)


@pytest.mark.parametrize("dtype", DTYPES)
@given(
    sizes=st.lists(st.sampled_from([1, 2, 3, 6, 11, 32, 45, 270]), min_size=2, max_size=4),
    rows=st.sampled_from([1, 2, 3, 9, 24, 64, 65, 200, 1500]),
    activation=st.sampled_from(list(twin.ACTIVATIONS)),
    layout=st.sampled_from([np.array, np.asfortranarray, sparse.csr_array]),
    stored=st.sampled_from(DTYPES),
    scaled=st.booleans(),
)
def test_steps_match_the_twin(isa, dtype, sizes, rows, activation, layout, stored, scaled):
    rng = np.random.default_rng(rows)
    X = rng.standard_normal((rows, sizes[0])).astype(stored)
    weights = (0.2 * rng.standard_normal(len(twin.is_matrix_entry(sizes)))).astype(dtype)
    center, factor = rng.standard_normal((2, sizes[0])) if scaled else (0.0, 1.0)
    steps = [Scale(center, factor)] if scaled else []
    for layer in zip(*twin.unpack(sizes, weights), strict=True):
        steps += [Dense(*layer), Activate(activation)]
    steps.pop()
    sums = twin.forward(
        sizes, activation, weights.astype(float), (X.astype(float) - center) * factor
    )[1][-1]
    tolerance = (1e-13 if dtype == stored == np.float64 else 1e-5) * max(abs(sums).max(), 1)

    unit, offset = rng.uniform(0.5, 1, (2, sizes[-1]))
    found = run([*steps, Unscale(unit, offset)], layout(X))
    assert found.dtype == stored
    np.testing.assert_allclose(found, sums * unit + offset, rtol=0, atol=tolerance)
    steps.append(Softmax())
    np.testing.assert_allclose(
        run(steps, layout(X)), special.softmax(sums, 1), rtol=0, atol=tolerance
    )
    chosen = compile_steps(sizes[0], steps).classify(native_table(layout(X)))
    assert (sums[np.arange(rows), chosen] >= sums.max(1) - tolerance).all()


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_row_gives_the_same_bits_alone_and_in_a_batch(isa, dtype):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((70, 300))
    layers = [
        Dense(*(rng.standard_normal(s).astype(dtype) for s in (shape, shape[1])))
        for shape in [(300, 45), (45, 3)]
    ]
    steps = [layers[0], Activate("silu"), layers[1], Softmax()]
    np.testing.assert_array_equal(np.vstack([run(steps, row[None]) for row in X]), run(steps, X))


def test_float32_input_keeps_the_digits_of_a_float64_centre(isa):
    X = np.array([[1e7 + 1], [1e7 + 3]], np.float32)
    found = run([Scale(np.array([1e7 + 0.25]), np.array([2.0]))], X)
    np.testing.assert_array_equal(found, [[1.5], [5.5]])


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("layout", [np.array, np.asfortranarray, sparse.csr_array])
def test_a_value_that_is_not_finite_is_noticed_in_every_position(isa, bad, layout):
    layer = Dense(np.zeros((5, 2), np.float32), np.zeros(2, np.float32))
    for at in range(19 * 5):
        X = np.ones((19, 5))
        X.flat[at] = bad
        assert run([layer, Activate("relu")], layout(X)) is None
        assert np.isnan(ColumnSummary.of(layout(X), None).mean).tolist() == [
            j == at % 5 for j in range(5)
        ]


@given(
    shape=st.tuples(st.sampled_from([1, 2, 7, 600, 5000]), st.sampled_from([1, 3, 40])),
    unit=st.sampled_from([1e-200, 1.0, 1e200]),
    offset=st.sampled_from([0, 1e6]),
    layout=st.sampled_from([np.array, np.asfortranarray, sparse.csr_array]),
)
def test_column_summaries_match_numpy_in_any_units(isa, shape, unit, offset, layout):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape) + offset
    weight = rng.uniform(1, 2, len(X)) * (np.arange(len(X)) % 1500 < 700)
    summary = ColumnSummary.of(layout(X * unit), weight)
    mean = np.average(X, 0, weight)
    np.testing.assert_array_equal(summary.low, (X * unit)[weight > 0].min(0))
    np.testing.assert_array_equal(summary.high, (X * unit)[weight > 0].max(0))
    np.testing.assert_allclose(summary.mean / unit, mean, atol=1e-8, rtol=0)
    spread = np.sqrt(np.average((X - mean) ** 2, 0, weight))
    np.testing.assert_allclose(summary.spread / unit, spread, atol=1e-8, rtol=0)


def test_steps_of_unequal_sizes_are_refused():
    with pytest.raises(ValueError, match="wrong size"):
        compile_steps(3, [Dense(np.zeros((2, 4)), np.zeros(4))])


def test_a_width_that_would_overflow_a_size_is_refused():
    with pytest.raises(ValueError, match="inputs"):  # 2^62 * 4 wraps round to these weights' 0
        compile_steps(2**62, [Dense(np.zeros((0, 4)), np.zeros(4))])


def test_a_join_sets_its_members_side_by_side(isa):
    rng = np.random.default_rng(0)
    X, weights, bias = rng.normal(size=(203, 3)), rng.normal(size=(3, 40)), rng.normal(size=40)
    join = Join([[Dense(weights, bias), Activate("tanh")], [], [Activate("exp")]])
    for rows in (X, X[:1]):
        expected = np.hstack([np.tanh(rows @ weights + bias), rows, np.exp(rows)])
        found = compile_steps(3, [join]).run(rows, False, False)
        np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("rows", [1, 2, 150])
def test_members_of_a_sum_share_only_equal_features(isa, rows):
    rng = np.random.default_rng(rows)
    X, source, constants = rng.normal(size=(rows, 3)), np.arange(40) % 3, rng.normal(size=(4, 40))
    first, other = Features(source, *constants), Features(source[::-1].copy(), *constants)

    def layer(dtype=np.float32):
        return Dense(rng.normal(size=(40, 33)).astype(dtype), np.zeros(33, dtype))

    members = [[f, layer(), Activate("tanh")] for f in (first, first, first, other, other, first)]
    members += [[first, Activate("relu"), layer()], [first, layer(np.float64)], [first, layer()]]
    weights = rng.normal(size=len(members))
    alone = sum(w * run(member, X) for w, member in zip(weights, members, strict=True))
    np.testing.assert_allclose(run([Sum(members, list(weights))], X), alone, atol=1e-12, rtol=0)
