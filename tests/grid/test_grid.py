import numpy as np
import pytest
from scipy import ndimage
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

from covey import CLIQUE, STING, WaveCluster
from covey.grid.cells import occupied_cells
from covey.grid.wavecluster import low_pass
from tests.cases import blobs, same_partition, uniform

ALL = pytest.mark.parametrize("method", [STING, WaveCluster, CLIQUE])


def histogram(model, X, side):
    edges = model.origin_[:, None] + model.cell_size_[:, None] * np.arange(side + 1)
    return np.histogramdd(X, edges)[0]


def test_cells_past_the_small_hash_table():
    X = uniform(80_000, 3)
    cells, numbers = occupied_cells(X, np.full(3, 0.5), np.full(3, 0.005))
    assert np.array_equal(cells[numbers], np.floor((X - 0.5) / 0.005))
    assert len(cells) == len(np.unique(cells, axis=0)) > 2**16


def test_stings_descent_equals_labelling_the_flat_grid():
    X = blobs(400, sd=1.5)[0]
    model = STING(cell_size=1, reach=0).fit(X)
    counts = histogram(model, X, 25)
    cells = tuple(np.floor(X - model.origin_).astype(int).T)
    typical = np.quantile(counts[cells], 0.25, method="inverted_cdf")
    groups = ndimage.label(counts >= 0.7 * typical, np.ones((3, 3)))[0][cells]
    groups[np.bincount(groups)[groups] < 8 * typical] = 0
    assert model.n_clusters_ == 3 and same_partition(model.labels_, groups)


def test_stings_layers_hold_their_rows_statistics():
    X = blobs()[0] + 1e6
    model = STING(cell_size=1.5).fit(X)
    assert len(model.layers_[0].cells) == 1
    for height, layer in enumerate(model.layers_[::-1]):
        cells = np.floor((X - model.origin_) / 1.5) // 2**height
        for cell, *held in zip(*layer, strict=True):
            rows = X[(cells == cell).all(axis=1)]
            expected = len(rows), rows.mean(0), rows.var(0), rows.min(0), rows.max(0)
            assert np.allclose(np.hstack(held), np.hstack(expected), rtol=0, atol=1e-7)


def test_the_sparse_transform_is_a_convolution():
    counts = np.pad(np.random.default_rng(0).poisson(0.3, (7, 8, 9)), 4).astype(float)
    cells, values = low_pass(np.argwhere(counts) - 6.0, counts[counts > 0])
    for axis in range(3):
        counts = ndimage.convolve1d(counts, np.array([-1, 2, 6, 2, -1]) / 8, axis)
    found = np.zeros_like(counts[::2, ::2, ::2])
    found[tuple(cells.astype(int).T + 3)] = values
    assert np.allclose(found, counts[::2, ::2, ::2])


@pytest.mark.parametrize("method", [STING, WaveCluster])
def test_moons_and_far_noise(method):
    X, truth = make_moons(2000, noise=0.05, random_state=0)
    model = method().fit(np.r_[X, [[1e6, 1e6]]])
    assert adjusted_rand_score(model.labels_[:-1], truth) > 0.95 and model.labels_[-1] == -1


@ALL
@pytest.mark.parametrize(("n", "columns"), [(50, 2), (50, 4), (4000, 2), (4000, 4)])
def test_defaults_find_blobs_wherever_they_lie(method, n, columns):
    X, truth = blobs(n, 10 * np.eye(3, columns))
    model = method().fit(X + 1.7e9)
    assert adjusted_rand_score(model.labels_, truth) > 0.9
    assert same_partition(model.labels_, method().fit_predict(X))
    assert np.array_equal(model.predict(X + 1.7e9), model.labels_)
    assert model.predict(X[:1]) == -1


@ALL
def test_rounded_rows_in_any_order(method):
    X, truth = blobs(500)
    order = np.random.default_rng(0).permutation(len(X))
    labels = method().fit_predict(X.round())
    assert adjusted_rand_score(labels, truth) > 0.95
    assert np.array_equal(method().fit_predict(X.round()[order]), labels[order])


@ALL
def test_weights_count_as_copies(method):
    X, counts = blobs()[0], np.random.default_rng(0).integers(0, 4, 300)
    settings = {"n_intervals": 12} if method is CLIQUE else {}
    weighted = method(**settings).fit(X, sample_weight=counts)
    assert np.array_equal(
        weighted.labels_, method(**settings).fit(np.repeat(X, counts, 0)).predict(X)
    )


@ALL
def test_equal_rows(method):
    assert not method().fit_predict(np.zeros((30_000, 2))).any()
    assert same_partition(method().fit_predict(np.repeat(np.eye(3), 20, 0)), np.arange(60) // 20)


@ALL
def test_one_column(method):
    X, truth = blobs(100, [[0], [12], [24]])
    assert adjusted_rand_score(method().fit_predict(X), truth) > 0.9


def test_too_many_columns_are_refused():
    for model, columns in ((STING(), 30), (WaveCluster(), 30), (CLIQUE(), 300)):
        with pytest.raises(ValueError, match="HDBSCAN"):
            model.fit(uniform(50, columns))


def test_clique_finds_exactly_the_dense_units():
    X = blobs(100, 6 * np.eye(3))[0]
    model = CLIQUE(n_intervals=6, threshold=0.03).fit(X)
    counts = histogram(model, X, 6)
    assert len(model.subspaces_) == 7
    for subspace in model.subspaces_:
        dense = counts.sum(axis=tuple({0, 1, 2} - set(subspace.columns))) > 9
        assert np.array_equal(subspace.units, np.argwhere(dense))
        assert same_partition(subspace.groups, ndimage.label(dense)[0][dense])
        members = model.members(X, subspace)
        assert (members >= 0).sum() == counts.sum(axis=tuple({0, 1, 2} - set(subspace.columns)))[
            dense
        ].sum()


def test_clique_finds_clusters_hidden_in_different_columns():
    X = uniform(3000, 12)
    X[:900, [1, 3]] = 0.42 + 0.15 * X[:900, [1, 3]]
    X[900:1700, [5, 6, 9]] = 0.1 + 0.15 * X[900:1700, [5, 6, 9]]
    model = CLIQUE().fit(X)
    assert model.cluster_columns_ == [(1, 3), (5, 6, 9)]
    assert adjusted_rand_score(model.labels_, np.repeat([0, 1, -1], [900, 800, 1300])) > 0.8
