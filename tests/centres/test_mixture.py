import numpy as np
import pytest
from sklearn import mixture
from sklearn.exceptions import ConvergenceWarning

from covey import GaussianMixture
from tests.cases import blobs, same_partition, uniform

B, TRUTH = blobs()
TYPES = ["full", "tied", "diag", "spherical"]


@pytest.mark.parametrize("covariance_type", TYPES)
@pytest.mark.parametrize("columns", [1, 3, 14])
def test_em_matches_scikit_learn_from_the_same_start(covariance_type, columns):
    rng = np.random.default_rng(columns)
    X = blobs(211, 1.5 * rng.normal(size=(4, columns)))[0] @ rng.normal(size=(columns, columns))
    precisions = {
        "full": np.tile(np.eye(columns) + 0.1, (4, 1, 1)),
        "tied": np.eye(columns) + 0.1,
        "diag": 1 + rng.random((4, columns)),
        "spherical": 1 + rng.random(4),
    }
    settings = {
        "covariance_type": covariance_type,
        "reg_covar": 1e-6,
        "means_init": X[::211],
        "weights_init": [0.1, 0.2, 0.3, 0.4],
        "precisions_init": precisions[covariance_type],
    }
    ours = GaussianMixture(4, **settings).fit(X)
    theirs = mixture.GaussianMixture(4, init_params="random", **settings).fit(X)
    assert ours.n_iter_ == theirs.n_iter_
    for name in ("weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-6, 1e-8)
    for name in ("predict", "predict_proba", "score_samples", "score", "bic", "aic"):
        np.testing.assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), 1e-6, 1e-8)
    assert ours.lower_bound_ == pytest.approx(theirs.score(X))


@pytest.mark.parametrize("covariance_type", TYPES)
@pytest.mark.parametrize(
    "X",
    [B * 1e-5, (B + 1e4).astype("f4"), B + 1.7e9, B * 1e100, B * 1e-100, np.c_[B, 0.1 + 0 * TRUTH]],
    ids=["small", "float32", "timestamps", "huge", "tiny", "constant column"],
)
def test_the_floor_follows_the_data(covariance_type, X):
    model = GaussianMixture(3, covariance_type=covariance_type, random_state=0).fit(X)
    assert same_partition(model.labels_, TRUTH)
    assert np.isfinite(model.precisions_).all()


def test_far_groups_do_not_inflate_the_floor():
    X, truth = blobs(centres=((0, 0), (10, 0), (1e6, 0), (1e6 + 10, 0)))
    model = GaussianMixture(4, random_state=0).fit(X.astype("f4"))
    assert same_partition(model.labels_, truth)
    assert model.covariances_.max() < 2


def test_weights_are_repeats():
    X, counts = uniform(60), np.random.default_rng(0).integers(0, 4, 60)
    repeated = np.repeat(X, counts, 0)
    weighted = GaussianMixture(3, means_init=X[:3]).fit(X, sample_weight=counts)
    plain = GaussianMixture(3, means_init=X[:3]).fit(repeated)
    np.testing.assert_allclose(weighted.covariances_, plain.covariances_)
    assert weighted.bic(X, counts) == pytest.approx(plain.bic(repeated))


def test_bic_finds_the_number_of_components():
    scores = [GaussianMixture(k, random_state=0).fit(B).bic(B) for k in range(1, 6)]
    assert np.argmin(scores) == 2


def test_a_row_has_one_answer_and_clusters_are_numbered_by_size():
    X = uniform(1000)
    model = GaussianMixture(12, random_state=0, n_init=2).fit(X)
    assert (model.labels_ == model.predict(X)).all()
    assert (model.labels_ == model.predict_proba(X).argmax(1)).all()
    assert (model.predict_proba(X[7:8]) == model.predict_proba(X)[7]).all()
    assert model.predict_proba(X[:1] * 1e100).sum() == pytest.approx(1)
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()


def test_too_few_distinct_rows():
    with pytest.warns(ConvergenceWarning, match="3 distinct"):
        model = GaussianMixture(5, random_state=0).fit(np.repeat(np.eye(3), 20, 0))
    assert model.means_.shape == (3, 3)
    assert same_partition(model.labels_, np.repeat([0, 1, 2], 20))


def test_a_start_with_no_rows_is_moved():
    model = GaussianMixture(3, means_init=[[-2], [4], [0]]).fit(np.c_[[3.0, 7, 8, 3, 8]])
    assert sorted(model.means_.ravel()) == pytest.approx([3, 7, 8])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"covariance_type": "round"}, "covariance_type"),
        ({"means_init": np.zeros((2, 2))}, "means_init has shape"),
        ({"weights_init": [1, 1, 1]}, "sum to 1"),
        ({"precisions_init": -np.ones((3, 2, 2))}, "positive definite"),
        ({"reg_covar": 0}, "singular"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(3, **settings).fit(np.c_[B[:, 0], np.zeros(300)])
