"""What all the density methods promise."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import covey
from tests.cases import blobs, same_partition, uniform

NAMES = ["dbscan", "hdbscan", "optics", "denclue", "mean-shift", "density-peaks"]
ANY_METRIC = ["dbscan", "hdbscan", "optics", "density-peaks", "agglomerative", "genie"]


@pytest.mark.parametrize("name", [*NAMES, "agglomerative", "genie"])
@pytest.mark.parametrize("centres", [((0, 0), (10, 0), (0, 10)), np.eye(3, 20) * 20])
def test_defaults_find_blobs_wherever_they_lie(name, centres):
    X, truth = blobs(centres=centres)
    labels = covey.make(name, 3).fit_predict(X)
    assert adjusted_rand_score(truth, labels) > 0.9
    shifted = covey.make(name, 3).fit(X + 1.7e9)
    assert same_partition(shifted.labels_, labels)
    assert np.array_equal(shifted.predict(X + 1.7e9), shifted.labels_)


@pytest.mark.parametrize("name", NAMES)
def test_row_order_is_ignored_and_counts_are_repeats(name):
    X, shuffle = blobs()[0].round(), np.random.default_rng(0).permutation(300)
    labels = covey.make(name, 3).fit_predict(X)
    assert np.array_equal(covey.make(name, 3).fit_predict(X[shuffle]), labels[shuffle])
    rows, inverse, counts = np.unique(X, axis=0, return_inverse=True, return_counts=True)
    weighted = covey.make(name, 3).fit(np.r_[rows, [[5, 5]]], sample_weight=np.r_[counts, 0])
    assert np.array_equal(weighted.labels_[inverse.ravel()], labels)


@pytest.mark.parametrize("name", NAMES)
def test_copies_of_a_few_rows_are_clusters(name):
    assert not covey.make(name).fit_predict(np.zeros((3000, 2))).any()
    labels = covey.make(name, 3).fit_predict(np.repeat(np.eye(3), 20, axis=0))
    assert same_partition(labels, np.arange(60) // 20) and labels.min() == 0


@pytest.mark.parametrize("name", ANY_METRIC)
def test_a_matrix_gives_what_its_metric_gives(name):
    X, new, weights = blobs()[0], uniform(40) * 14 - 2, np.arange(300) % 7 > 0
    direct = covey.make(name, 3, metric="manhattan").fit(X, sample_weight=weights)
    given = covey.make(name, 3, metric="precomputed")
    given.fit(cdist(X, X, "cityblock"), sample_weight=weights)
    assert same_partition(given.labels_, direct.labels_)
    assert same_partition(given.predict(cdist(new, X, "cityblock")), direct.predict(new))


@pytest.mark.parametrize("name", ANY_METRIC)
def test_gower_with_text_and_gaps(name):
    X, truth = blobs()
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": np.array(list("xyz"))[truth]})
    table.loc[5] = None
    model = covey.make(name, 3, metric="gower").fit(table)
    assert adjusted_rand_score(truth, model.labels_) > 0.85 and model.labels_[5] == -1
    assert np.array_equal(model.predict(table), model.labels_)
