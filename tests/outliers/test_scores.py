import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import LocalOutlierFactor

from covey import outliers
from covey.outliers import graph
from tests.cases import blobs, uniform

X = np.r_[blobs(75, [(0, 0), (8, 0), (0, 8), (8, 8)])[0], [(30, 30), (-25, 4), (4, -25)]]
D = cdist(X, X)
SCORES = [outliers.lof, outliers.knn_distance, outliers.antihub, outliers.antihub2]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "precomputed"])
def test_lof_matches_scikit_learn(metric):
    rows = D if metric == "precomputed" else np.c_[X, uniform(len(X))]
    expected = -LocalOutlierFactor(15, metric=metric).fit(rows).negative_outlier_factor_
    assert outliers.lof(rows, 15, metric=metric) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("score", SCORES)
def test_scores_ignore_a_shift_and_take_tiny_inputs(score):
    assert score(X + 1.7e9) == pytest.approx(score(X), rel=1e-4)
    assert np.isfinite(score(X[:2])).all()
    assert np.ptp(score(np.zeros((50, 2)))) == 0
    with pytest.raises(ValueError, match="2 rows"):
        score(X[:1])


def test_lof_ignores_the_unit_and_piles_of_copies():
    assert outliers.lof(X * 1e-12) == pytest.approx(outliers.lof(X))
    scores = outliers.lof(np.r_[np.zeros((500, 2)), X])
    assert scores[:-3].max() < 4 and scores[-3:].min() > 10
    assert outliers.lof(np.r_[np.eye(3).repeat(30, axis=0), [[50, 0, 0]]])[-1] > 10


def test_lof_takes_mixed_tables_with_gaps():
    frame = pd.DataFrame({"a": [*uniform(60, 1)[:, 0], 9], "b": ["x", "y"] * 30 + ["z"]})
    frame.loc[:4, "b"] = None
    assert outliers.lof(frame, 10, metric="gower").argmax() == 60


@pytest.mark.parametrize(("p", "d"), [(0.95, 1.5), (0.5, 9), (0, 40), (1, 1), (0.99, D[0, 1])])
def test_db_outliers_match_counting(p, d):
    assert np.array_equal(outliers.db_outliers(X, p, d), (d < D).sum(axis=1) > p * (len(X) - 1))


def test_db_outliers_by_default():
    flags = outliers.db_outliers(X)
    assert flags[-3:].all() and flags[:-3].mean() < 0.02


def test_antihubs_match_their_definitions():
    lists = D.argsort()[:, 1:19]
    counts = np.bincount(lists.ravel(), minlength=len(X))
    assert outliers.antihub(X) == pytest.approx(1 / (1 + counts))
    blends = [(1 - a) * counts + a * counts[lists].sum(axis=1) for a in np.arange(11) / 10]
    best = max(blends, key=lambda blend: len(set(np.sort(blend)[:31].round(9))))
    assert outliers.antihub2(X) == pytest.approx(1 / (1 + best))
    assert outliers.knn_distance(X, 3) == pytest.approx(np.sort(D)[:, 1:4].mean(axis=1))


def test_approximate_neighbours_give_nearly_the_same_factors(monkeypatch):
    monkeypatch.setattr(graph, "_CELL_ROWS", 40)
    rows = np.random.default_rng(0).normal(size=(4000, 10))
    exact, rough = outliers.lof(rows), outliers.lof(rows, exact=False)
    assert 0 < np.abs(rough / exact - 1).mean() < 0.01
    assert np.array_equal(rough, outliers.lof(rows, exact=False, n_threads=1))


@pytest.mark.parametrize("gap", [1, 1e7, 1e40])
def test_wide_rows_get_their_exact_neighbours(gap):
    rows = blobs(301, np.outer([0, gap], np.eye(20)[0]))[0]
    rows[:40] = rows[40]
    expected = np.sort(cdist(rows, rows))[:, 1:11].mean(axis=1)
    assert outliers.knn_distance(rows, 10) == pytest.approx(expected, rel=1e-12)
    assert np.ptp(outliers.antihub(rows)[:41]) == 0
