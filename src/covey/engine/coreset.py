"""A weighted sample that stands in for all rows, after Bachem, Lucic and Krause (2018)."""

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.engine.nearest import nearest_two

_CELLS = 48


def coreset(
    X: Floats, weights: Floats, size: int, rng: np.random.Generator, n_threads: int | None = None
) -> tuple[Indices, Floats]:
    """About `size` rows, and weights that make their sums estimate those of all rows.

    Half the sample follows weight, a quarter follows distance from a rough partition and a
    quarter is shared equally among its cells, so heavy rows and rare far groups are kept. Rows
    of zero weight are left out, and up to `size` others are all returned as they are.
    """
    if np.count_nonzero(weights) <= size:
        rows = np.flatnonzero(weights)
        return rows, weights[rows]
    sites = X[rng.choice(len(X), _CELLS, p=weights / weights.sum())]
    cells, errors = nearest_two(X, sites, n_threads=n_threads)[:2]
    cell_weights = np.bincount(cells, weights, _CELLS)
    chances = _capped_shares(errors * weights, size / 4)
    del errors
    per_weight = size / 4 / np.count_nonzero(cell_weights) / np.maximum(cell_weights, 1e-300)
    chances += per_weight[cells] * weights
    chances += _capped_shares(weights.copy(), size / 2)
    rows = np.flatnonzero(rng.random(len(X)) < chances)
    estimates = weights[rows] / np.minimum(chances[rows], 1)
    # Each cell's true weight is known, so that much of the sampling noise can go.
    estimates *= cell_weights[cells[rows]] / np.bincount(cells[rows], estimates)[cells[rows]]
    return rows, estimates


def _capped_shares(claims: Floats, total: float) -> Floats:
    """Share `total` in proportion to `claims`, in place, passing on what would exceed 1."""
    given, full = claims.sum(), 0
    for _ in range(8):
        if given <= 0:
            break
        claims *= (total - full) / given
        np.minimum(claims, 1, out=claims)
        full = int(np.count_nonzero(claims == 1))
        given = claims.sum(where=claims < 1) if full else total
        if given + full > 0.9 * total:
            break
    return claims
