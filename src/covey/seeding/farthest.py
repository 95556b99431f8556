"""Seedings that add, one by one, the row farthest from the seeds so far."""

import math
from collections.abc import Sequence

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.engine.nearest import distance_table


def squares_from(X: Floats, point: Floats, n_threads: int | None) -> Floats:
    """Each row's squared distance to one point."""
    return distance_table(X, point[None], n_threads=n_threads)[:, 0]


def spread_from(
    X: Floats, seeds: Sequence[int], k: int, appeal: Floats, n_threads: int | None
) -> Indices:
    """Extend `seeds` to at most `k`, each time by the largest `appeal` times distance."""
    chosen, gains, factors = list(seeds), np.full(len(X), math.inf), appeal.astype(float) ** 2
    for step in range(k - 1):
        np.minimum(gains, squares_from(X, X[chosen[step]], n_threads) * factors, out=gains)
        if step + 1 == len(chosen):
            if not gains[best := int(gains.argmax())]:
                break
            chosen.append(best)
    return np.array(chosen)


def max_min(
    X: Floats, k: int, weights: Floats, rng: np.random.Generator, n_threads: int | None = None
) -> Floats:
    """Farthest-first traversal (Gonzalez, 1985), from the row nearest the mean."""
    mean = np.einsum("i,ij->j", weights / weights.sum(), X)
    first = int(np.where(weights > 0, squares_from(X, mean, n_threads), np.inf).argmin())
    return X[np.resize(spread_from(X, [first], k, weights > 0, n_threads), k)]


def distance_product(
    X: Floats, k: int, weights: Floats, rng: np.random.Generator, n_threads: int | None = None
) -> Floats:
    """From a random row, add the largest product of distances to the nearest and farthest seed."""
    chosen = [rng.choice(len(X), p=weights / weights.sum())]
    nearest, farthest = np.where(weights > 0, np.inf, 0), np.zeros(len(X))
    while len(chosen) < k:
        gaps = np.sqrt(squares_from(X, X[chosen[-1]], n_threads))
        products = np.minimum(nearest, gaps, out=nearest) * np.maximum(farthest, gaps, out=farthest)
        if not products[best := int(products.argmax())]:
            break
        chosen.append(best)
    return X[np.resize(chosen, k)]
