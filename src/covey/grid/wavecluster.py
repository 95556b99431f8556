"""WaveCluster (Sheikholeslami, Chatterjee and Zhang, 1998): dense cells of a wavelet transform."""

from typing import Any

import numpy as np

from covey.engine.arrays import Floats
from covey.engine.checks import check_count, check_number
from covey.grid.base import TYPICAL, GridClusterer
from covey.grid.cells import merge_cells, occupied_cells, weighted_quantile

# The low-pass filter of the biorthogonal (2, 2) wavelet, at offsets -2 to 2.
_LOW_PASS = np.array([-1, 2, 6, 2, -1]) / 8
_MAX_COORDINATES = 10_000_000  # a step along one axis makes up to 2.5 times as many


class WaveCluster(GridClusterer):
    """Counts rows in fine cells, and joins the dense cells of the counts' low-pass band.

    The filter's negative lobes sharpen the clusters' edges. Up to 10 columns, and best in a few.

    Parameters
    ----------
    cell_size : float, one float a column, or None
        The side of the cells after the transform. None fits it to the spacing of the rows.
    levels : int
        Rounds of the transform. Rows are counted in cells `2 ** levels` times as fine.
    min_density : float
        A cell is dense at this share of the typical cell's value. A quarter of the rows lie in
        cells of lower value than the typical one.
    reach : float
        Rows in other cells join the nearest dense cell up to this many cells away, or are noise.
    n_threads : int or None

    Attributes
    ----------
    cells_, cell_labels_ : the dense cells' coordinates, and their clusters
    origin_, cell_size_ : row x lies in cell `floor((x - origin_) / cell_size_)`
    labels_, n_clusters_
    """

    def __init__(
        self,
        *,
        cell_size: Any = None,
        levels: int = 1,
        min_density: float = 0.7,
        reach: float = 3.0,
        n_threads: int | None = None,
    ) -> None:
        super().__init__(
            cell_size=cell_size, min_density=min_density, reach=reach, n_threads=n_threads
        )
        self.levels = levels

    def _dense_cells(self, X: Floats, weights: Floats) -> tuple[Floats, Floats, float]:
        levels = check_count(self.levels, "levels")
        check_number(levels, "levels", 1, 30)
        # Fine cell 0 is centred in coarse cell 0, where the filter's peak is.
        fine = self.cell_size_ / 2**levels
        occupied, numbers = occupied_cells(X, self.origin_ + (self.cell_size_ - fine) / 2, fine)
        cells, values = occupied, np.bincount(numbers, weights)
        for _ in range(levels):
            cells, values = low_pass(cells, values)
        # The negative lobes leave some occupied cells at or below zero, so those set no standard.
        holding, numbers = occupied_cells(X, self.origin_, self.cell_size_)
        merged = merge_cells(np.vstack([cells, holding]))[1][len(cells) :]
        held = np.bincount(merged, np.bincount(numbers, weights), len(cells))[: len(cells)]
        typical = weighted_quantile(values, held * (values > 0) + 1e-300, TYPICAL)
        dense = (values >= self.min_density * typical) & (values > 0) & (held > 0)
        return cells[dense], values[dense], typical


def low_pass(cells: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Filter along each axis and keep the even cells, touching only those with a value."""
    for axis in range(cells.shape[1]):
        if cells.size > _MAX_COORDINATES:
            raise ValueError(
                f"WaveCluster's transform would fill over {len(cells):,} cells of {cells.shape[1]} "
                "columns. Raise cell_size, keep fewer columns, or use STING or HDBSCAN."
            )
        odd = cells[:, axis] % 2 == 1
        by_parity = np.flatnonzero(~odd), np.flatnonzero(odd)
        sources = [by_parity[tap % 2] for tap in range(len(_LOW_PASS))]
        taps = np.repeat(np.arange(len(_LOW_PASS)), [len(source) for source in sources])
        source = np.concatenate(sources)
        targets = cells[source]
        targets[:, axis] = (targets[:, axis] + taps - 2) / 2
        cells, numbers = merge_cells(targets)
        values = np.bincount(numbers, values[source] * _LOW_PASS[taps])
    return cells, values
