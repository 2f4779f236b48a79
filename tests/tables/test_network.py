import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import pyneuro
from pyneuro import TableNetwork
from pyneuro.tables import TableWarning, encoding, schema
from tests.base.test_model_file import rewrite
from tests.tables.samples import customers

TRAIN, NEW = customers(1200), customers(1000, seed=1)
ENGINES = {
    "auto": "auto",
    "microsoft": "microsoft",
    "own": [pyneuro.MLPClassifier((), solver="lbfgs"), pyneuro.ELMRegressor(150)],
}


def quick(targets, **options):
    return TableNetwork(targets, engine="microsoft", random_state=0, **options)


def linear(targets, **options):
    return quick(targets, hidden_node_ratio=0, **options)


@pytest.fixture(scope="module", params=ENGINES)
def both(request):
    """A class and a number, each with blanks of its own."""
    frame = TRAIN.assign(
        buys=TRAIN["buys"].mask(TRAIN.index % 5 == 0),
        spend=TRAIN["spend"].mask(TRAIN.index % 3 == 0),
    )
    return TableNetwork(["buys", "spend"], engine=ENGINES[request.param], random_state=0).fit(frame)


def test_mixed_targets_are_learnt_together(both):
    assert len(both.networks_) == (1 if isinstance(both.engine, str) else 2)
    predicted, found = both.predict(NEW), both.evaluate(NEW)
    probabilities = both.predict_proba(NEW)
    assert probabilities.columns.tolist() == ["no", "yes"]
    assert predicted["buys"].tolist() == probabilities.idxmax(axis=1).tolist()
    assert found["buys"]["model"] == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(NEW["buys"], predicted["buys"]),
            "log_loss": metrics.log_loss(NEW["buys"], probabilities),
        }
    )
    assert found["spend"]["model"]["r2"] == pytest.approx(
        metrics.r2_score(NEW["spend"], predicted["spend"])
    )
    assert found["buys"]["model"]["log_loss"] < 0.31
    assert found["spend"]["model"]["rmse"] < 27  # the noise is 20


def test_intervals_cover(both):
    bounds = both.predict_interval(NEW, coverage=0.8)
    assert NEW["spend"].between(bounds["low"], bounds["high"]).mean() == pytest.approx(
        0.8, abs=0.08
    )


def test_a_saved_model_takes_reordered_columns_blanks_and_new_categories(both, tmp_path):
    pyneuro.save(both, tmp_path / "m")
    new = NEW[:50].drop(columns=["id", "buys", "spend"])
    new.loc[0, "region"], new.loc[1, "income"], new.loc[2, "joined"] = None, np.nan, pd.NaT
    expected = both.predict_in_full(new)
    new["region"], new["joined"] = (
        new["region"].str.upper() + " ",
        new["joined"].dt.strftime("%d.%m.%Y"),
    )
    new.loc[0, "region"] = "Atlantis"
    new = new.iloc[:, ::-1].rename(columns=str.title).assign(extra="x")
    for twin in (pyneuro.load(tmp_path / "m"), pickle.loads(pickle.dumps(both))):
        with pytest.warns(TableWarning, match="'region' has values .* 'Atlantis'"):
            pd.testing.assert_frame_equal(twin.predict_in_full(new), expected)
    with pytest.raises(ValueError, match="no column 'income'"):
        both.predict(NEW.drop(columns="income"))


def test_the_reasons_are_the_true_ones(both):
    assert both.importance(NEW, "buys").index[:2].tolist() == ["age", "region"]
    gains = both.importance(NEW, "spend")
    assert gains.index[:2].tolist() == ["income", "region"]
    assert abs(gains["joined"]) < 0.05 * gains["income"]
    table = both.favours(NEW, "buys", state="YES").set_index(["column", "value"])
    assert table.loc[("region", "north"), "favours"] == "yes"
    assert table.loc["age"]["favours"].iloc[0] in ("yes", "no")
    assert table["strength"].iloc[0] == 100
    effects = both.favours(NEW, "spend", given={"income": 40_000}).set_index("value")["effect"]
    assert effects["west"] - effects["south"] == pytest.approx(150, rel=0.15)
    assert "income" not in both.favours(NEW, "spend", given={"income": 0})["column"].tolist()


