"""Max-min seedings that avoid outliers by looking at density."""

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.outliers import lof
from covey.seeding.balls import ball_sums, mean_distances
from covey.seeding.farthest import spread_from

_WLV_RADIUS = 0.3  # of the mean distance
_OFMMK_CANDIDATES = 0.8  # of the weight


def wlv(X: Floats, weights: Floats, k: int, n_threads: int | None) -> Indices:
    """Max-min, weighted by the reciprocal of a weighted local variance (after Cai)."""
    radius = _WLV_RADIUS * mean_distances(X, weights, n_threads=n_threads)[1]
    masses, _, squares, offsets = ball_sums(
        X, X, weights, radius, n_threads=n_threads, offsets=True
    )
    scatter = squares - (offsets**2).sum(axis=1) / masses
    # Without the added radius, a row on its own would have no variance and look densest.
    appeal = masses**2 / (scatter / radius**2 + 1)
    return spread_from(X, [int(appeal.argmax())], k, appeal / appeal.max(), n_threads)


def ofmmk(X: Floats, weights: Floats, k: int, n_threads: int | None) -> Indices:
    """Max-min among the rows of least local outlier factor (Tang)."""
    order = np.argsort(lof(X, n_threads=n_threads), kind="stable")
    count = np.searchsorted(weights[order].cumsum(), _OFMMK_CANDIDATES * weights.sum()) + 1
    candidates = np.zeros(len(X))
    candidates[order[: max(k, int(count))]] = 1
    return spread_from(X, [order[0]], k, candidates, n_threads)
