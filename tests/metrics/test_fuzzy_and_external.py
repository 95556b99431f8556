import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from sklearn.metrics.cluster import contingency_matrix

from covey import metrics


@pytest.fixture(scope="module")
def iris():
    """Iris, with the memberships and centres of plain fuzzy c-means."""
    X = load_iris().data
    centres = X[[0, 60, 120]] + 0.01
    for _ in range(200):
        U = 1 / cdist(X, centres, "sqeuclidean")
        U /= U.sum(axis=1, keepdims=True)
        centres = (U**2).T @ X / (U**2).sum(axis=0)[:, None]
    return X, U, centres


@pytest.mark.parametrize(
    ("name", "expected"), [("xie_beni", 0.1369), ("pcaes", 1.4341), ("noise_robust_index", 0.7935)]
)
def test_fuzzy_indices_on_iris(iris, name, expected):
    (X, U, centres), index = iris, metrics.INDICES[name]
    assert index(X, U, centres) == pytest.approx(expected, abs=1e-4)
    assert index(X + 1.7e9, U) == pytest.approx(index(X, U, centres), rel=1e-5)
    counts = np.arange(150) % 3
    repeated = index(X.repeat(counts, axis=0), U.repeat(counts, axis=0))
    assert index(X, U, sample_weight=counts) == pytest.approx(repeated)


def test_membership_indices(iris):
    X, U, centres = iris
    assert metrics.partition_coefficient(U) == pytest.approx(0.7834, abs=1e-4)
    assert metrics.partition_coefficient(U, normalise=True) == pytest.approx(0.6751, abs=1e-4)
    assert metrics.partition_entropy(U) == pytest.approx(0.3955, abs=1e-4)
    assert (metrics.partition_coefficient(np.eye(3)), metrics.partition_entropy(np.eye(3))) == (
        1,
        0,
    )
    assert metrics.xie_beni(X, U, centres[[0, 0, 1]]) == np.inf
    with pytest.raises(ValueError, match="sum to 1"):
        metrics.partition_entropy(U.T)


@pytest.mark.parametrize(("classes", "clusters"), [(3, 3), (2, 9), (12, 4), (40, 40)])
def test_matched_accuracy_finds_the_best_pairing(classes, clusters):
    rng = np.random.default_rng(0)
    truth, found = rng.integers(classes, size=100), rng.integers(clusters, size=100)
    counts = contingency_matrix(truth, found)
    right = counts[linear_sum_assignment(counts, maximize=True)].sum()
    assert metrics.matched_accuracy(truth.astype(str), found) == pytest.approx(right / 100)
    wrong = 100 - counts.max(axis=0).sum()
    assert metrics.error_percentage(truth, found, matching="majority") == pytest.approx(wrong)


def test_noise_is_right_only_where_the_truth_is_noise():
    assert metrics.matched_accuracy([0, 0, 1, 1], [5, 5, -1, -1]) == 0.5
    assert metrics.matched_accuracy([0, 0, -1, -1], [5, 5, -1, 7]) == 0.75
