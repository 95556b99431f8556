"""STING (Wang, Yang and Muntz, 1997): a hierarchy of cells that carry statistics."""

from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.engine.compiling import kernel
from covey.grid.base import TYPICAL, GridClusterer
from covey.grid.cells import merge_cells, occupied_cells, weighted_quantile


class CellStatistics(NamedTuple):
    """One layer's occupied cells. All but `weight` have a column for each column of X."""

    cells: Floats
    weight: Floats
    mean: Floats
    variance: Floats
    minimum: Floats
    maximum: Floats


class STING(GridClusterer):
    """Summarises rows in nested cells, and descends to the dense ones. Up to 10 columns.

    Parameters
    ----------
    cell_size : float, one float a column, or None
        The side of the finest cells. None fits it to the spacing of the rows.
    min_density : float
        A cell is dense at this share of the typical cell's weight. A quarter of the rows lie in
        cells lighter than the typical one.
    reach : float
        Rows in other cells join the nearest dense cell up to this many cells away, or are noise.
    n_threads : int or None

    Attributes
    ----------
    layers_ : a `CellStatistics` for each layer from the root down; each halves the cells' sides
    cells_, cell_labels_ : the dense cells' coordinates, and their clusters
    origin_, cell_size_ : row x lies in cell `floor((x - origin_) / cell_size_)`
    labels_, n_clusters_
    """

    def _dense_cells(self, X: Floats, weights: Floats) -> tuple[Floats, Floats, float]:
        X = np.require(X, float, ["C", "W"])
        rows = CellStatistics(X, weights, X, np.zeros(X.shape), X, X)
        layers = [_summarise(rows, *occupied_cells(X, self.origin_, self.cell_size_))]
        parents: list[Indices] = []
        while len(layers[0].cells) > 1:
            cells, parent = merge_cells(layers[0].cells, 2)
            layers.insert(0, _summarise(layers[0], cells, parent))
            parents.insert(0, parent)
        self.layers_, leaves = layers, layers[-1]
        typical = weighted_quantile(leaves.weight, leaves.weight, TYPICAL)
        # A parent is passed over by its weight, not its density: one dense leaf must suffice.
        relevant = layers[0].weight >= self.min_density * typical
        for layer, parent in zip(layers[1:], parents, strict=True):
            relevant = relevant[parent] & (layer.weight >= self.min_density * typical)
        return leaves.cells[relevant], leaves.weight[relevant], typical


def _summarise(children: CellStatistics, cells: Floats, parent: Indices) -> CellStatistics:
    starts = (np.full(cells.shape, start) for start in (0.0, 0.0, np.inf, -np.inf))
    layer = CellStatistics(cells, np.zeros(len(cells)), *starts)
    _absorb(children, parent, layer)
    return layer


@kernel
def _absorb(children: CellStatistics, parent: Indices, layer: CellStatistics) -> None:
    _, weights, means, variances, least, most = layer
    for child in range(len(parent)):
        cell = parent[child]
        weights[cell] += children.weight[child]
        share = children.weight[child] / weights[cell]
        for column in range(means.shape[1]):
            gap = children.mean[child, column] - means[cell, column]
            means[cell, column] += share * gap
            held = (1 - share) * (variances[cell, column] + share * gap * gap)
            variances[cell, column] = held + share * children.variance[child, column]
            least[cell, column] = min(least[cell, column], children.minimum[child, column])
            most[cell, column] = max(most[cell, column], children.maximum[child, column])
