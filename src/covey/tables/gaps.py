"""Filling each gap from the rows most like its own.

A column's mean would do for regression, but it lies between clusters, where filled rows would
form a false cluster of their own. So would rows that all took the same donors' value exactly.
"""

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.engine.compiling import kernel, subkernel
from covey.engine.threads import map_blocks

MOST_DONORS = 512
_NEIGHBOURS = 9


def choose_donors(Z: Floats, rng: np.random.Generator) -> Floats:
    """Rows to fill gaps from, as the columns of a matrix, with their own gaps filled."""
    gaps = np.isnan(Z).sum(axis=1)
    rows = np.flatnonzero(gaps <= np.quantile(gaps, 0.25))  # the whole ones, if there are enough
    if len(rows) > MOST_DONORS:
        # Evenly along a random direction, so that the choice ignores the order of the rows.
        along = np.nan_to_num(Z[rows]) @ rng.normal(size=Z.shape[1])
        rows = rows[np.argsort(along)][np.linspace(0, len(rows) - 1, MOST_DONORS).astype(int)]
    donors = Z[rows]
    means = np.nansum(Z, axis=0) / np.maximum((~np.isnan(Z)).sum(axis=0), 1)
    donors = np.where(np.isnan(donors), means, donors)
    return np.ascontiguousarray(donors[np.lexsort(donors.T)].T)


def fill_gaps(Z: Floats, rows: Indices, donors: Floats, n_threads: int | None) -> None:
    """Replace each NaN in the given rows of `Z` by a value near its nearest donors' median."""

    def block(start: int, stop: int) -> None:
        nearest = np.empty(min(_NEIGHBOURS, donors.shape[1]), np.intp)
        scratch = np.empty(donors.shape[1]), nearest, np.empty(len(nearest))
        _fill(Z, rows[start:stop], donors, *scratch)

    map_blocks(block, len(rows), 4 * donors.size + 40 * donors.shape[1], n_threads)


@kernel
def _fill(
    Z: Floats, rows: Indices, donors: Floats, distances: Floats, nearest: Indices, values: Floats
) -> None:
    for row in rows:
        for donor in range(len(distances)):
            distances[donor] = 0.0
        for column in range(Z.shape[1]):
            value = Z[row, column]
            if value == value:
                for donor in range(len(distances)):
                    distances[donor] += (donors[column, donor] - value) ** 2
        for donor in range(len(distances)):
            place = min(donor, len(nearest))
            while place and distances[donor] < distances[nearest[place - 1]]:
                if place < len(nearest):
                    nearest[place] = nearest[place - 1]
                place -= 1
            if place < len(nearest):
                nearest[place] = donor
        for column in range(Z.shape[1]):
            if Z[row, column] != Z[row, column]:
                for place in range(len(nearest)):
                    values[place] = donors[column, nearest[place]]
                median = _median(values)
                for place in range(len(nearest)):
                    values[place] = abs(values[place] - median)
                # Scatter as wide as the donors', fixed by the row alone and immune to rounding.
                # Where most donors agree, as on a category, there is none.
                share = distances[nearest[0]] / (distances[nearest[-1]] + 1e-300)
                phase = 1000 * (column + 1) * share
                scatter = np.sin(phase) + np.sin(1.618 * phase)
                Z[row, column] = median + 1.5 * _median(values) * scatter


@subkernel
def _median(values: Floats) -> float:
    """Where donors come from two clusters, their mean would build a bridge between them."""
    median = -np.inf
    for value in values:
        below = 0
        for other in values:
            below += other < value
        if 2 * below < len(values):
            median = max(median, value)
    return median
