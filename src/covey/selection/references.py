"""Structureless likenesses of a table, against which a clustering of it is measured."""

import numpy as np
from scipy.special import ndtri

from covey.engine.arrays import Floats, Indices
from covey.selection.structure import log_errors

_DRAWS = 3


def shuffled(X: Floats, sources: Indices, rng: np.random.Generator) -> Floats:
    """Each source column in an order of its own. `sources` gives each column's source."""
    orders = rng.permuted(np.tile(np.arange(len(X))[:, None], sources.max() + 1), axis=0)
    return np.take_along_axis(X, np.take(orders, sources, axis=1), axis=0)


def copula_gaps(X: Floats, most: int, rng: np.random.Generator) -> Floats:
    """For k = 1, 2, ...: the log of how much tighter k-means is on `X` than on its likenesses.

    These keep each column's values and the correlations between columns, and nothing else (a
    Gaussian copula, after Helgeson, Vock and Bair, 2021). Skew, categories and a common trend all
    make k-means look good, and all are in the likeness too.
    """
    ordered = np.sort(X, axis=0)
    ranks = [
        np.searchsorted(known, column) + np.searchsorted(known, column, "right")
        for known, column in zip(ordered.T, X.T, strict=True)
    ]
    scores = ndtri(np.array(ranks).T / (2 * len(X)))
    _, sizes, axes = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    observed = log_errors(X, most, rng)
    gaps = np.zeros(len(observed))
    for _ in range(_DRAWS):
        normal = np.linalg.qr(rng.normal(size=(len(X), len(sizes))))[0] * sizes @ axes
        likeness = np.empty_like(X)
        np.put_along_axis(likeness, normal.argsort(axis=0), ordered, axis=0)
        errors = log_errors(likeness, len(observed), rng)
        gaps += np.pad(errors, (0, len(observed) - len(errors)), "edge") - observed
    return gaps / _DRAWS
