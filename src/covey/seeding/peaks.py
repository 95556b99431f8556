"""CNACS (after Jia and Li): seeds, and their number, from the peaks of a decision graph."""

import math

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.engine.neighbours import make_sieve, nearest_neighbours, nearest_within
from covey.engine.tree import build_index
from covey.seeding.farthest import squares_from
from covey.seeding.sample import distinct_sample


def decision_graph_peaks(density: Floats, separation: Floats) -> Indices:
    """The rows that lie unusually far from any denser one, most prominent first.

    They are three standard deviations above the least-squares fit of separation = a + b / density,
    and not in the sparsest quarter. The densest row is always one.
    """
    sparseness = 1 / np.maximum(density / density.max(), 1e-12)
    sparseness, residuals = sparseness - sparseness.mean(), separation - separation.mean()
    if spread := sparseness @ sparseness:
        residuals -= sparseness * (sparseness @ residuals / spread)
    peaks = (residuals > 3 * residuals.std()) & (density >= np.quantile(density, 0.25))
    peaks[density.argmax()] = True
    rows = np.flatnonzero(peaks)
    return rows[np.argsort(-(density * separation)[rows], kind="stable")]


def cnacs_peaks(
    X: Floats, weights: Floats, rng: np.random.Generator | None = None, n_threads: int | None = None
) -> Indices:
    """One row for each cluster that CNACS finds."""
    rows, weights = distinct_sample(X, 1, weights, n_threads)
    if len(rows) == 1:
        return rows
    return rows[decision_graph_peaks(*_graph(X[rows].astype(np.float64), weights, n_threads))]


def cnacs(X: Floats, weights: Floats, k: int, n_threads: int | None) -> Indices:
    """The `k` most prominent rows, beginning with the peaks."""
    density, separation = _graph(X, weights, n_threads)
    ordinary = np.ones(len(X), bool)
    ordinary[decision_graph_peaks(density, separation)] = False
    return np.lexsort((-density * separation, ordinary))[:k]


def _graph(X: Floats, weights: Floats, n_threads: int | None) -> tuple[Floats, Floats]:
    """Each distinct row's density, and its distance to the nearest denser one."""
    n = len(X)
    found, squares = nearest_neighbours(X, min(math.ceil(n**0.5), n - 1), n_threads=n_threads)
    masses = weights + weights[found].sum(axis=1)
    lengths = np.einsum("ij,ij->i", weights[found], np.sqrt(squares)) / masses
    # With equal weights, this is the reciprocal of the mean distance to the neighbours.
    density = masses ** (1 / X.shape[1]) / np.maximum(lengths, 1e-12 * lengths.mean())
    order, ranks = np.argsort(-density, kind="stable"), np.empty(n)
    ranks[order] = np.arange(n)
    index = build_index(X, n_threads=n_threads)
    denser_only = make_sieve(index, ranks, np.zeros(n), span=n)
    squares = nearest_within(index, X, np.inf, np.arange(n), denser_only, n_threads)[1]
    squares[order[0]] = squares_from(X, X[order[0]], n_threads).max()
    return density, np.sqrt(squares)