def test_lift_counts_the_hits_among_the_likeliest(both):
    hits = (NEW["buys"] == "yes")[both.predict_proba(NEW)["yes"].sort_values(ascending=False).index]
    table = both.lift(NEW, state="yes")
    np.testing.assert_allclose(table["share_reached"], hits.cumsum()[9::10] / hits.sum())
    assert table["lift"].iloc[-1] == 1


@pytest.mark.parametrize("widths", [[1], [3], [2, 1, 4, 1]])
def test_the_joint_loss_is_the_sum_of_its_heads(isa, widths):
    from pyneuro import _core
    from pyneuro.nets.auto.joint import JointProblem, runs

    rng = np.random.default_rng(0)
    X = rng.normal(size=(611, 3))
    y = np.array(
        [rng.integers(w, size=611) if w > 1 else rng.normal(size=611) for w in widths], float
    ).T
    y[rng.random(y.shape) < 0.3] = np.nan
    problem, network = JointProblem.of(X, y, widths), _core.Network([3, sum(widths)], "tanh")
    weights = rng.normal(size=network.size)
    z, loss, slopes = X @ weights[: -sum(widths)].reshape(3, -1) + weights[-sum(widths) :], 0, []
    for run in runs(widths):
        t, own = problem.y[:, run], z[:, run]
        p = own if own.shape[1] == 1 else np.exp(own) / np.exp(own).sum(1, keepdims=True)
        loss += np.nansum((p - t) ** 2 / 2 if own.shape[1] == 1 else -t * np.log(p))
        slopes.append(np.nan_to_num(p - t))
    found = network.loss_and_gradient(
        weights, problem.native(None, None), _core.TrainOptions(alpha=0)
    )
    assert found[0] == pytest.approx(loss / 611)
    np.testing.assert_allclose(found[1][: -sum(widths)], (X.T @ np.hstack(slopes)).ravel() / 611)


def test_a_target_that_is_an_input_too_fills_its_blanks():
    model = quick(["region", "spend", "buys"], also_inputs=["region", "spend"]).fit(TRAIN)
    assert [part["targets"] for part in model._parts_] == [[5], [3], [6]]
    holed = NEW.assign(region=NEW["region"].mask(NEW.index < 300))
    holed["spend"] = holed["spend"].mask(NEW.index >= 700)
    filled = model.fill(holed)
    pd.testing.assert_frame_equal(filled[300:700], NEW[300:700], check_dtype=False)
    assert ((filled["region"] == "west") == (NEW["region"] == "west"))[:300].mean() > 0.95
    assert (filled["spend"] - NEW["spend"])[700:].std() < 30
    # A network never sees its own target.
    assert model.predict(NEW.assign(spend=0))["spend"].equals(model.predict(NEW)["spend"])


def test_types_are_inferred_and_can_be_overridden():
    rng = np.random.default_rng(0)
    columns = {
        "CustomerKey": ("identifier", rng.choice(10**6, 200, replace=False)),
        "row": ("identifier", np.arange(200)),
        "name": ("identifier", [f"item {i // 1.2}" for i in range(200)]),
        "year": ("continuous", rng.permutation(200) + 1800),
        "price": ("continuous", rng.choice(10**6, 200, replace=False)),
        "paid": ("continuous", [f"${value:,.2f}" for value in rng.random(200) * 5000]),
        "shop_id": ("discrete", rng.integers(5, size=200)),
        "zip": ("discrete", rng.choice(["01234", "1234", "90210"], 200)),
        "sure": ("discrete", rng.random(200) < 0.5),
        "grade": ("discrete", pd.Categorical(rng.integers(3, size=200))),
        "day": ("date", rng.choice([20240131, 20231205, 20240301], 200)),
        "clock": ("date", [f"{h}:{m:02}" for h, m in rng.integers(24, size=(200, 2))]),
        "stamp": ("date", TRAIN["joined"][:200].dt.tz_localize("Asia/Tokyo")),
        "y": ("continuous", rng.random(200)),
    }
    frame = pd.DataFrame({name: values for name, (_, values) in columns.items()})
    model = linear("y").fit(frame.assign(flat=7, void=None))
    described = model.describe()
    assert described["type"][:-2].to_dict() == {name: kind for name, (kind, _) in columns.items()}
    assert described["role"][-2:].tolist() == ["constant", "empty"]
    assert "01234" in described["values"]["zip"]
    assert model.notes_[0] == "Left out as identifiers: 'CustomerKey', 'row', 'name'."
    model.predict(frame.drop(columns=["CustomerKey", "row", "name"]))
    types = {"row": "continuous", "price": "identifier", "shop_id": "continuous"}
    described = linear("y", types=types).fit(frame).describe()
    assert described["type"][list(types)].to_dict() == types


