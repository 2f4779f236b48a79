import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyneuro
from pyneuro import TableNetwork
from pyneuro.nets.auto import committee
from pyneuro.tables import TableWarning
from pyneuro.tables.lags import Series, fill_slots
from pyneuro.tables.splits import Splitter
from tests.tables.test_network import linear


@given(st.integers(0, 1000), st.sampled_from(["time", "group", "both"]))
def test_no_fold_leaks(seed, kind):
    rng = np.random.default_rng(seed)
    times = None if kind == "group" else rng.integers(30, size=300).astype(float)
    groups = None if kind == "time" else rng.integers(12, size=300)
    splitter = Splitter(300, times, groups, seed)
    for kept, held in [*splitter.folds(), splitter.hold_out(0.25)]:
        assert times is None or times[kept].max() < times[held].min()
        assert groups is None or not set(groups[kept]) & set(groups[held])
    assert kind == "both" or 40 < len(held) < 110


def drifting(rows=600):
    """A walk that nothing predicts, beside an input that tells the time."""
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(rows, 3)).cumsum(0)
    return pd.DataFrame(walks, columns=["a", "b", "y"]).assign(
        day=pd.date_range("2020", periods=rows)
    )


def subjects():
    """Each subject has a label of its own, which its inputs do not explain."""
    rng = np.random.default_rng(0)
    who = rng.integers(120, size=900)
    frame = pd.DataFrame(rng.normal(size=(120, 6))[who] + rng.normal(0, 0.01, (900, 6)))
    return frame.add_prefix("x").assign(patient_id=who, y=rng.integers(2, size=120)[who])


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_a_table_sorted_by_date_is_split_by_time(order):
    frame = drifting()[order]
    found = linear("y").holdout(frame)
    assert found.model.split_ == "forward in time, by 'day'"
    assert sorted(found.rows.index) == list(range(450, 600))
    assert linear("y", time=None).fit(frame).split_ == "at random"
    shuffled = frame.sample(frac=1, random_state=0)
    assert linear("y").fit(shuffled).split_ == "at random"
    assert sorted(linear("y", time="day").holdout(shuffled).rows.index) == list(range(450, 600))


def test_a_subject_that_recurs_does_not_flatter_the_score():
    honest, flattered = (
        TableNetwork("y", group=group, random_state=0).holdout(subjects())
        for group in ("auto", None)
    )
    assert honest.model.split_ == "in whole groups of 'patient_id'"
    assert honest.scores["y"]["model"]["accuracy"] < 0.7
    assert flattered.scores["y"]["model"]["accuracy"] > 0.95
    # The folds were by subject too, so the model knows that it knows nothing.
    assert honest.scores["y"]["model"]["log_loss"] < 0.8


def test_automlps_folds_follow_the_time(monkeypatch):
    seen, make_folds = [], committee.make_folds
    monkeypatch.setattr(
        committee, "make_folds", lambda *a, **k: seen.extend(folds := make_folds(*a, **k)) or folds
    )
    TableNetwork("y", random_state=0).fit(drifting(200))
    assert len(seen) == 4
    assert all(kept.max() < held.min() for kept, held in seen)


def test_an_engines_early_stopping_follows_the_time(monkeypatch):
    sizes, fit = [], pyneuro.MLPRegressor.fit

    def spy(model, X, y, **options):
        sizes.append((len(y), options["y_val"][-1, 0]))
        return fit(model, X, y, **options)

    monkeypatch.setattr(pyneuro.MLPRegressor, "fit", spy)
    frame = drifting()
    TableNetwork("y", engine=pyneuro.MLPRegressor(3, early_stopping=True)).fit(frame)
    assert sizes[0] == (540, frame["y"].iloc[-1])


def test_one_group_cannot_be_split():
    with pytest.raises(ValueError, match="With 1 groups"):
        linear("y", group="patient_id").fit(subjects().assign(patient_id=1))


