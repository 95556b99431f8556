import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import DBSCAN, AgglomerativeClustering

import covey
from covey.outliers.detectors import DETECTORS
from tests.cases import blobs, same_partition

B, y = blobs()
X = np.r_[B, [(60, 60), (-50, 4), (4, -50)]]


@pytest.mark.parametrize("detector", DETECTORS)
def test_outliers_are_marked_in_fit_and_predict(detector):
    model = covey.Screened(3, detector=detector, random_state=0).fit(X)
    kept = model.labels_[:300] >= 0
    assert kept.mean() > 0.94 and same_partition(model.labels_[:300][kept], y[kept])
    assert np.array_equal(model.outliers_, model.labels_ == -1) and model.outliers_[-3:].all()
    assert np.array_equal(model.predict(X), model.labels_)
    assert model.predict(np.r_[model.cluster_centers_, [(-30, -30)]]).tolist() == [0, 1, 2, -1]


@pytest.mark.parametrize("name", ["yang", "leng"])
def test_attached_outliers_move_no_centre(name):
    model = covey.make(name, 3, 0).fit(X)
    assert same_partition(model.labels_[:300], y) and model.labels_.min() == 0
    for label, centre in enumerate(model.cluster_centers_):
        assert X[(model.labels_ == label) & ~model.outliers_].mean(axis=0) == pytest.approx(centre)
    assert np.array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("estimator", [AgglomerativeClustering(3, linkage="single"), DBSCAN(1.5)])
def test_estimators_that_cannot_predict_are_served_by_the_nearest_row(estimator):
    model = covey.Screened(estimator=estimator, outliers="attach").fit(X)
    assert same_partition(model.labels_[:300], y) and model.labels_.min() == 0
    assert np.array_equal(model.predict(X + 1e-3), model.labels_)


def test_heavy_rows_stay_and_weightless_ones_are_absent():
    weights = np.r_[np.ones(300), 500, 0, 1]
    model = covey.Screened(4, random_state=0).fit(X, sample_weight=weights)
    assert model.labels_[-3:].tolist() == [0, -1, -1]


def test_mixed_tables_reach_the_estimator_as_they_are():
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": [*np.array(list("xyz"))[y], *"uvw"]})
    estimator = covey.KMedoids(3, metric="gower")
    model = covey.Screened(estimator=estimator, metric="gower", threshold=5).fit(frame)
    assert same_partition(model.labels_, np.r_[y, [-1] * 3])
    assert np.array_equal(model.predict(frame), model.labels_)
