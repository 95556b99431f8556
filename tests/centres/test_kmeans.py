"""The global search, and the estimator around it."""

import itertools
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from covey import KMeans
from tests.cases import blobs, same_partition, uniform


def squared_error(X, labels):
    return sum(np.square(X[labels == c] - X[labels == c].mean(axis=0)).sum() for c in set(labels))


# Proven optimal by du Merle, Hansen, Jaumard and Mladenović (2000).
@pytest.mark.parametrize(("k", "optimum"), [(3, 78.85144), (7, 34.29823), (10, 25.83405)])
def test_thorough_effort_reaches_the_proven_optima_of_iris(k, optimum):
    model = KMeans(k, effort="thorough", random_state=k).fit(load_iris().data)
    assert model.inertia_ == pytest.approx(optimum, abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_default_effort_matches_exhaustive_search(seed):
    X = np.random.default_rng(seed).random((8, 2))
    every = (np.array((0, *labels)) for labels in itertools.product(range(3), repeat=7))
    best = min(squared_error(X, labels) for labels in every)
    assert KMeans(3, random_state=seed).fit(X).inertia_ == pytest.approx(best)


def test_default_effort_finds_a_grid_of_blobs_for_every_seed():
    X, truth = blobs(30, [(10 * i, 10 * j) for i in range(7) for j in range(7)])
    errors = [KMeans(49, random_state=seed).fit(X).inertia_ for seed in range(20)]
    assert max(errors) <= 1.01 * squared_error(X, truth)


def test_search_from_given_centres_only_improves_on_them():
    X = uniform()
    plain = KMeans(20, init=X[:20]).fit(X)
    assert KMeans(20, init=X[:20], effort="balanced").fit(X).inertia_ < plain.inertia_


def test_a_rare_far_group_and_a_heavy_row_survive_sampling():
    X = np.r_[uniform(150_000), 300 + uniform(3), [[-1.0, -1]]]
    weights = np.r_[np.ones(150_003), 1e5]
    labels = KMeans(4, random_state=0).fit(X, sample_weight=weights).labels_
    assert sorted(np.bincount(labels))[:2] == [1, 3]


@pytest.mark.parametrize(
    "change",
    [
        lambda X: (X * 1e-3 + [48.85, 2.35]).astype("f4"),
        lambda X: X + 1.7e9,
        lambda X: (X + 1e5).astype("f4"),
        lambda X: (X * 1e19).astype("f4"),
        lambda X: (X * 1e-25).astype("f4"),
        lambda X: X * 1e100,
        lambda X: X * 1e-100,
    ],
)
def test_offsets_and_scales_do_not_matter(change):
    X, truth = blobs()
    model = KMeans(3, random_state=0).fit(change(X))
    assert same_partition(model.labels_, truth)
    np.testing.assert_array_equal(model.predict(change(X)), model.labels_)


@pytest.mark.parametrize(("far", "dtype"), [(1e6, "f4"), (1e12, "f8")])
def test_close_blobs_far_from_other_close_blobs(far, dtype):
    X, truth = blobs(centres=((0, 0), (10, 0), (far, 0), (far + 10, 0)))
    assert same_partition(KMeans(4, random_state=0).fit_predict(X.astype(dtype)), truth)


@pytest.mark.parametrize("scale", [1e160, 1e-170])
def test_an_impossible_scale_is_named(scale):
    with pytest.raises(ValueError, match="scale"):
        KMeans(3).fit(blobs()[0] * scale)


@pytest.mark.parametrize("effort", ["lloyd", "balanced", "thorough"])
@pytest.mark.parametrize(
    ("X", "k", "distinct"), [(np.repeat(np.eye(3) / 10, 20, 0), 5, 3), (np.zeros((6, 2)), 2, 1)]
)
def test_too_few_distinct_rows(X, k, distinct, effort):
    with pytest.warns(ConvergenceWarning, match=f"{distinct} distinct"):
        model = KMeans(k, effort=effort, random_state=0).fit(X)
    assert model.n_clusters_ == len(model.cluster_centers_) == model.labels_.max() + 1 == distinct
    assert model.inertia_ == 0
    assert KMeans(distinct, effort=effort).fit(X).inertia_ == 0


@pytest.mark.parametrize("X", [uniform(1000), (uniform(1000) * 9).round()])
def test_every_way_of_asking_gives_one_answer(X):
    model = KMeans(12, random_state=0).fit(X)
    np.testing.assert_array_equal(model.labels_, model.predict(X))
    np.testing.assert_array_equal(model.labels_, model.transform(X).argmin(axis=1))
    np.testing.assert_array_equal(model.labels_[:20], [model.predict([row])[0] for row in X[:20]])
    assert model.score(X) == pytest.approx(-model.inertia_)
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()


def test_numbers_ignore_the_seed_and_the_order_of_rows():
    X, _ = blobs()
    expected = KMeans(3).fit_predict(X)
    for seed in range(20):
        order = np.random.default_rng(seed).permutation(len(X))
        labels = KMeans(3, random_state=seed).fit_predict(X[order])
        np.testing.assert_array_equal(labels, expected[order])


@pytest.mark.parametrize(("n", "columns"), [(50_000, 8), (3_000, 200)])
def test_threads_change_nothing(n, columns):
    X = uniform(n, columns).astype("f4")
    one, *others = (KMeans(50, random_state=0, n_threads=count).fit(X) for count in (1, 2, 4))
    for other in others:
        np.testing.assert_array_equal(other.labels_, one.labels_)
        np.testing.assert_array_equal(other.cluster_centers_, one.cluster_centers_)
        assert other.inertia_ == one.inertia_


def test_the_clock_replaces_the_budget(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(time, "monotonic", lambda: float(next(ticks)))
    X = uniform()
    model = KMeans(30, effort="thorough", time_limit=200, n_threads=1).fit(X)
    assert 190 < next(ticks) < 220
    np.testing.assert_array_equal(model.labels_, model.predict(X))


def test_works_in_a_pipeline_of_frames():
    X, truth = blobs()
    frame = pd.DataFrame(X * [1, 1000], columns=["a", "b"])
    pipeline = make_pipeline(StandardScaler(), KMeans(3)).set_output(transform="pandas")
    assert list(pipeline.fit_transform(frame).columns) == ["kmeans0", "kmeans1", "kmeans2"]
    assert same_partition(pipeline.predict(frame), truth)


@pytest.mark.parametrize(
    ("settings", "weights", "cause"),
    [
        ({"n_clusters": 0}, None, "n_clusters"),
        ({"n_clusters": 501}, None, "n_clusters"),
        ({"effort": "more"}, None, "effort"),
        ({"time_limit": 0}, None, "time_limit"),
        ({"n_init": 0}, None, "n_init"),
        ({"init": "best"}, None, "init"),
        ({"init": np.zeros((3, 2))}, None, "init"),
        ({"init": np.full((8, 2), np.nan)}, None, "init"),
        ({"n_threads": 0}, None, "n_threads"),
        ({}, np.full(500, -1), "negative"),
        ({}, np.full(500, np.nan), "NaN"),
        ({}, np.zeros(500), "zero"),
        ({}, np.ones(499), "shape"),
    ],
)
def test_bad_settings_name_their_cause(settings, weights, cause):
    with pytest.raises(ValueError, match=cause):
        KMeans(**settings).fit(uniform(), sample_weight=weights)
