"""Giving a refit's segments the numbers that an earlier model gave them."""

import numpy as np

from covey.engine.arrays import Floats, Labels


def carried_numbers(labels: Labels, earlier: Labels, weights: Floats, first_unused: int) -> Labels:
    """A number for each segment of `labels`, such that the most weight keeps its `earlier` one.

    A segment with no counterpart gets a new number, so an old number never changes its meaning.
    """
    from scipy.optimize import linear_sum_assignment

    k, both = int(labels.max()) + 1, (labels >= 0) & (earlier >= 0)
    pairs = labels[both].astype(np.intp) * first_unused + earlier[both]
    shared = np.bincount(pairs, weights[both], k * first_unused).reshape(k, first_unused)
    new, old = linear_sum_assignment(shared, maximize=True)
    # A few stray rows in common do not make one segment the heir of another.
    smaller = np.minimum(shared.sum(1)[new], shared.sum(0)[old])
    heirs = shared[new, old] > 0.1 * smaller
    numbers = np.full(k, -1, np.int32)
    numbers[new[heirs]] = old[heirs]
    numbers[numbers < 0] = first_unused + np.arange(k - heirs.sum())
    return numbers