def test_rare_states_count_as_missing_and_a_blank_has_an_input():
    rng = np.random.default_rng(0)
    kind = rng.choice(np.array(["a", "b", "c", "d", None]), 600, p=[0.4, 0.3, 0.1, 0.1, 0.1])
    frame = pd.DataFrame({"kind": kind, "y": np.isin(kind, ["a", "b"]) * 5.0 + rng.random(600)})
    model = linear("y", max_states=2).fit(frame)
    assert model.networks_[0].n_features_in_ == 3
    a, c, d, blank = model.predict(pd.DataFrame({"kind": ["a", "c", "d", None]}))["y"]
    assert c == d == blank == pytest.approx(a - 5, abs=0.2)


@pytest.mark.parametrize("labels", [[3, 7], [True, False], ["007", "7"], [0.5, 1.5], ["a", 1]])
def test_labels_keep_their_type(labels, tmp_path):
    frame = TRAIN.assign(buys=TRAIN["buys"].map(dict(zip(["no", "yes"], labels, strict=True))))
    pyneuro.save(linear("buys", types={"buys": "discrete"}).fit(frame), tmp_path / "m")
    found = set(pyneuro.load(tmp_path / "m").predict(frame)["buys"].tolist())
    assert {(type(x), x) for x in found} == {(type(x), x) for x in labels}


@pytest.mark.parametrize("change", [lambda x: x + 1e12, lambda x: x * 1e-200, lambda x: x * 1e200])
def test_units_do_not_matter(change):
    clean = linear("spend").fit(TRAIN).predict(NEW)
    train, new = (frame.assign(income=change(frame["income"])) for frame in (TRAIN, NEW))
    np.testing.assert_allclose(linear("spend").fit(train).predict(new), clean, atol=0.5)


def test_dates_give_the_weekday_the_hour_and_the_season():
    rng = np.random.default_rng(0)
    when = pd.Timestamp(2019, 1, 1) + pd.to_timedelta(rng.integers(0, 5 * 8760, 3000), "h")
    y = (
        2 * (when.day_of_week >= 5)
        + np.sin(when.hour * np.pi / 12)
        + np.cos(when.day_of_year / 58.1)
    )
    frame = pd.DataFrame({"when": when, "y": y}).sort_values("when")
    assert linear("y").holdout(frame).scores["y"]["model"]["rmse"] < 0.03


@given(st.integers(0, 1000), st.integers(1, 200))
def test_the_expansion_follows_its_formulas(seed, rows):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((rows, 3)) < 0.2, np.nan, rng.integers(-5, 5, (rows, 3)))
    kind, source = np.arange(10) % 5, rng.integers(3, size=10)
    a, b, c, blank = constants = np.vstack([rng.integers(1, 4, 10), rng.random((3, 10))])
    x = values[:, source]
    formulas = [
        (x - a) * b,
        np.clip((x - a) * b, 0, 1),
        np.maximum(1 - abs(x - a) * np.where(x < a, b, c), 0),
        np.sin(2 * np.pi * (x / a + b)),
    ]
    expected = np.choose(kind, [*formulas, (x / a % 1 >= b) & (x / a % 1 < c)])
    found = encoding.Expand(kind, source, constants).apply(values)
    np.testing.assert_allclose(found, np.where(np.isnan(x), blank, expected), atol=1e-12)


