"""Grids that store only their occupied cells, so that far rows and empty space cost nothing."""

import numpy as np

from covey.engine.arrays import Floats, Indices, Labels
from covey.engine.compiling import kernel

_FARTHEST = 2.0**52  # whole numbers beyond this are not exact


def occupied_cells(X: Floats, origin: Floats, size: Floats) -> tuple[Floats, Indices]:
    """The whole-number coordinates of the cells that hold rows, and each row's cell."""
    X, numbers = np.require(X, float, ["C", "W"]), np.empty(len(X), np.intp)
    cells = np.empty((len(X), X.shape[1]))  # pages that are never written take no memory
    for capacity in (min(len(X), 2**16), len(X)):  # a small table stays in the cache
        slots = np.full(2 << capacity.bit_length(), -1, np.int32)
        if (count := _number_cells(X, origin, size, capacity, slots, cells, numbers)) >= 0:
            break
    return cells[:count].copy(), numbers


def merge_cells(cells: Floats, factor: float = 1) -> tuple[Floats, Indices]:
    """`occupied_cells` for a list of cells, in a grid `factor` times as coarse."""
    return occupied_cells(cells, np.zeros(cells.shape[1]), np.full(cells.shape[1], float(factor)))


def touching_groups(cells: Floats) -> Labels:
    """Number the groups of cells that are joined by steps along one or two axes.

    In two columns that includes corners. In more, a corner is too far to count as touching.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    pairs = KDTree(cells).query_pairs(1.5, output_type="ndarray")
    graph = coo_array((np.ones(len(pairs), bool), pairs.T), shape=(len(cells),) * 2)
    return connected_components(graph, directed=False)[1]


def weighted_quantile(values: Floats, weights: Floats, share: float) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))


@kernel
def _number_cells(
    X: Floats,
    origin: Floats,
    size: Floats,
    capacity: int,
    slots: Labels,
    cells: Floats,
    numbers: Indices,
) -> int:
    """Find or add each row's cell in a hash table. Returns the count, or -1 if it is full."""
    count, columns, mask = 0, X.shape[1], len(slots) - 1
    for row in range(len(X)):
        code = np.int64(0)
        for column in range(columns):
            place = np.floor((X[row, column] - origin[column]) / size[column])
            place = cells[count, column] = min(max(place, -_FARTHEST), _FARTHEST)
            code = (code + np.int64(place)) * 0x2545F4914F6CDD1D
            code ^= code >> 29
        cell = np.intp(slots[code & mask])
        while cell >= 0:
            differs = False
            for column in range(columns):
                differs |= cells[cell, column] != cells[count, column]
            if not differs:
                break
            code += 1
            cell = np.intp(slots[code & mask])
        if cell < 0:
            if count == capacity:
                return -1
            slots[code & mask] = cell = np.intp(count)
            count += 1
        numbers[row] = cell
    return count
