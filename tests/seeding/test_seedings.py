import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_iris

import covey
from covey import metrics
from covey.seeding import SEEDINGS, seed
from covey.seeding.sparse import seed_sparse
from tests.cases import blobs, same_partition, uniform

B4 = blobs(75, [(0, 0), (8, 0), (0, 8), (8, 8)])[0]
OUTLYING = np.r_[B4, [(30, 30), (-25, 4), (4, -25)]]
DETERMINISTIC = ["max-min", "wlv", "ofmmk", "meng-dong", "ik-dm", "wang", "cnacs"]
METHODS = [
    name for name, entry in covey.methods().items() if entry.family == "k-means improvements"
]


def seeds(name, X, k, weights=None):
    X = np.array(X, float).reshape(len(X), -1)
    weights = np.ones(len(X)) if weights is None else np.array(weights, float)
    return seed(name, X, k, weights, np.random.default_rng(0))


def test_worked_examples():
    assert seeds("meng-dong", [0, 1, 2, 10, 10.5, 11], 2).ravel().tolist() == [10.5, 1]
    assert seeds("ik-dm", [0, 1, 2, 10, 11, 12.5], 2).ravel().tolist() == [12.5, 0]
    assert seeds("max-min", [0, 4, 5, 12], 3).ravel().tolist() == [5, 12, 0]
    rows = [(0, 0), (10, 0), (5, 0), (8, 4)]
    assert seeds("distance-product", rows, 3, [1e9, 1, 1, 1]).tolist() == [[0, 0], [10, 0], [8, 4]]


def test_wlv_matches_its_definition():
    D, radius = cdist(B4, B4), 0.3 * pdist(B4).mean()
    variances = np.array(
        [(B4[near].var(axis=0).sum() + radius**2 / near.sum()) / near.sum() for near in radius >= D]
    )
    chosen = [variances.argmin()]
    while len(chosen) < 9:
        chosen.append((D[chosen].min(axis=0) / variances).argmax())
    assert np.array_equal(seeds("wlv", B4, 9), B4[chosen])


def test_wang_matches_its_definition():
    scaled = (B4 - B4.min(axis=0)) / np.ptp(B4, axis=0)
    scaled *= np.sqrt(scaled.std(axis=0) / scaled.std(axis=0).sum())
    D, radius, chosen = cdist(scaled, scaled), pdist(scaled).mean() / 0.8, []
    while len(chosen) < 6:
        radius *= 0.8
        others = (radius >= D).sum(axis=1) - 1
        density = others * (others + 1) / (D.sum(axis=1, where=radius >= D) + radius)
        chosen = [density.argmax()]
        while len(chosen) < 6 and (left := (others > 0) & (D[chosen].min(axis=0) > radius)).any():
            chosen.append((density * D[chosen[-1]] * left).argmax())
    assert np.array_equal(seeds("wang", B4, 6), B4[chosen])


@pytest.mark.parametrize("name", ["wlv", "wang", "ofmmk", "cnacs"])
def test_density_seedings_pass_over_outliers(name):
    assert np.abs(seeds(name, OUTLYING, 4)).max() < 15


@pytest.mark.parametrize("name", DETERMINISTIC)
def test_deterministic_seedings_solve_iris(name):
    model = covey.KMeans(3, init=name, effort="lloyd").fit(load_iris().data)
    assert model.inertia_ == pytest.approx(78.85, abs=0.01)


@pytest.mark.parametrize("name", SEEDINGS)
def test_seeds_are_distinct_rows_with_weight(name):
    X, weights = np.r_[uniform(30), [(99, 99)]], np.r_[np.full(30, 0.1), 0]
    for k in (1, 7, 29, 30):
        centres = seeds(name, X, k, weights)
        assert len(np.unique(centres, axis=0)) == k
        assert not cdist(centres, X[:30]).min(axis=1).any()
    assert seeds(name, np.eye(3).repeat(5, axis=0), 5).shape == (5, 3)
    assert seeds(name, np.zeros((6, 2)), 2).shape == (2, 2)


@pytest.mark.parametrize("name", DETERMINISTIC)
def test_counts_are_repeats(name):
    X, counts = uniform(60), np.random.default_rng(1).integers(0, 4, 60)
    assert np.array_equal(seeds(name, X, 5, counts), seeds(name, X.repeat(counts, axis=0), 5))


@pytest.mark.parametrize("name", METHODS)
def test_methods_find_blobs_far_from_the_origin_and_in_a_sample(name):
    for n in (100, 4000):
        X, y = blobs(n)
        labels = covey.make(name, 3, 0).fit_predict(X + 1.7e9)
        assert metrics.matched_accuracy(y, labels) > 0.98


def test_cnacs_finds_the_number_of_clusters():
    assert covey.CNACS().fit(B4).n_clusters_ == 4
    assert covey.CNACS().fit(blobs(300, [(0, 0)])[0]).n_clusters_ == 1


def test_gosd_escapes_a_bad_start():
    X, y = blobs(50, [(8 * i, 8 * j) for i in range(3) for j in range(3)], sd=0.7)
    assert not same_partition(covey.KMeans(9, init=X[:9]).fit_predict(X), y)
    model = covey.KMSGOSD(9, init=X[:9], random_state=0).fit(X)
    assert same_partition(model.labels_, y)
    assert model.inertia_ <= model.history_.min() < model.history_[0]


@pytest.mark.parametrize("columns", [5, 200])
def test_sparse_rows_are_seeded_with_one_from_each_blob(columns):
    X = blobs(40, np.eye(3, columns) * 30)[0]
    X = sparse.csr_array(np.where(np.abs(X) > 1.5, X, 0))
    centres = seed_sparse("wlv", X, 3, np.ones(120), np.random.default_rng(0), None)
    assert sorted(centres.argmax(axis=1)) == [0, 1, 2]
    assert not cdist(centres, X.toarray()).min(axis=1).any()
