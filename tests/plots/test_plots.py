import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import pyneuro
from pyneuro import plots
from tests.support import table_for
from tests.tables.test_network import NEW, TRAIN, quick


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def model():
    return quick("buys").fit(TRAIN)


def test_learning_curves_are_the_models(ax, model):
    assert plots.learning_curves(model, ax=ax) is ax
    [network] = model.networks_
    assert [list(line.get_ydata()) for line in ax.lines] == [
        network.loss_curve_,
        network.validation_loss_curve_,
    ]
    elm = pyneuro.ELMRegressor()
    with pytest.raises(ValueError, match="no loss curve"):
        plots.learning_curves(elm.fit(*table_for(elm)))


def test_a_committee_has_a_curve_for_each_recipe_with_a_seat(ax):
    auto = pyneuro.AutoMLPClassifier(cv=2, random_state=0)
    plots.learning_curves(auto.fit(*table_for(auto, 80)), ax=ax)
    seated = [choice["recipe"] for choice in auto.choices_ if choice["members"]]
    assert [line.get_label() for line in ax.lines] == seated


def test_hidden_sizes(ax):
    elm = pyneuro.ELMRegressor(random_state=0)
    found = pyneuro.compare_sizes(elm, *table_for(elm), [2, 20])
    plots.hidden_sizes(found, ax=ax)
    assert list(ax.lines[0].get_ydata()) == found.table["error"].tolist()
    assert ax.lines[-1].get_xdata()[0] == 1


def test_predicted_against_actual(ax):
    plots.predicted_against_actual([1, np.nan, 3], [1.5, 2, 2.5], ax=ax)
    assert ax.collections[0].get_offsets().tolist() == [[1.5, 1], [2.5, 3]]
    ax = plots.predicted_against_actual(list("baab"), list("bbab"))
    assert ax.images[0].get_array().tolist() == [[1, 1], [0, 2]]
    pyplot.close(ax.figure)
    many = plots.predicted_against_actual(np.arange(90), np.arange(90), ax=Figure().subplots())
    assert many.images[0].get_array()[-1, -1] == 70


def test_importance(ax, model):
    gains = model.importance(NEW)
    plots.importance(gains, top=2, ax=ax)
    assert [bar.get_width() for bar in ax.patches] == gains[:2].tolist()
    assert [label.get_text() for label in ax.get_yticklabels()] == ["age", "region"]


def test_favours_point_towards_their_outcome(ax, model):
    table = model.favours(NEW, state="yes")
    plots.favours(table, ax=ax)
    assert ax.get_title("right") == "favours yes"
    assert [bar.get_width() > 0 for bar in ax.patches] == (table["favours"][:15] == "yes").tolist()


def test_lift(ax, model):
    table = model.lift(NEW, state="no")
    plots.lift(table, ax=ax)
    np.testing.assert_allclose(ax.lines[0].get_ydata()[1:], 100 * table["share_reached"])
    assert "buys = no" in ax.get_ylabel()
