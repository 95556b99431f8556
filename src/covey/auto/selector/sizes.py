"""Rule out segments that are too small to act on."""

import numpy as np

from covey.auto.selector.models import Anchors, at_centres
from covey.engine.arrays import Floats
from covey.selection.path import one_more_centre, step_of


def without_small(
    anchors: Anchors, Z: Floats, weights: Floats, min_size: float, n_threads: int | None
) -> Anchors:
    """`anchors`, less those of each segment under `min_size`. The smallest goes first."""
    while True:
        masses = np.bincount(anchors.predict(Z, n_threads), weights, anchors.owners.max() + 1)
        if len(masses) == 1 or (masses.min() >= min_size and masses.all()):
            return anchors
        kept = anchors.owners != masses.argmin()
        owners = np.unique(anchors.owners[kept], return_inverse=True)[1].astype(np.int32)
        anchors = Anchors(anchors.points[kept], owners, anchors.columns)


def evened_out(
    centres: Floats,
    Z: Floats,
    weights: Floats,
    k: int,
    min_size: float,
    rng: np.random.Generator,
    n_threads: int | None,
) -> Anchors:
    """`k` centres whose segments all reach `min_size`, by halving the largest in turn."""
    rows = np.flatnonzero(weights)
    Z, weights = Z[rows], weights[rows]
    for _ in range(4 * k):
        anchors = without_small(at_centres(centres), Z, weights, min_size, n_threads)
        if len(centres := anchors.points) >= k:
            return anchors
        labels = anchors.predict(Z, n_threads)
        largest = np.bincount(labels, weights).argmax()
        own = labels == largest
        centres = np.r_[np.delete(centres, largest, axis=0), _halves(Z[own], weights[own], rng)]
    raise ValueError(
        f"Found no {k} segments that each reach min_size ({min_size:g} of {weights.sum():g}). "
        "Lower min_size, or ask for fewer segments."
    )


def _halves(X: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
    """Two centres whose border cuts the rows' longest axis at its median."""
    pair = one_more_centre(X, weights, step_of(X, weights, np.zeros(len(X), np.int32)), rng)
    middle, axis = pair.mean(axis=0), pair[0] - pair[1]
    places = (X - middle) @ axis / (axis @ axis or 1)
    order = np.argsort(places)
    at = np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)
    return pair + places[order[at : at + 2]].mean() * axis