@given(st.integers(0, 1000), st.integers(1, 6))
def test_lags_are_pandas_shifts(seed, lag):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"t": rng.permutation(40), "g": rng.integers(4, size=40), "x": rng.random(40)}
    )
    series = Series.of(frame["t"].to_numpy(), frame["g"].to_numpy())
    by_group = frame.sort_values("t").groupby("g")["x"]
    found = fill_slots(frame[["x"]].to_numpy(), [(0, 0), (0, lag)], series)
    np.testing.assert_array_equal(found.T, [frame["x"], by_group.shift(lag).sort_index()])
    assert set(series.last(lag)) == set(by_group.tail(lag).index)


def waves(days=400):
    """Two shops' sales. Each follows from its last two days, by a rule with no noise."""
    t = np.repeat(np.arange(days), 2)
    sales = np.sin(0.3 * t + np.tile([0, 2], days)) * np.tile([1, 2], days)
    day = pd.Timestamp(2020, 1, 1) + pd.to_timedelta(t, "D")
    return pd.DataFrame({"day": day, "shop": ["a", "b"] * days, "sales": sales})


def test_a_forecast_goes_on_from_the_training_table(tmp_path):
    frame = waves()
    past, future = frame[:760], frame[760:].sample(frac=1, random_state=0)
    pyneuro.save(linear("sales", lags=2, group="shop").fit(past), tmp_path / "m")
    model = pyneuro.load(tmp_path / "m")
    one_step = model.predict(future)["sales"]
    np.testing.assert_allclose(one_step, future["sales"], atol=0.05)
    np.testing.assert_allclose(model.predict(frame)["sales"][future.index], one_step)
    assert model.evaluate(future)["sales"]["baseline_is"] == "earlier value"

    far = model.predict_in_full(future.drop(columns="sales")).sort_index()
    np.testing.assert_allclose(far["sales"][:10], frame["sales"][760:770], atol=0.25)
    fed_back = model.predict(future.assign(sales=far["sales"])).sort_index()
    np.testing.assert_allclose(fed_back["sales"], far["sales"])
    assert far["sales low"].notna().tolist() == [True] * 2 + [False] * 38
    with pytest.warns(TableWarning, match="do not follow on"):
        model.predict(frame[790:])


def test_a_row_never_sees_its_own_or_a_later_value():
    frame = drifting()
    model = linear("y", lags=[1, 3], past_only=["a", "b"]).fit(frame)
    changed = frame.copy()
    changed.loc[300:, ["a", "b", "y"]] = 0
    same = model.predict(changed)["y"] == model.predict(frame)["y"]
    assert same[:301].all()
    assert not same[301:].any()
    assert model.importance(frame).index[0] == "y"


def test_a_date_and_a_time_of_day_order_the_rows_together():
    moments = pd.date_range("2020", periods=500, freq="h")
    frame = pd.DataFrame(
        {"date": moments.strftime("%d/%m/%Y"), "hour": moments.strftime("%H.%M.%S")}
    ).assign(y=np.sin(0.37 * np.arange(500)))
    found = linear("y", lags=2, time="date").holdout(frame.sample(frac=1, random_state=0))
    assert found.scores["y"]["model"]["rmse"] < 0.02
    with pytest.warns(TableWarning, match="read either way"):
        found.model.predict(frame[:48])


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda f: f.set_index("day"), {}),
        (lambda f: f, {"ignore": {"day"}}),
        (lambda f: f, {"inputs": pd.Index(["a"])}),
        (lambda f: f.drop(columns="day").assign(date=45_000 + f.index), {}),
    ],
    ids=["index", "ignored", "not an input", "serial days"],
)
def test_the_time_is_found_wherever_it_is(change, options, tmp_path):
    found = linear("y", **options).holdout(change(drifting()))
    assert found.rows.equals(change(drifting())[450:])
    pyneuro.save(found.model, tmp_path / "m")
