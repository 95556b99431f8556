"""An order of rows in which each panel holds near neighbours, so bounds on a panel are tight."""

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.engine.compiling import reordering_kernel

_PROBES = 32  # rows that estimate a group's longest axis


def neighbourly_order(X: Floats, leaf: int) -> Indices:
    """Halve groups along their longest axes until they hold `leaf` rows."""
    order, keys, size = np.arange(len(X)), np.empty(len(X)), leaf
    while size < len(X):
        size *= 2
    while size > leaf:
        _sort_keys(X, order, size, np.empty((3, X.shape[1]), X.dtype), keys)
        order, size = order[np.argsort(keys)], size // 2
    return order


@reordering_kernel
def _sort_keys(X: Floats, order: Indices, size: int, scratch: Floats, keys: Floats) -> None:
    """Each row's group number, plus a fraction that is its place along the group's axis."""
    mean, axis, pulled = 0, 1, 2
    for start in range(0, len(X), size):
        stop = min(start + size, len(X))
        stride = max(1, (stop - start) // _PROBES)
        for column in range(X.shape[1]):
            scratch[mean, column] = 0
            scratch[pulled, column] = X[order[start], column] - X[order[stop - 1], column]
        for at in range(start, stop, stride):
            for column in range(X.shape[1]):
                scratch[mean, column] += X[order[at], column] / ((stop - start - 1) // stride + 1)
        for last in (False, False, False, True):  # power iteration, then the projection itself
            largest = 1e-30
            for column in range(X.shape[1]):
                largest = max(largest, abs(scratch[pulled, column]))
            for column in range(X.shape[1]):
                scratch[axis, column], scratch[pulled, column] = (
                    scratch[pulled, column] / largest,
                    0,
                )
            widest = 1e-300
            for at in range(start, stop, 1 if last else stride):
                row, along = order[at], X[0, 0] - X[0, 0]
                for column in range(X.shape[1]):
                    along += (X[row, column] - scratch[mean, column]) * scratch[axis, column]
                keys[at], widest = along, max(widest, abs(along))
                for column in range(0 if last else X.shape[1]):
                    scratch[pulled, column] += along * (X[row, column] - scratch[mean, column])
        for at in range(start, stop):
            keys[at] = start // size + keys[at] / widest * 0.4
