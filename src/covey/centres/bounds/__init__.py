"""Exact reassignment of rows that skips work by bounds. The data's shape picks the bounds."""

from covey.centres.bounds.assigner import Assigner
from covey.centres.bounds.hamerly import Hamerly
from covey.centres.bounds.yinyang import Yinyang
from covey.engine.arrays import Floats

# Measured crossovers: a row's distances in byte-operations, and columns too many to transpose.
_GROUPED_COST, _GROUPED_COLUMNS = 30_000, 192


def assigner_for(X: Floats, centres: Floats, n_threads: int) -> Assigner:
    """One bound a row while a row's distances are cheap; one per group of centres above that."""
    k, columns = centres.shape
    grouped = columns >= _GROUPED_COLUMNS or k * (columns + 16) * X.itemsize >= _GROUPED_COST
    return (Yinyang if grouped else Hamerly)(X, centres, n_threads)
