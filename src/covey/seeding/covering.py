"""Seedings in which each seed rules out the rows within a radius, which shrinks until k fit."""

from collections.abc import Callable

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.engine.nearest import distance_table
from covey.engine.tiles import MANHATTAN
from covey.seeding.balls import ball_sums, mean_distances
from covey.seeding.farthest import spread_from, squares_from

_SHRINK = 0.8
_MOST_ATTEMPTS = 40


def meng_dong(X: Floats, weights: Floats, k: int, n_threads: int | None) -> Indices:
    """The row with most neighbours left (Meng); of equals, that with the nearest ones (Dong)."""
    scaled = _unit_ranges(X)

    def attempt(radius: float) -> list[int]:
        seeds, pool = [], np.arange(len(X))
        counts, sums, _, _ = ball_sums(scaled, scaled, weights, radius, MANHATTAN, n_threads)
        while True:
            tied = np.flatnonzero(counts >= counts.max() * (1 - 1e-12))
            seeds.append(pool[tied[sums[tied].argmin()]])
            far = distance_table(scaled[pool], scaled[seeds[-1:]], MANHATTAN, 1)[:, 0] > radius
            if len(seeds) == k or not far.any():
                return seeds
            gone, pool = pool[~far], pool[far]
            lost = ball_sums(
                scaled[pool], scaled[gone], weights[gone], radius, MANHATTAN, n_threads
            )
            counts, sums = counts[far] - lost.masses, sums[far] - lost.distances

    return _shrink(attempt, mean_distances(scaled, weights, MANHATTAN, n_threads)[1], X, k)


def ik_dm(X: Floats, weights: Floats, k: int, n_threads: int | None) -> Indices:
    """Rows by falling mean dissimilarity, each far enough from those before it (Liao)."""
    remoteness, mean = mean_distances(X, weights, n_threads=n_threads)
    order = np.argsort(-remoteness, kind="stable")

    def attempt(radius: float) -> list[int]:
        seeds: list[int] = []
        pool = order
        while len(pool) and len(seeds) < k:
            seeds.append(pool[0])
            pool = pool[squares_from(X[pool], X[pool[0]], 1) > radius**2]
        return seeds

    return _shrink(attempt, mean, X, k)


def wang(X: Floats, weights: Floats, k: int, n_threads: int | None) -> Indices:
    """Dense rows far from the last seed, with columns weighted by their spread (after Wang)."""
    scaled = _unit_ranges(X)
    centred = scaled - np.average(scaled, axis=0, weights=weights)
    scaled *= np.average(centred**2, axis=0, weights=weights) ** 0.25

    def attempt(radius: float) -> list[int]:
        masses, sums, _, _ = ball_sums(scaled, scaled, weights, radius, n_threads=n_threads)
        others = masses - np.minimum(weights, 1)
        densities = others * (others + 1) / (sums + radius)
        seeds: list[int] = []
        pool, gaps = np.flatnonzero(others > 0), np.ones(np.count_nonzero(others > 0))
        while len(pool) and len(seeds) < k:
            seeds.append(pool[(densities[pool] * gaps).argmax()])
            gaps = np.sqrt(squares_from(scaled[pool], scaled[seeds[-1]], 1))
            pool, gaps = pool[gaps > radius], gaps[gaps > radius]
        return seeds

    return _shrink(attempt, mean_distances(scaled, weights, n_threads=n_threads)[1], X, k)


def _unit_ranges(X: Floats) -> Floats:
    spans = np.ptp(X, axis=0)
    return (X - X.min(axis=0)) / np.where(spans > 0, spans, 1)


def _shrink(attempt: Callable[[float], list[int]], radius: float, X: Floats, k: int) -> Indices:
    """The first `k` seeds that fit, or else the most that did, made up by max-min."""
    most: list[int] = []
    for _ in range(_MOST_ATTEMPTS):
        seeds = attempt(radius)
        if len(seeds) == k:
            return np.array(seeds)
        if not seeds:
            break
        most, radius = max(most, seeds, key=len), radius * _SHRINK
    return spread_from(X, most or [0], k, np.ones(len(X)), 1)
