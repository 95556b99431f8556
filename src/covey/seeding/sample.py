"""The rows on which seedings that compare all pairs work."""

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.engine.coreset import coreset
from covey.engine.distinct import distinct_rows

_ALL_ROWS_UP_TO = 10_000
_SAMPLE_ROWS = 4096


def distinct_sample(
    X: Floats, k: int, weights: Floats, n_threads: int | None
) -> tuple[Indices, Floats]:
    """Sorted distinct rows, of a coreset if `X` is large, and weights that count rows.

    The coreset has a fixed seed, because the merit of these seedings is to need none.
    """
    available = int(np.count_nonzero(weights))
    size = available if available <= _ALL_ROWS_UP_TO else max(_SAMPLE_ROWS, min(50 * k, 20_000))
    rows, weights = coreset(X, weights, max(size, 2 * k), np.random.default_rng(0), n_threads)
    if len(rows) < available or (weights % 1).any():
        weights = weights / weights.mean()
    firsts, weights, _ = distinct_rows(X[rows], weights)
    return rows[firsts], weights
