"""Whether rows thin out between neighbouring clusters.

Rows are counted in a tube along the line between two centres. Under any log-concave density (a
Gaussian, or an even fill of a convex shape) those counts have one peak, by Prékopa's theorem. So
a significant valley shows that the two clusters are not just slices of one.
"""

import numpy as np

from covey.engine.arrays import Floats, Indices, Labels
from covey.engine.nearest import distance_table
from covey.selection.path import cluster_means

_NEIGHBOURS = 3
_TUBE_QUANTILE = 0.8
_SLOPE = 0.9  # k-means puts its borders in chance dips, so one this shallow counts for nothing
_BINS, _REACH = 20, 6  # bins from centre to centre, and to the edge of a triangular window
_PLACES = np.array([0, _BINS, 6, 8, 10, 12, 14])  # the two centres, then where a valley may lie
_SPAN = np.arange(-_REACH, _BINS + _REACH + 1)
_WINDOWS = np.maximum(0, 1 - np.abs(_SPAN[:, None] - _PLACES) / _REACH)

_CHANCE, _CERTAIN, _WORST = 1.0, 2.5, -3.0  # in standard errors
_ONE_CLUSTER = 1.8  # so two clusters need a valley of about 2.4 standard errors


def valley_depths(X: Floats, weights: Floats, labels: Labels) -> Floats:
    """For each cluster, the depth of the shallowest valley beside it, in standard errors.

    It is negative where a border runs through a peak. Labels run from 0, without gaps.
    """
    centres, masses = cluster_means(X, weights, labels)
    table, apart = distance_table(X, centres).T.copy(), distance_table(centres, centres)
    shares = np.minimum(weights / masses[labels], 0.5)
    depths = np.full(len(centres), np.inf)
    for pair in _neighbours(apart):
        depth = _depth(table[pair], apart[pair[0], pair[1]], labels, pair, weights, shares)
        depths[pair] = np.minimum(depths[pair], depth)
    return depths


def valley_score(depths: Floats) -> float:
    """About how many clusters stand apart, less twice the number that are slices of others."""
    if len(depths) < 2:
        return _ONE_CLUSTER
    return float(
        (np.clip(depths - _CHANCE, _WORST, _CERTAIN - _CHANCE)).sum() / (_CERTAIN - _CHANCE)
    )


def _neighbours(apart: Floats) -> Indices:
    """Each centre paired with its nearest few, unless a third lies between them."""
    nearest = np.argsort(apart, axis=1, kind="stable")[:, : _NEIGHBOURS + 1]
    pairs = np.c_[np.repeat(np.arange(len(apart)), nearest.shape[1]), nearest.ravel()]
    first, second = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0).T
    direct = (apart[first] + apart[second]).min(axis=1) >= apart[first, second]
    return np.c_[first, second][direct]


def _depth(
    squares: Floats, length: float, labels: Labels, pair: Indices, weights: Floats, shares: Floats
) -> float:
    """`squares` and `length` are squared: from each centre to each row, and to the other centre."""
    if not length:
        return -np.inf
    places = 0.5 + (squares[0] - squares[1]) / (2 * length)
    offsets = squares[0] - places**2 * length
    radius = 1e-9 * length
    for side in (0, 1):
        own = np.flatnonzero(labels == pair[side])
        rank = int(_TUBE_QUANTILE * len(own))
        radius = max(radius, np.partition(offsets[own], rank)[rank])
        # Among many columns a row pulls its centre towards itself, which would fake a valley.
        pull = shares[own] / (1 - shares[own]) * offsets[own] / length
        places[own] += np.minimum(pull, 0.5) * (1 - 2 * side)
    bins = np.rint(places * _BINS) + _REACH
    rows = np.flatnonzero((offsets <= radius * 1.000001) & (bins >= 0) & (bins < len(_SPAN)))
    bins, weights = bins[rows].astype(np.intp), weights[rows]
    counts = np.bincount(bins, weights, len(_SPAN)) @ _WINDOWS
    variances = np.bincount(bins, weights**2, len(_SPAN)) @ _WINDOWS**2
    peak, valley = counts[:2].argmin(), 2 + counts[2:].argmin()
    return float(
        (_SLOPE * counts[peak] - counts[valley]) / np.sqrt(variances[[peak, valley]].sum() + 1e-300)
    )
