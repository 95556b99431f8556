import numpy as np
import pytest
from scipy.spatial.distance import cdist

from covey.engine.nearest import distance_table, nearest_two
from covey.engine.panels import pack
from covey.engine.tiles import CHEBYSHEV, MANHATTAN, SQUARED

METRICS = {SQUARED: "sqeuclidean", MANHATTAN: "cityblock", CHEBYSHEV: "chebyshev"}


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("metric", METRICS)
def test_distances_match_scipy_on_ragged_shapes_far_from_the_origin(dtype, metric):
    rng = np.random.default_rng(0)
    for _ in range(30):
        n, columns, k = rng.integers(1, 70), rng.integers(1, 40), rng.integers(2, 30)
        X, centres = np.split((rng.normal(size=(n + k, columns)) + 1e4).astype(dtype), [n])
        table = distance_table(X, centres, metric)
        np.testing.assert_allclose(table, cdist(X, centres, METRICS[metric]), rtol=1e-5)
        labels, first, second = nearest_two(X, centres, metric)
        np.testing.assert_array_equal(labels, table.argmin(axis=1))
        np.testing.assert_array_equal(np.c_[first, second], np.sort(table)[:, :2])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_panels_hold_the_listed_rows_and_repeat_the_last(dtype):
    X = np.random.default_rng(0).random((50, 19)).astype(dtype)
    rows = np.arange(49, 12, -1)
    unpacked = pack(X, rows).transpose(0, 2, 1).reshape(-1, 19)
    np.testing.assert_array_equal(unpacked[:37], X[rows])
    assert (unpacked[37:] == X[13]).all()