def test_fixed_amounts_are_told_apart():
    rng = np.random.default_rng(0)
    amounts, good = np.sort(rng.choice(10_000, 80, replace=False)) + 1, rng.random(80) < 0.5
    which, pays = rng.integers(80, size=4000), rng.random(4000) < 0.45
    frame = pd.DataFrame({"fee": amounts[which] * pays, "y": good[which] & pays})
    frame["y"] ^= rng.random(4000) < 0.02
    model = TableNetwork("y", random_state=0).fit(frame)
    assert model.score(frame) > 0.97


def test_too_many_inputs_are_cut_by_relevance():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 300))).add_prefix("x")
    frame["x9"] = rng.random(600) < 0.08
    frame = frame.assign(y=frame["x200"] + frame["x77"] ** 2 + 4 * frame["x9"])
    model = TableNetwork("y", max_inputs=3, random_state=0).fit(frame)
    assert model.describe().query("role == 'input'").index.tolist() == ["x9", "x77", "x200"]
    assert model.score(frame[["x9", "x77", "x200", "y"]]) > 0.95


def test_choosing_among_noise_gives_no_false_confidence():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1200, 1500))).assign(y=rng.random(1200) < 0.5)
    model = TableNetwork("y", max_inputs=30, random_state=0).fit(frame[:200])
    assert model.evaluate(frame[200:])["y"]["model"]["log_loss"] < 0.75


@pytest.mark.parametrize(
    ("target", "leak"),
    [
        ("buys", TRAIN["buys"].map({"yes": "paid", "no": "unpaid"})),
        ("buys", TRAIN["income"].where(TRAIN["buys"] == "yes")),
        ("buys", (TRAIN["buys"] == "yes") * 1e5 + TRAIN["income"] / 10),
        ("spend", np.log(TRAIN["spend"])),
    ],
)
def test_an_input_that_gives_the_target_away_is_pointed_out(target, leak):
    assert linear(target).fit(TRAIN).warnings_ == []
    with pytest.warns(TableWarning, match=f"^'leak' alone gives away '{target}'"):
        linear(target).fit(TRAIN.assign(leak=leak))


def test_the_microsoft_preset_follows_its_parameters():
    [network] = quick("buys", inputs=["age", "region"], sample_size=500).fit(TRAIN).networks_
    assert (network.n_features_in_, network.n_training_rows_) == (5, 500)
    assert network.hidden_layer_sizes_ == (round(4 * np.sqrt(5 * 2)),)
    first, again, other = (
        quick("buys", holdout_percentage=50, holdout_seed=seed).fit(TRAIN).networks_[0]
        for seed in (1, 1, 2)
    )
    assert first.n_training_rows_ == 600
    assert first.validation_loss_curve_ == again.validation_loss_curve_
    assert first.validation_loss_curve_ != other.validation_loss_curve_


def test_no_hidden_units_give_logistic_regression():
    frame = customers(9000)[["income", "spend", "region"]].replace("south", "north")
    X = frame[["income", "spend"]] / [1e4, 100]
    frame["region"] = frame["region"].mask(frame.index % 4 == 0, "west")
    peer = LogisticRegression(C=1e6).fit(X, frame["region"]).predict_proba(X)
    assert abs(linear("region").fit(frame).predict_proba(frame) - peer).to_numpy().mean() < 0.015


def test_naive_bayes_gets_states_and_blanks_as_they_are():
    inputs = ["age", "income", "region"]
    model = TableNetwork("buys", inputs=inputs, engine=pyneuro.NaiveBayes()).fit(TRAIN)
    direct = pyneuro.NaiveBayes().fit(TRAIN[inputs], TRAIN["buys"])
    np.testing.assert_allclose(
        model.predict_proba(NEW), direct.predict_proba(NEW[inputs]), atol=1e-5
    )


