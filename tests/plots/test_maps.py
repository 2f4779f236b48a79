import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs

from pyneuro import SelfOrganizingMap
from pyneuro.plots import maps
from pyneuro.plots.map_sheet import write_map

VALUES, Y = make_blobs(200, centers=10 * np.eye(3), random_state=0)
X = pd.DataFrame(VALUES, columns=["a", "$b_$", "c"])


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module", params=["hex", "rect"])
def som(request):
    return SelfOrganizingMap((5, 7), request.param, n_clusters=3).fit(X)


def corners(cells):
    return np.array([path.vertices[:-1] for path in cells.get_paths()])


def areas(cells):
    x, y = corners(cells).T
    return (x * np.roll(y, -1, 0) - y * np.roll(x, -1, 0)).sum(0) / 2


def test_cells_are_regular_and_neighbours_share_a_side(som, ax):
    assert maps.u_matrix(som, ax=ax) is ax
    cells, borders = ax.collections
    np.testing.assert_array_equal(cells.get_array(), som.u_matrix_)
    points = corners(cells)
    assert points.shape[1] == (6 if som.topology == "hex" else 4)
    assert ax.get_aspect() == 1
    assert np.ptp(np.linalg.norm(points - np.roll(points, 1, 1), axis=2)) < 1e-12

    def rounded(side):
        return frozenset(map(tuple, side.round(6).tolist()))

    sides = {(a, b): rounded(points[a]) & rounded(points[b]) for a, b in som.grid_.edges()}
    assert {len(side) for side in sides.values()} == {2}
    parting = {s for (a, b), s in sides.items() if som.unit_labels_[a] != som.unit_labels_[b]}
    assert set(map(rounded, borders.get_segments())) == parting
    assert [text.get_text() for text in ax.texts] == ["0", "1", "2"]


def test_hits_are_areas(som, ax):
    counts = np.bincount(som.best_units(X[:50]), minlength=35)
    whole, won, _ = maps.hits(som, X[:50], ax=ax).collections
    np.testing.assert_allclose(areas(won) / areas(whole), counts / counts.max(), atol=1e-12)
    assert sum(int(text.get_text()) for text in ax.texts) == 50
    assert sum(int(t.get_text()) for t in maps.hits(som, ax=Figure().subplots()).texts) == 200


def test_each_unit_has_the_colour_of_its_label(som, ax):
    labels = np.array(["_x", "y", None], object)[Y]
    maps.unit_labels(som, X, labels, ax=ax)
    legend, cells, units = ax.get_legend(), ax.collections[1], som.best_units(X)
    assert [text.get_text() for text in legend.get_texts()] == ["_x", "y"]
    for code, key in enumerate(legend.get_patches()):
        assert (cells.get_facecolor()[units[code == Y]] == key.get_facecolor()).all()
    np.testing.assert_allclose(areas(cells)[units[Y == 2]], 0)
    many = maps.unit_labels(som, X, np.arange(200), ax=ax).get_legend().get_texts()
    assert (len(many), many[-1].get_text()) == (20, "(others)")
    with pytest.raises(ValueError, match="a label for 200 rows"):
        maps.unit_labels(som, X, Y[:9], ax=ax)


def test_planes_show_raw_weights_by_name_or_number(som):
    axes = maps.component_planes(som)
    pyplot.close(axes[0].figure)
    np.testing.assert_array_equal([a.collections[0].get_array() for a in axes], som.weights_.T)
    axes = maps.component_planes(som, ["c", 0], ax=Figure().subplots(2))
    assert [a.get_title() for a in axes] == ["c", "a"]
    with pytest.raises(ValueError, match="no column 'z'"):
        maps.component_plane(som, "z")


@pytest.mark.parametrize(("name", "start"), [("m.PNG", b"\x89PNG"), ("m.pdf", b"%PDF")])
def test_the_sheet_is_written_whatever_the_names_and_shape(name, start, tmp_path):
    write_map(SelfOrganizingMap((1, 40), "rect", toroidal=True).fit(X), tmp_path / name, X, Y)
    assert (tmp_path / name).read_bytes().startswith(start)
