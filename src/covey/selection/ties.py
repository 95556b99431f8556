"""Spread out tied values, so that the steps of a count or a rating are not taken for gaps."""

import numpy as np

from covey.engine.arrays import Floats
from covey.engine.nearest import distance_table

_PROBES, _NEIGHBOURS = 100, 4


def untied(X: Floats, rng: np.random.Generator) -> Floats:
    """`X` in float64, with each value of a coarse column moved at random within its step.

    A column is coarse if its values repeat, and its step is longer than the usual distance
    between neighbouring rows. So rows on an even lattice stay where they are.
    """
    X = np.array(X, np.float64, order="C")
    tied = [
        (column, *found)
        for column in X.T
        if 1 < len((found := np.unique(column, return_inverse=True))[0]) <= len(X) / 3
    ]
    if not tied:
        return X
    table = distance_table(X, X[rng.integers(len(X), size=_PROBES)])
    rank = min(_NEIGHBOURS, len(X) - 1)
    spacing = np.sqrt(np.median(np.partition(table, rank, axis=0)[rank]))
    for column, values, places in tied:
        steps = np.diff(values)
        if (usual := np.quantile(steps, 0.5, method="lower")) > 1.01 * spacing:
            # Steps lengthen gradually after a logarithm; one far longer than the next is a gap.
            beside = np.minimum(np.r_[np.inf, steps[:-1]], np.r_[steps[1:], np.inf])
            halves = np.minimum(steps, np.maximum(usual, 1.75 * beside)) / 2
            column += rng.uniform(
                -np.r_[halves[0], halves][places], np.r_[halves, halves[-1]][places]
            )
    return X
