"""DENCLUE and density peaks against full-matrix versions."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

from covey import DENCLUE, DensityPeaks
from tests.cases import blobs, same_partition, uniform

SQUARE = ((0, 0), (8, 0), (0, 8), (8, 8))


def test_mean_shift_follows_every_row_to_its_peak():
    X = ends = uniform(250)
    for _ in range(600):
        kernel = np.exp(-cdist(ends, X, "sqeuclidean") / (2 * 0.07**2))
        ends = kernel @ X / kernel.sum(axis=1, keepdims=True)
    model = DENCLUE(0.07, min_density=0, join=False).fit(X)
    assert model.n_clusters_ > 5
    assert np.allclose(model.cluster_centers_[model.labels_], ends, atol=1e-3)


def test_joining_peaks_follows_shapes():
    X, truth = make_moons(600, noise=0.05, random_state=0)
    assert same_partition(DENCLUE().fit_predict(X), truth)
    assert DENCLUE(0.1, join=False).fit(X).n_clusters_ > 2


@pytest.mark.parametrize("max_support", [4000, 150])
def test_low_peaks_and_far_rows_are_noise(max_support):
    X, truth = blobs(75, SQUARE)
    model = DENCLUE(max_support=max_support).fit(np.r_[X, [[30, 30], [-25, 4]]])
    assert adjusted_rand_score(truth, model.labels_[:-2]) > 0.97
    assert model.labels_[-2:].tolist() == [-1, -1]
    assert model.predict([[4, 100], [0, 0]]).tolist() == [-1, model.labels_[0]]


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_density_peaks_match_the_matrix_version(metric):
    X = uniform(300)
    table, cutoff = cdist(X, X, metric), np.quantile(pdist(X, metric), 0.02)
    density = np.exp(-((table / cutoff) ** 2)).sum(axis=1) - 1
    to_denser = np.where(density > density[:, None], table, np.inf)
    separation = np.minimum(to_denser.min(axis=1), table.max(axis=1))
    centres, labels = np.argsort(-density * separation)[:5], np.arange(300)
    for row in np.argsort(-density):
        labels[row] = row if row in centres else labels[to_denser[row].argmin()]
    model = DensityPeaks(5, metric=metric).fit(X)
    assert np.allclose(model.density_, density) and np.allclose(model.separation_, separation)
    assert np.array_equal(model.center_indices_[model.labels_], labels)


def test_density_peaks_find_their_number():
    X, truth = blobs(75, SQUARE)
    assert same_partition(DensityPeaks().fit_predict(X), truth)


def test_the_halo_is_the_sparse_part_of_clusters_that_touch():
    X, truth = blobs(300, ((0, 0), (4, 0), (30, 0)))
    model = DensityPeaks(3, halo=True).fit(X)
    halo = model.labels_ < 0
    assert halo[truth < 2].any() and not halo[truth == 2].any()
    assert model.density_[halo].max() < np.median(model.density_)
