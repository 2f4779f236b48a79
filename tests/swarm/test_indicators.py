import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import pyneuro
from pyneuro import IndicatorScaler

TABLE = pd.DataFrame({"sales": [80, 120, 100], "delay": [3.0, 1, 2], "profit": [-1.0, -5, -6]})
BETTER = np.array([[-0.2, -0.5, 0.75], [0.2, 0.5, -0.25], [0, 0, -0.5]])


@pytest.mark.filterwarnings("ignore:Columns .* have a mean of 0")
@parametrize_with_checks([IndicatorScaler(), IndicatorScaler(0)])
def test_estimator_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("cost", ["delay", ["delay"], 1, [-2], np.array([False, True, False])])
def test_each_value_is_the_share_by_which_it_beats_the_mean(cost, tmp_path):
    pyneuro.save(IndicatorScaler(cost).fit(TABLE), tmp_path / "model")
    scaler = pyneuro.load(tmp_path / "model")
    np.testing.assert_allclose(scaler.transform(TABLE), BETTER, atol=1e-15)
    np.testing.assert_allclose(scaler.inverse_transform(BETTER), TABLE)
    assert list(scaler.set_output(transform="pandas").transform(TABLE)) == list(TABLE)


def test_a_series_of_flags_goes_by_its_names():
    flags = pd.Series({"delay": True, "sales": False, "profit": False})
    np.testing.assert_allclose(IndicatorScaler(flags).fit_transform(TABLE), BETTER, atol=1e-15)


def test_units_do_not_matter_and_weights_count():
    scaled = IndicatorScaler("delay").fit_transform(TABLE * [1e-200, 1e200, 7])
    np.testing.assert_allclose(scaled, BETTER, atol=1e-15)
    assert IndicatorScaler().fit(TABLE, sample_weight=[3, 1, 0]).mean_[0] == pytest.approx(90)


def test_a_mean_of_zero_is_named_and_gives_finite_values():
    table = pd.DataFrame({"change": [0.1, 0.2, -0.3], "none": 0.0, "fixed": 4.0})
    with pytest.warns(UserWarning, match=r"Columns \['change', 'none'\] have a mean of 0"):
        scaled = IndicatorScaler().fit_transform(table)
    np.testing.assert_allclose(scaled[:, 0], table.change / table.change.std(ddof=0))
    assert not scaled[:, 1:].any()


@pytest.mark.parametrize(
    ("cost", "message"),
    [
        ("Delay", "cost names 'Delay'"),
        ([3], "cost names 3"),
        ([True], "1 flags"),
        ([0, 1, 0], "twice"),
    ],
)
def test_a_cost_that_is_no_column_is_named(cost, message):
    with pytest.raises(ValueError, match=message):
        IndicatorScaler(cost).fit(TABLE)


def test_a_value_that_is_not_finite_is_named():
    bad = TABLE.assign(delay=[1, np.nan, 2])
    for call in (IndicatorScaler().fit, IndicatorScaler().fit(TABLE).transform):
        with pytest.raises(ValueError, match="NaN at row 1, column 'delay'"):
            call(bad)
