"""Scores from the distances to a row's neighbours."""

from typing import Any

import numpy as np

from covey.engine.arrays import Floats
from covey.engine.distances import Distance
from covey.engine.threads import map_blocks
from covey.outliers.graph import Graph, neighbour_graph


def lof(
    X: Any,
    n_neighbors: int = 20,
    *,
    metric: str = "euclidean",
    exact: bool | None = None,
    n_threads: int | None = None,
    **metric_params: Any,
) -> Floats:
    """The local outlier factor (Breunig et al., 2000): about 1 in a cluster, and high outside."""
    distance, rows = Distance.fit_prepare(X, metric, **metric_params)
    return outlier_factors(
        neighbour_graph(rows, distance, n_neighbors, exact, n_threads), n_threads
    )


def knn_distance(
    X: Any,
    n_neighbors: int = 5,
    *,
    metric: str = "euclidean",
    exact: bool | None = None,
    n_threads: int | None = None,
    **metric_params: Any,
) -> Floats:
    """Each row's mean distance to its nearest neighbours."""
    distance, rows = Distance.fit_prepare(X, metric, **metric_params)
    return neighbour_graph(rows, distance, n_neighbors, exact, n_threads).distances.mean(axis=1)


def outlier_factors(graph: Graph, n_threads: int | None) -> Floats:
    neighbours, distances, radii, _ = graph
    n, k = neighbours.shape
    if not radii.any():
        return np.ones(n)

    def sum_reaches(start: int, stop: int) -> Floats:
        reaches = radii.take(neighbours[start:stop])
        return np.einsum("ij->i", np.maximum(reaches, distances[start:stop], out=reaches))

    def sum_densities(start: int, stop: int) -> Floats:
        return np.einsum("ij->i", densities.take(neighbours[start:stop]))

    reaches = np.concatenate(map_blocks(sum_reaches, n, 40 * k, n_threads))
    # With gaps in a table, distinct rows can all be at distance 0.
    densities = 1 / np.maximum(reaches, radii.min(where=radii > 0, initial=np.inf))
    return np.concatenate(map_blocks(sum_densities, n, 40 * k, n_threads)) / densities / k
