"""What every estimator on the shared refinement loop must do, and the hard ones' own checks."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning

import covey
from tests.cases import blobs, same_partition, uniform

B, TRUTH = blobs()
IRIS = load_iris().data
EUCLIDEAN = [
    ("kmedians", {}),
    ("kmedians", {"metric": "manhattan"}),
    ("kharmonic", {}),
    ("kprototypes", {}),
    ("fcm", {}),
    ("fcm", {"m": 1}),
    ("fcm", {"metric": "manhattan"}),
    ("fcm", {"metric": "chebyshev"}),
    ("fcm", {"metric": "mahalanobis"}),
    ("laplacian-fcm", {}),
]
METHODS = [*EUCLIDEAN, ("spherical-kmeans", {})]


def over(methods):
    ids = ["-".join(map(str, [name, *settings.values()])) for name, settings in methods]

    def makers(name, settings):
        return lambda k, **more: covey.make(name, k, 0, **settings, **more)

    return pytest.mark.parametrize("make", [makers(*method) for method in methods], ids=ids)


@over(EUCLIDEAN)
@pytest.mark.parametrize("X", [B + 1.7e9, (B + 1e5).astype("f4"), B * 1e-30], ids=range(3))
def test_origin_and_unit_do_not_matter(make, X):
    model = make(3).fit(X)
    assert same_partition(model.labels_, TRUTH)
    assert (model.predict(X) == model.labels_).all()


@over(METHODS)
def test_a_row_has_one_answer(make):
    X = uniform(1000)
    model = make(12).fit(X)
    assert (model.labels_ == model.predict(X)).all()
    assert (model.labels_ == model.transform(X).argmin(1)).all()
    assert (model.transform(X[5:6]) == model.transform(X)[5]).all()
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()
    assert model.score(X) == pytest.approx(-model.objective_)


@over(METHODS)
def test_numbers_ignore_row_order(make):
    X = blobs(centres=((20, 0), (0, 20), (-20, -20)))[0]
    order = np.random.default_rng(1).permutation(len(X))
    assert (make(3).fit(X[order]).labels_ == make(3).fit(X).labels_[order]).all()


@over(METHODS)
def test_too_few_distinct_rows(make):
    X = np.repeat(np.eye(3), 20, 0)
    with pytest.warns(ConvergenceWarning, match="3 distinct"):
        model = make(5).fit(X)
    assert model.n_clusters_ == len(model.cluster_centers_) == 3
    assert same_partition(model.labels_, X.argmax(1))
    assert make(3).fit(X).objective_ == pytest.approx(0, abs=1e-12)
    with pytest.warns(ConvergenceWarning, match="1 distinct"):
        assert not make(2).fit(np.ones((6, 2))).labels_.any()


@over(METHODS)
def test_zero_weight_is_absence(make):
    U = uniform()
    plain = make(8, init=U[:8]).fit(U)
    padded = make(8, init=U[:8]).fit(np.r_[U, [[1e4, 1e4]]], sample_weight=np.r_[np.ones(500), 0])
    np.testing.assert_allclose(padded.cluster_centers_, plain.cluster_centers_, rtol=1e-12)
    assert padded.n_iter_ == plain.n_iter_
    assert padded.labels_[-1] >= 0


@over([method for method in METHODS if {"chebyshev", "mahalanobis"}.isdisjoint(method[1].values())])
def test_counts_are_repeats(make):
    X, counts = uniform(60), np.random.default_rng(0).integers(0, 4, 60)
    weighted = make(4, init=X[:4]).fit(X, sample_weight=counts)
    repeated = make(4, init=X[:4]).fit(np.repeat(X, counts, 0))
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)


@over([method for method in EUCLIDEAN if method[0] in ("kmedians", "kprototypes")])
def test_an_empty_cluster_is_refilled(make):
    model = make(3, init=[[-2, 0], [4, 0], [0, 0]]).fit(np.c_[[3.0, 7, 8, 3, 8], np.full(5, 2)])
    assert model.n_clusters_ == 3
    assert model.objective_ == pytest.approx(0, abs=1e-4)


@over([EUCLIDEAN[0], EUCLIDEAN[2], EUCLIDEAN[3], EUCLIDEAN[4]])
def test_many_blobs_are_all_found(make):
    X, truth = blobs(30, [(12 * i, 12 * j) for i in range(7) for j in range(7)])
    assert same_partition(make(49).fit(X).labels_, truth)


def test_kmedians_reaches_the_best_known_sums():
    assert covey.KMedians(3, random_state=0).fit(IRIS).objective_ == pytest.approx(96.5403, 1e-5)
    wine = load_wine().data
    assert covey.KMedians(3, random_state=0).fit(wine).objective_ == pytest.approx(16292.18, 1e-6)


def test_kmedians_centres_are_medians():
    X = np.random.default_rng(0).lognormal(size=(301, 3)).round(1)
    model = covey.KMedians(4, metric="manhattan", random_state=0).fit(X)
    for label, centre in enumerate(model.cluster_centers_):
        np.testing.assert_allclose(centre, np.median(X[model.labels_ == label], 0))
    geometric = minimize(lambda centre: cdist(X, [centre]).sum(), X.mean(0)).x
    np.testing.assert_allclose(covey.KMedians(1).fit(X).cluster_centers_[0], geometric, 1e-4)


def test_kmedians_spends_no_centre_on_an_outlier_that_kmeans_would():
    labels = covey.KMedians(3, random_state=0).fit(np.r_[B, [[300, 300]]]).labels_
    assert same_partition(labels[:-1], TRUTH)


@pytest.mark.parametrize(("p", "cost"), [(2, 3 * 60.5057), (3, 186.827)])
def test_kharmonic_reaches_the_known_values(p, cost):
    model = covey.KHarmonicMeans(3, p=p, random_state=0).fit(IRIS)
    assert model.objective_ == pytest.approx(cost, rel=2e-3)
    harmonic = 3 / (cdist(IRIS, model.cluster_centers_) ** -p).sum(1)
    assert model.objective_ == pytest.approx(harmonic.sum())


def test_kharmonic_names_a_scale_that_would_overflow():
    with pytest.raises(ValueError, match="scale"):
        covey.KHarmonicMeans(3).fit(B * 1e120)
