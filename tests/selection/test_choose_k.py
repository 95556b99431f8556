"""`choose_k`, on rows whose number of clusters is known."""

import numpy as np
import pytest

import covey
from covey.selection.criteria import CRITERIA
from tests.cases import blobs, uniform

B4 = blobs(60, [(0, 0), (10, 0), (0, 10), (10, 10)])[0]
B9 = blobs(30, [(10 * i, 10 * j) for i in range(3) for j in range(3)])[0]


@pytest.mark.parametrize("criterion", [*CRITERIA, "cnacs"])
def test_every_criterion_counts_clear_blobs(criterion):
    choice = covey.choose_k(B4, criterion=criterion, k_max=8, random_state=0)
    assert (choice.k, choice.best, choice.at_edge) == (4, 4, False)


@pytest.mark.parametrize("criterion", ["elbow", "et-sse"])
@pytest.mark.parametrize("unit", [1, 1000])
def test_elbows_ignore_the_unit(criterion, unit):
    assert covey.choose_k(B9 * unit, criterion=criterion, k_max=12, random_state=0).k == 9


@pytest.mark.parametrize(("k", "columns"), [(2, 1), (5, 2), (20, 10), (50, 30)])
def test_the_default_counts_separated_blobs(k, columns):
    centres = np.random.default_rng(k).uniform(-100, 100, (k, columns))
    assert covey.choose_k(blobs(20, centres)[0], random_state=0).k == k


@pytest.mark.parametrize("k_max", [10, 20, 30])
def test_uniform_rows_have_no_clusters_whatever_the_range(k_max):
    assert covey.choose_k(uniform(300, 5), k_max=k_max, random_state=0).k == 1


@pytest.mark.parametrize("shape", [(400, 2), (100, 50)])
def test_one_gaussian_is_one_cluster_even_if_rounded(shape):
    X = np.random.default_rng(0).normal(size=shape) * np.linspace(1, 3, shape[1])
    for rows in (X, X.round()):
        assert covey.choose_k(rows, k_max=12, random_state=0).k == 1


def test_an_index_that_cannot_answer_one_is_overruled():
    choice = covey.choose_k(uniform(300, 5), criterion="silhouette", k_max=10, random_state=0)
    assert choice.k == 1 < choice.best


def test_a_best_k_at_the_edge_is_flagged():
    with pytest.warns(UserWarning, match="largest tried"):
        assert covey.choose_k(B9, criterion="silhouette", k_max=6, random_state=0).at_edge


def test_the_range_widens():
    X = blobs(10, [(20 * i, 20 * j) for i in range(6) for j in range(6)])[0]
    choice = covey.choose_k(X, criterion="calinski-harabasz", random_state=0)
    assert (choice.k, choice.at_edge, choice.ks[-1]) == (36, False, 60)


@pytest.mark.parametrize("name", ["kmeans", "gaussian-mixture", "agglomerative"])
def test_any_estimator_will_do(name):
    estimator = covey.make(name)
    before = estimator.get_params()
    assert covey.choose_k(B4, estimator=estimator, k_max=7, random_state=0).k == 4
    assert estimator.get_params() == before


def test_a_sample_keeps_a_rare_far_group():
    X = np.r_[blobs(15_000)[0], blobs(30, [(300, 300)])[0]]
    assert covey.choose_k(X, k_max=6, random_state=0).k == 4


def test_few_distinct_rows():
    assert covey.choose_k(np.zeros((20, 2))).k == 1
    for criterion in ("valleys", "elbow", "silhouette"):
        assert covey.choose_k(np.repeat(np.eye(3), 20, 0), criterion=criterion).k == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "luck"}, "criterion"),
        ({"k_max": 1}, "k_max"),
        ({"estimator": covey.DBSCAN()}, "n_clusters"),
        ({"estimator": covey.KMeans(), "criterion": "pcaes"}, "fuzzy"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        covey.choose_k(B4, **options)
