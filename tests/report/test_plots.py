import io
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

import covey
from covey import plots
from tests.cases import blobs

X = blobs(40)[0]


def drawn(plot, model, **settings):
    ax = plot(model, ax=Figure().subplots(), **settings)
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
    return ax


def test_dendrogram_matches_scipys_truncated_tree():
    model = covey.Agglomerative(3).fit(X)
    ax = drawn(plots.dendrogram, model, leaves=15)
    expected = hierarchy.dendrogram(model.linkage_, 15, "lastp", no_plot=True)
    assert [label.get_text() for label in ax.get_xticklabels()] == expected["ivl"]
    lines = ax.collections[0]
    assert np.allclose([line[1, 1] for line in lines.get_segments()[::2]], model.distances_[-14:])
    assert len(np.unique(lines.get_colors(), axis=0)) == 4  # three clusters, and grey above them


def test_reachability_keeps_narrow_walls_of_long_plots():
    heights = np.ones(50_000)
    heights[[0, 31_234]] = np.inf, 9
    order = np.arange(50_000)
    model = SimpleNamespace(ordering_=order, reachability_=heights, labels_=order // 31_234)
    bars = sum(patch.get_data().values for patch in drawn(plots.reachability, model).patches)
    assert len(bars) <= 5000 and sorted(set(bars)) == [1, 9, 9 * 1.05]


def test_decision_graph_marks_the_centres():
    model = covey.DensityPeaks(3).fit(X)
    rows, centres = drawn(plots.decision_graph, model).collections
    assert np.array_equal(rows.get_offsets(), np.c_[model.density_, model.separation_])
    assert np.array_equal(centres.get_offsets(), rows.get_offsets()[model.center_indices_])


def test_u_matrix_shows_the_gaps_and_the_units_in_use():
    model = covey.SOM(3, random_state=0).fit(X)
    ax = drawn(plots.u_matrix, model)
    assert np.array_equal(ax.images[0].get_array(), model.u_matrix_)
    assert np.array_equal(ax.collections[0].get_offsets()[:, ::-1], np.argwhere(model.hits_))


def test_ant_grid_colours_rows_by_any_labels():
    model = SimpleNamespace(grid_=np.array([[2, -1], [0, 1]]), labels_=np.array([0, 40, 40]))
    image = drawn(plots.ant_grid, model).images[0].get_array()
    assert (image[0, 1] == 1).all() and (image[0, 0] == image[1, 1]).all()
    image = drawn(plots.ant_grid, model, labels=["a", "b", "a"]).images[0].get_array()
    assert (image[0, 0] == image[1, 0]).all() and (image[0, 0] != image[1, 1]).any()


def test_an_unsuitable_model_is_named():
    with pytest.raises(ValueError, match=r"KMeans.*fitted OPTICS"):
        plots.reachability(covey.KMeans())
