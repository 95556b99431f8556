"""What every method in the catalogue promises."""

import warnings
from functools import cache

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

import covey
from tests.cases import blobs, same_partition, uniform

X, TRUTH = blobs(60, [(12, 0), (-6, 10), (-6, -10)])
X, TRUTH = X[15:], TRUTH[15:]
ANGULAR = {"spherical-kmeans"}  # a shift changes angles

every_method = pytest.mark.parametrize("name", covey.methods())


def fit(name, rows, k=3, sample_weight=None, **params):
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    return covey.make(name, k, 0, **params).fit(rows, **weights)


@cache
def fitted(name):
    return fit(name, X)


def assert_finds_the_blobs(name, labels):
    if name == "lumer-faieta":  # raw heaps are many, but each is pure
        assert all(len(set(TRUTH[labels == heap])) == 1 for heap in set(labels) - {-1})
    else:
        assert adjusted_rand_score(TRUTH, labels) >= 0.8


@every_method
def test_finds_three_blobs_and_numbers_them_by_size(name):
    model = fitted(name)
    assert_finds_the_blobs(name, model.labels_)
    sizes = np.bincount(model.labels_[model.labels_ >= 0])
    assert len(sizes) == model.n_clusters_
    assert sizes.all()
    assert (np.diff(sizes) <= 0).all()


@every_method
def test_origin_and_unit_do_not_matter(name):
    for rows in [X * 1024, X / 2**17] + ([] if name in ANGULAR else [X + 1.7e9]):
        model = fit(name, rows)
        assert_finds_the_blobs(name, model.labels_)
        if name != "lumer-faieta":
            assert same_partition(model.labels_, fitted(name).labels_)
            assert same_partition(model.predict(rows), fitted(name).predict(X))


@every_method
def test_an_extreme_scale_is_handled_or_named(name):
    for rows in (X * 1e160, X * 1e-170, (X * 1e19).astype("f4")):
        try:
            labels = fit(name, rows).labels_
        except ValueError as error:
            assert "scale" in str(error)
        else:
            assert_finds_the_blobs(name, labels)


@every_method
def test_a_row_has_one_answer_alone_in_a_batch_and_after_saving(name, tmp_path):
    model, rows = fitted(name), np.r_[X, uniform(20) * 40 - 20, X[:1] * 100]
    labels = model.predict(rows)
    np.testing.assert_array_equal(labels[: len(X)], model.labels_)
    np.testing.assert_array_equal(labels[::7], [model.predict(row[None])[0] for row in rows[::7]])
    covey.save(model, tmp_path / "model.covey")
    loaded = covey.load(tmp_path / "model.covey")
    np.testing.assert_array_equal(loaded.predict(rows), labels)
    np.testing.assert_array_equal(loaded.labels_, model.labels_)
    assert vars(loaded).keys() == vars(model).keys()


@every_method
def test_layout_and_threads_change_nothing_and_nothing_is_changed(name, tmp_path):
    np.save(tmp_path / "rows.npy", X)
    layouts = np.asfortranarray(X), X.astype(">f8"), np.load(tmp_path / "rows.npy", mmap_mode="r")
    generator = np.random.get_state()[1].copy()  # noqa: NPY002
    for rows, n_threads in zip(layouts, (1, 2, 4), strict=True):
        labels = fit(name, rows, n_threads=n_threads).labels_
        np.testing.assert_array_equal(labels, fitted(name).labels_)
        np.testing.assert_array_equal(rows, X)
    np.testing.assert_array_equal(np.random.get_state()[1], generator)  # noqa: NPY002


@every_method
@pytest.mark.parametrize("rows", [np.repeat(np.eye(3), 20, 0), np.ones((6, 2))], ids=["3", "1"])
def test_too_few_distinct_rows_leave_no_gaps(name, rows):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = fit(name, rows, k=5)
    copies = np.unique(rows, axis=0, return_inverse=True)[1]
    assert all(len(set(model.labels_[copies == row])) == 1 for row in set(copies))
    assert set(model.labels_) - {-1} == set(range(model.n_clusters_))


@every_method
def test_bad_input_is_named(name):
    model = covey.make(name)
    with pytest.raises(ValueError, match="inf"):
        fit(name, np.r_[X, [[np.inf, 0]]])
    with pytest.raises(ValueError, match=r"0 sample|no rows"):
        fit(name, X[:0])
    if not get_tags(model).input_tags.allow_nan:
        with pytest.raises(ValueError, match="NaN"):
            fit(name, np.r_[X, [[np.nan, 0]]])
    for k in (0, len(X) + 1) if "n_clusters" in model.get_params() else ():
        with pytest.raises(ValueError, match="n_clusters"):
            fit(name, X, k)


@pytest.mark.parametrize(
    "name",
    [name for name in covey.methods() if has_fit_parameter(covey.make(name), "sample_weight")],
)
def test_a_row_of_zero_weight_is_absent_and_bad_weights_are_refused(name):
    ones = np.ones(len(X))
    model = fit(name, np.r_[X, [[1e4, 1e4]]], sample_weight=np.r_[ones, 0])
    assert_finds_the_blobs(name, model.labels_[:-1])
    for weights in (-ones, ones * np.nan, ones * 0, ones[1:]):
        with pytest.raises(ValueError, match="weight"):
            fit(name, X, sample_weight=weights)


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'kmeans'"):
        covey.make("k-means")
