"""The search and both rules against a naive twin, on every instruction set."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyneuro import SelfOrganizingMap, _core
from pyneuro._base.steps import compile_steps
from pyneuro.maps._rows import unscaled_rows
from pyneuro.maps.nearest import NearestUnit
from tests.maps import twin

GRIDS = [
    ((5, 7), "hex", False),
    ((6, 5), "hex", True),
    ((9, 9), "rect", False),
    ((4, 3), "rect", True),
    ((1, 37), "hex", False),
    ((15, 1), "hex", False),
    ((1, 1), "rect", False),
]
every_grid = pytest.mark.parametrize("grid", GRIDS, ids=str)
every_neighborhood = pytest.mark.parametrize("neighborhood", ["gaussian", "bubble"])
with_and_without_gaps = pytest.mark.parametrize("gaps", [0, 0.2])


def table(rng, rows, columns, gaps=0.0):
    X = rng.standard_normal((rows, columns))
    X[:, 1:][rng.random((rows, columns - 1)) < gaps] = np.nan
    return X


def lattice(grid, neighborhood):
    shape, topology, toroidal = grid
    return _core.maps.Lattice(*shape, topology == "hex", toroidal, neighborhood == "bubble")


@given(
    st.integers(1, 300),
    st.integers(2, 150),
    st.integers(1, 40),
    st.sampled_from([0, 0.02, 0.5]),
    st.sampled_from([1, 1e-3, 1e-6]),
    st.sampled_from([1e-5, 1, 1, 30, 1e5]),
)
def test_the_search_is_exact(isa, rows, units, columns, gaps, spacing, row_size):
    # Closely spaced units far from the origin are what the integer screen cannot tell apart.
    rng = np.random.default_rng([rows, units, columns])
    weights = rng.standard_normal(columns) + spacing * table(rng, units, columns)
    X = row_size * table(rng, rows, columns, gaps)
    squares = twin.squared_distances(X, weights)
    ranked, each = np.sort(squares, axis=1), np.arange(rows)
    for runner_up in (False, True):
        best, distances, seconds = _core.maps.Codebook(weights).match(X, None, runner_up)
        np.testing.assert_allclose(squares[each, best], ranked[:, 0], rtol=1e-14)
        np.testing.assert_allclose(distances**2, ranked[:, 0] / np.isfinite(X).mean(1), rtol=1e-13)
    np.testing.assert_allclose(squares[each, seconds], ranked[:, 1], rtol=1e-14)
    assert (seconds != best).all()


@with_and_without_gaps
def test_rows_on_the_borders_of_cells_get_the_nearer_unit(isa, gaps):
    rng = np.random.default_rng(0)
    weights = table(rng, 64, 12)
    a, b = rng.integers(64, size=(2, 4000))
    X = weights[a] + (weights[b] - weights[a]) * (0.5 + rng.choice([-1e-9, 1e-9], (4000, 1)))
    X += 0 * table(rng, 4000, 12, gaps)
    expected = twin.squared_distances(X, weights).argmin(1)
    np.testing.assert_array_equal(_core.maps.Codebook(weights).match(X, None, False)[0], expected)
    step = NearestUnit(weights, np.c_[np.arange(64.0), weights], takes_missing=True)
    looked_up = compile_steps(12, [step]).run(X, False, False)
    np.testing.assert_array_equal(looked_up, step.values[expected])


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_prototypes_on_a_plane_are_searched_exactly_too(isa, rank):
    rng = np.random.default_rng(0)
    weights = table(rng, 150, rank) @ table(rng, rank, 11)
    weights[:, -1] = 0
    X = table(rng, 700, 11)
    X[200, 3], X[400] = np.nan, 1e4 * X[400]
    squares, codebook = twin.squared_distances(X, weights), _core.maps.Codebook(weights)
    best, distances, second = codebook.match(X, None, True)
    np.testing.assert_array_equal(np.c_[best, second], squares.argsort(1)[:, :2])
    np.testing.assert_allclose(distances**2, squares.min(1) / np.isfinite(X).mean(1), rtol=1e-13)
    for bad in (np.inf, 1e300):
        X[600, -1] = bad
        assert codebook.match(X, None, False) is None


def test_the_first_of_equal_units_wins(isa):
    rng = np.random.default_rng(0)
    weights, X = (1.0 * rng.integers(-1, 2, (n, 3)) for n in (700, 200))
    order = twin.squared_distances(X, weights).argsort(1, kind="stable")
    codebook = _core.maps.Codebook(weights)
    np.testing.assert_array_equal(codebook.match(X, None, False)[0], order[:, 0])
    np.testing.assert_array_equal(np.transpose(codebook.match(X, None, True)[::2]), order[:, :2])


@every_grid
@every_neighborhood
@with_and_without_gaps
def test_the_batch_rule_step_for_step(isa, grid, neighborhood, gaps):
    rng = np.random.default_rng(0)
    X, weights = table(rng, 301, 5, gaps), table(rng, np.prod(grid[0]), 5)
    rows = unscaled_rows(X, rng.integers(3, size=301) / 2)
    for radius in (20, 2, 1, 0.7, 0.3, 0.1):
        h = twin.pull(twin.grid_offsets(*grid), neighborhood, radius)
        moved = lattice(grid, neighborhood).batch_step(
            weights, rows.accumulate(weights).table, radius
        )
        np.testing.assert_allclose(moved, twin.batch_epoch(X, weights, h, rows.weight), atol=1e-12)
        weights = moved + 0.1 * table(rng, *moved.shape)  # a wide bubble leaves equal units


def test_the_batch_rule_on_a_map_wide_enough_for_threads(isa):
    rng, grid = np.random.default_rng(0), ((14, 26), "hex", False)
    rows, weights = unscaled_rows(table(rng, 600, 27, 0.1), np.ones(600)), table(rng, 364, 27)
    np.testing.assert_allclose(
        lattice(grid, "gaussian").batch_step(weights, rows.accumulate(weights).table, 0.8),
        twin.batch_epoch(rows.X, weights, twin.pull(twin.grid_offsets(*grid), "gaussian", 0.8), 1),
        atol=1e-12,
    )


@pytest.mark.parametrize("grid", [*GRIDS, ((20, 31), "hex", False)], ids=str)
@every_neighborhood
@with_and_without_gaps
def test_the_online_rule_step_for_step(isa, grid, neighborhood, gaps):
    rng = np.random.default_rng(0)
    columns = 60 if grid[0] == (20, 31) else 3  # so many weights are shared among threads
    X, start = table(rng, 50, columns, gaps), table(rng, np.prod(grid[0]), columns)
    order = rng.integers(50, size=(3, 70))
    radii, rates = np.array([2, 1, 0.3]), np.array([0.04, 0.1, 0.7])
    expected = start
    for rows, radius, rate in zip(order, radii, rates, strict=True):
        h = twin.pull(twin.grid_offsets(*grid), neighborhood, radius)
        for x in X[rows]:
            expected = twin.online_step(x, expected, h, rate)
    for single, tolerance in ((False, 1e-13), (True, 1e-5)):
        native = lattice(grid, neighborhood)
        moved = native.online_steps(start, X, None, order.ravel(), radii, rates, single)
        np.testing.assert_allclose(moved, expected, atol=tolerance)


@pytest.mark.parametrize("algorithm", ["batch", "online"])
def test_a_fit_follows_the_documented_schedule(algorithm):
    X = table(np.random.default_rng(0), 100, 3) * [1, 10, 100] + 7
    options = {"radius": 2, "final_radius": 0.5, "random_state": 5}
    options |= {"dtype": "float64", "learning_rate": 0.4} if algorithm == "online" else {}
    start, end = (SelfOrganizingMap((3, 4), "hex", algorithm, n, **options).fit(X) for n in (0, 4))
    Z, weights = (end.scaling_.transform(values) for values in (X, start.weights_))
    offsets = twin.grid_offsets((3, 4), "hex", False)

    def pull_at(t):
        return twin.pull(
            offsets, "gaussian", 2 * (0.5 / 2) ** (np.cbrt(t) if algorithm == "online" else t)
        )

    if algorithm == "batch":
        for t in np.linspace(0, 1, 4):
            weights = twin.batch_epoch(Z, weights, pull_at(t), 1)
    else:
        order = np.random.default_rng([5, 100]).permuted(np.tile(np.arange(100), (4, 1)), axis=1)
        for step, row in enumerate(order.ravel()):
            t = (step // 4 + 0.5) / 100
            weights = twin.online_step(Z[row], weights, pull_at(t), 0.4 * np.sqrt(1 - t))
    np.testing.assert_allclose(end.scaling_.transform(end.weights_), weights, atol=1e-10)


def test_sums_of_blocks_merge_into_those_of_the_whole():
    rng = np.random.default_rng(0)
    X, weights = np.vstack([table(rng, 90, 4), table(rng, 60, 4, 0.3)]), table(rng, 12, 4)
    first, second, third, whole = (
        unscaled_rows(part, None).accumulate(weights) for part in (X[:40], X[40:90], X[90:], X)
    )
    np.testing.assert_allclose((first + second + third).table, whole.table, atol=1e-12)


def test_bindings_refuse_sizes_that_do_not_fit():
    grid, weights, X = lattice(GRIDS[3], "gaussian"), np.zeros((12, 2)), np.zeros((5, 2))
    one = np.ones(1)
    for call, message in [
        (lambda: _core.maps.Codebook(np.zeros((0, 2))), "must be a prototype"),
        (lambda: _core.maps.Codebook(weights * np.nan), "not finite"),
        (lambda: _core.maps.Codebook(weights).step(X, False), "row of values"),
        (lambda: _core.maps.Codebook(weights).accumulate(X, None, one, False, None), "wrong size"),
        (lambda: _core.maps.Lattice(2**40, 2**40, False, False, False), "too large"),
        (lambda: grid.batch_step(X, weights, 1), "match the grid"),
        (lambda: grid.batch_step(weights, weights, 1), "wrong size"),
        (lambda: grid.online_steps(weights, X, None, np.array([5]), one, one, True), "of range"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
