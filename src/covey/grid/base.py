"""What STING and WaveCluster share: the size of a cell, and going from dense cells to labels."""

from typing import Any, Self

import numpy as np

from covey.engine.arrays import Floats, Labels
from covey.engine.checks import check_number, check_weights
from covey.engine.distinct import distinct_rows
from covey.engine.neighbours import nearest_within
from covey.engine.numbering import renumber
from covey.engine.tree import build_index
from covey.estimator import Clusterer
from covey.grid.cells import occupied_cells, touching_groups, weighted_quantile

MAX_COLUMNS = 10
TYPICAL = 0.25  # the share of rows that lie in cells sparser than the typical one
_SAMPLE = 2**15
_GROWTH = 0.35  # a typical cell holds _FILL times n to this power
_FILL = 0.3


class GridClusterer(Clusterer):
    """Joins the touching cells that `_dense_cells` picks; other cells go to the nearest of them."""

    def __init__(
        self,
        *,
        cell_size: Any = None,
        min_density: float = 0.7,
        reach: float = 3.0,
        n_threads: int | None = None,
    ) -> None:
        self.cell_size = cell_size
        self.min_density = min_density
        self.reach = reach
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        rows, name = self._training_rows(X), type(self).__name__
        weights = check_weights(sample_weight, len(rows))
        check_number(self.min_density, "min_density")
        check_number(self.reach, "reach")
        if rows.shape[1] > MAX_COLUMNS:
            raise ValueError(
                f"X has {rows.shape[1]} columns, and {name}'s grid takes at most {MAX_COLUMNS}. "
                "Use HDBSCAN or CLIQUE, or reduce the columns with PCA."
            )
        counted, masses = (
            (rows, weights) if weights.all() else (rows[weights > 0], weights[weights > 0])
        )
        self.cell_size_ = self._cell_size(counted)
        # An origin just off the least values keeps rounded data from lying on cell walls.
        self.origin_ = np.array([column.min() for column in counted.T]) - 1e-3 * self.cell_size_
        cells, values, typical = self._dense_cells(counted, masses)
        order = np.lexsort(cells.T[::-1])  # so that ties do not depend on row order
        cells, values = cells[order], values[order]
        groups = touching_groups(cells) if len(cells) else np.empty(0, np.int32)
        # Specks in a cluster's fringe, as light as a few typical cells, are not clusters.
        totals = np.bincount(groups, values)
        kept = totals[groups] >= min(8 * typical, totals.max(initial=0) / 10)
        self.cells_, self.cell_labels_ = cells[kept], groups[kept]
        self.index_ = build_index(self.cells_) if kept.any() else None
        ranking = self._store_labels(self._labels(rows), rows, weights)
        self.cell_labels_ = renumber(self.cell_labels_, ranking)
        return self

    def predict(self, X: Any) -> Labels:
        """The cluster of each row's cell, or of the nearest dense cell within reach, or -1."""
        return self._labels(self._new_rows(X))

    def _dense_cells(self, X: Floats, weights: Floats) -> tuple[Floats, Floats, float]:
        """The dense cells, their densities, and the typical density."""
        raise NotImplementedError

    def _labels(self, X: Floats) -> Labels:
        if self.index_ is None:
            return np.full(len(X), -1, np.int32)
        cells, numbers = occupied_cells(X, self.origin_, self.cell_size_)
        radius = np.nextafter(float(self.reach) ** 2, np.inf)
        nearest = nearest_within(self.index_, cells, radius, n_threads=self.n_threads)[0]
        return np.where(nearest < 0, np.int32(-1), self.cell_labels_[nearest])[numbers]

    def _cell_size(self, X: Floats) -> Floats:
        if self.cell_size is None:
            return np.full(X.shape[1], default_cell_size(X))
        if np.shape(self.cell_size) not in ((), X.shape[1:]):
            raise ValueError(f"cell_size must be one number, or {X.shape[1]} of them.")
        sizes = np.broadcast_to(self.cell_size, X.shape[1:]).tolist()
        return np.array([check_number(size, "cell_size", above=True) for size in sizes])


def default_cell_size(X: Floats) -> float:
    """The side of the cubes at which a typical one holds enough distinct rows to judge by."""
    distinct = distinct_rows(X, np.ones(len(X))).firsts
    sample = X[distinct[:: len(distinct) // _SAMPLE + 1]].astype(float)
    if len(sample) == 1:
        return 1.0
    origin, wanted = sample.min(axis=0), max(_FILL * len(sample) ** _GROWTH, 2)
    spans = np.ptp(sample, axis=0)
    span = spans.max()
    if np.count_nonzero(spans) == 1:  # along a line, a single cell light by chance cuts a cluster
        wanted *= 5
    low, high = -48.0, -np.log2(4.1)  # logarithms of shares of the span
    for _ in range(11):
        middle = (low + high) / 2
        size = np.full(X.shape[1], span * 2**middle)
        counts = np.bincount(occupied_cells(sample, origin - 1e-3 * size, size)[1])
        enough = weighted_quantile(counts, counts, TYPICAL) >= wanted
        low, high = (low, middle) if enough else (middle, high)
    return span * 2**high * (len(sample) / len(distinct)) ** ((1 - _GROWTH) / X.shape[1])