def test_the_order_of_the_columns_changes_nothing():
    first, second = (quick("spend").fit(frame) for frame in (TRAIN, TRAIN.iloc[:, ::-1]))
    assert first.predict(NEW).equals(second.predict(NEW))


def test_numbers_with_a_unit_are_numbers_in_that_unit_only():
    train, new = (
        frame.assign(income=frame["income"].astype(str) + " kr") for frame in (TRAIN, NEW)
    )
    model = linear("spend").fit(train)
    assert model.predict(new).equals(linear("spend").fit(TRAIN).predict(NEW))
    assert model.predict(NEW).equals(model.predict(new))
    with pytest.raises(ValueError, match="row 0: column 'income' holds '5 tkr'"):
        model.predict(new.assign(income="5 tkr"))


def test_results_do_not_depend_on_threads():
    found = []
    for threads in (1, 2):
        pyneuro.set_num_threads(threads)
        model = TableNetwork(["buys", "spend"], random_state=0).fit(TRAIN[:200])
        found.append(model.predict_in_full(NEW))
    pd.testing.assert_frame_equal(*found, check_exact=True)


def test_scikit_learn_can_cross_validate_it():
    assert cross_val_score(linear("spend"), TRAIN, cv=2).min() > 0.9


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({}, lambda f: f[:7], "at least 8"),
        ({}, lambda f: f.assign(buys="yes"), "only one class"),
        ({}, lambda f: f.assign(buys=np.nan), "a value in 0"),
        ({}, lambda f: f.assign(buys=f["id"].astype(str) + "x"), "too many for classes"),
        ({}, lambda f: f.assign(age=[*f["age"][1:], "old"]), "row 1199: column 'age' holds 'old'"),
        ({}, lambda f: f.assign(age=np.inf), "row 0: column 'age' is infinite"),
        ({}, lambda f: f.assign(age=[*f["age"][1:], 1e99]), "'age' holds 1e.99, which is too far"),
        ({}, lambda f: f.assign(age=[[1]] * len(f)), "'age' holds lists"),
        ({}, lambda f: f.rename(columns={"age": "id"}), "Several columns"),
        ({"targets": "joined"}, lambda f: f, "must hold numbers or classes"),
        ({"targets": ["buys", "age"], "max_targets": 1}, lambda f: f, "max_targets"),
        ({"engine": "auto", "sample_size": 5}, lambda f: f, "only for the engine 'microsoft'"),
        ({"engine": [LogisticRegression()]}, lambda f: f, "one of pyneuro's"),
        ({"past_only": "age"}, lambda f: f, "Set lags"),
        ({"lags": 10**9}, lambda f: f, "from 1 to 10,000"),
        ({"hidden_node_ratio": 1e9}, lambda f: f, "The limit is"),
    ],
)
def test_a_refused_fit_says_why_and_changes_nothing(options, change, message):
    model = quick("buys").fit(TRAIN[:100])
    before = model.predict_proba(NEW)
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(change(TRAIN))
    assert model.predict_proba(NEW).equals(before)


def test_a_table_past_the_limits_is_refused(monkeypatch):
    states = np.random.default_rng(0).integers(100, size=(2000, 250))
    frame = pd.DataFrame(states).astype("category").assign(y=np.arange(2000) % 2)
    with pytest.raises(ValueError, match="25,000 inputs, and the limit is 20,000"):
        TableNetwork("y").fit(frame)
    monkeypatch.setattr(schema, "MAX_CELLS", 10_000)
    with pytest.raises(ValueError, match="cells, and the limit is 10,000"):
        TableNetwork("buys").fit(TRAIN)


def test_a_damaged_file_is_refused(tmp_path):
    pyneuro.save(linear("buys").fit(TRAIN), tmp_path / "m")

    def change(_, arrays):
        next(
            array for name, array in arrays.items() if array.dtype == np.int64 and array.ndim == 1
        )[0] = 99

    rewrite(tmp_path / "m", change)
    with pytest.raises(ValueError, match="not a valid pyneuro model"):
        pyneuro.load(tmp_path / "m")
