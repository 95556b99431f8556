"""Distinct rows in a fixed order. A method that works on them cannot depend on row order."""

from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Floats, Indices


class Distinct(NamedTuple):
    firsts: Indices  # where each distinct row first occurs
    weights: Floats  # the total weight of its copies
    inverse: Indices  # each row's distinct row; -1 if the row has no weight


def distinct_rows(X: Floats, weights: Floats) -> Distinct:
    """The distinct rows that have weight, in lexicographic order."""
    order = np.flatnonzero(weights)
    opens_run = np.zeros(len(order) + 1, bool)  # of rows that are equal in the columns so far
    opens_run[[0, -1]] = True
    tied = np.arange(len(order))
    for column in X.T:
        rows = order[tied]
        values = column[rows]
        runs = np.cumsum(opens_run[tied])
        if not (values[1:] != values[:-1])[runs[1:] == runs[:-1]].any():
            continue
        by_value = np.argsort(values)
        if runs[-1] > 1:
            by_value = by_value[_by_rank(runs[by_value], np.arange(len(rows)))]
        order[tied], values = rows[by_value], values[by_value]
        opens_run[tied[1:]] |= values[1:] != values[:-1]
        tied = np.flatnonzero(~(opens_run[:-1] & opens_run[1:]))
        if not len(tied):
            break
    inverse, firsts, totals = np.full(len(X), -1), order, weights[order]
    inverse[order] = np.cumsum(opens_run[:-1]) - 1
    if len(tied):
        starts = np.flatnonzero(opens_run[:-1])
        firsts, totals = np.minimum.reduceat(order, starts), np.add.reduceat(totals, starts)
    return Distinct(firsts, totals, inverse)


def rising_order(values: Floats) -> Indices:
    """A stable argsort, by way of NumPy's much faster unstable one."""
    order = np.argsort(values)
    return _by_rank(np.cumsum(np.diff(values[order], prepend=0) > 0), order)


def _by_rank(ranks: Indices, numbers: Indices) -> Indices:
    """`numbers` by rank, and rising within a rank."""
    return np.sort(ranks << 32 | numbers) & (2**32 - 1)
