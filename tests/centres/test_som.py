import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from covey import SOM
from covey.centres.som import epoch
from tests.cases import blobs, same_partition, uniform


def test_an_epoch_is_the_neighbourhood_weighted_mean():
    X, weights, units = uniform(80, 3), uniform(80, 1, 1)[:, 0], uniform(12, 3, 2)
    places = np.argwhere(np.ones((3, 4)))
    winners = places[cdist(X, units).argmin(axis=1)]
    pulls = np.exp(-cdist(places, winners, "sqeuclidean") / (2 * 1.3**2)) * weights
    expected = pulls @ X / pulls.sum(axis=1, keepdims=True)
    assert np.allclose(epoch(X, weights, units.reshape(3, 4, 3), 1.3, 1).reshape(12, 3), expected)


def test_a_chain_of_units_follows_a_curve_in_order():
    t = np.linspace(0, np.pi, 400)
    chain = SOM(2, map_shape=(1, 12)).fit(np.c_[np.cos(t), np.sin(t)]).codebook_[0]
    turns = np.diff(np.arctan2(chain[:, 1], chain[:, 0]))
    assert (turns > 0).all() or (turns < 0).all()
    assert np.allclose(np.hypot(*chain.T), 1, atol=0.03)


def test_blobs_far_from_the_origin_lie_between_ridges():
    X, truth = blobs()
    model = SOM(3, random_state=0).fit(X + 1.7e9)
    assert same_partition(model.labels_, truth)
    assert np.array_equal(model.predict(X + 1.7e9), model.labels_)
    assert model.u_matrix_[model.hits_ == 0].mean() > 2 * model.u_matrix_[model.hits_ > 2].mean()
    units = model.codebook_
    beside = [units[0, 1], units[1, 0]]
    assert model.u_matrix_[0, 0] == pytest.approx(cdist(units[0, :1], beside).mean())


def test_too_few_distinct_rows_or_units():
    with pytest.warns(ConvergenceWarning, match="3 distinct"):
        assert SOM(5).fit(np.repeat(np.eye(3), 20, 0)).n_clusters_ == 3
    with pytest.raises(ValueError, match="map_shape"):
        SOM(5, map_shape=(2, 2)).fit(uniform())
