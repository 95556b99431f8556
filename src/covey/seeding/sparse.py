"""Any seeding on sparse rows, by way of their leading singular directions."""

from typing import Any

import numpy as np

from covey.engine.arrays import Floats
from covey.engine.nearest import nearest_two
from covey.seeding import seed

_DIRECTIONS = 64


def seed_sparse(
    name: str, X: Any, k: int, weights: Floats, rng: np.random.Generator, n_threads: int | None
) -> Floats:
    """`k` of the rows of a CSR matrix, made dense."""
    from sklearn.utils.extmath import randomized_svd

    rows = np.flatnonzero(weights)
    X = X[rows]
    if X.shape[1] <= _DIRECTIONS:
        points = X.toarray()
    else:
        points = X @ randomized_svd(X, _DIRECTIONS, n_iter=2, random_state=0)[2].T
    seeds = seed(name, points, k, weights[rows], rng, n_threads)
    return X[nearest_two(seeds, points, n_threads=n_threads)[0]].toarray()
