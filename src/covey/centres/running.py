"""A summary of bounded size of all the rows seen so far, for `KMeans.partial_fit`."""

import numpy as np

from covey.centres.sums import ClusterSums
from covey.engine.arrays import Floats
from covey.engine.coreset import coreset
from covey.engine.nearest import nearest_two

_FEWEST_POINTS, _POINTS_A_CLUSTER = 1024, 20


def condensed(
    X: Floats, weights: Floats, k: int, rng: np.random.Generator, n_threads: int | None
) -> tuple[Floats, Floats]:
    """The rows if they are few, or else the mean and weight of those nearest each coreset row.

    Means lose no weight and no first moment, so condensing again and again adds little error.
    """
    size = max(_FEWEST_POINTS, _POINTS_A_CLUSTER * k)
    if len(X) <= 2 * size:
        return X, weights
    means = X[coreset(X, weights, size, rng, n_threads)[0]]
    sums = ClusterSums(X, weights, len(means), n_threads)
    sums.rebuild(nearest_two(X, means, n_threads=n_threads)[0])
    sums.write_means(means, np.zeros(len(means)))
    used = np.resize(np.flatnonzero(sums.counts), max(int(np.count_nonzero(sums.counts)), k))
    return means[used], sums.masses[used] / np.bincount(used)[used]
