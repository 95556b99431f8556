"""Radii and bandwidths read from the data. They use distinct rows, so copies cannot make them 0."""

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.engine.neighbours import nearest_neighbours
from covey.engine.tree import Index

_PROBES = 2000


def evenly(n: int, most: int) -> Indices:
    """All of `range(n)`, or one from each of `most` equal parts. A fixed step would alias grids."""
    if n <= most:
        return np.arange(n)
    edges = np.arange(most + 1) * n // most
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])


def neighbour_distances(index: Index, points: Floats, k: int, n_threads: int | None) -> Floats:
    """Raw distances to the `k`-th other point, for a sample of the points that are apart.

    With few points `k` is cut down, to leave room for three clusters. If no room is left, the
    distances fall short of the nearest point.
    """
    n, k = len(points), min(k, (len(points) - 1) // 3)
    if n == 1:
        return np.ones(1)
    probes = points[evenly(n, _PROBES)]
    distances = nearest_neighbours(index, max(k, 1) + 1, probes, n_threads=n_threads)[1][:, -1]
    distances = distances[distances > 0] * (1 if k else 0.1)
    return distances if len(distances) else np.ones(1)


def knee(distances: Floats) -> float:
    """Where the sorted distances turn upwards: the points that lie farthest below their chord."""
    rising = np.sort(distances)[: len(distances) - len(distances) // 100]
    below = np.linspace(rising[0], rising[-1], len(rising)) - rising
    upper = len(rising) * 3 // 4  # a radius lower than this would call most of a cluster noise
    rising, below = rising[upper:], below[upper:]
    # Several points are about as far; their mean does not jump when rounding changes the winner.
    nearness = np.maximum(below - below.max() + 0.1 * np.ptp(below), 0)
    return float(np.average(rising, weights=nearness) if nearness.any() else rising[0])
