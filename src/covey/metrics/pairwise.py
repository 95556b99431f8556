"""Distances and nearest neighbours under any metric.

What a metric learns (ranges, levels, whitening) comes from the rows compared against, so a
query's distances never depend on the other queries.
"""

import math
from typing import Any

import numpy as np

from covey.engine import neighbours
from covey.engine.arrays import Floats, Indices
from covey.engine.checks import check_count
from covey.engine.distances import Distance
from covey.engine.memory import check_square


def pairwise_distances(
    X: Any,
    Y: Any = None,
    metric: str = "euclidean",
    *,
    n_threads: int | None = None,
    **metric_params: Any,
) -> Floats:
    """The distances from each row of `X` to each row of `Y`, or of `X`."""
    distance, rows, queries = _prepare(
        X if Y is None else Y, None if Y is None else X, metric, metric_params
    )
    queries = rows if queries is None else queries
    side = math.isqrt(len(rows) * len(queries))
    check_square(side, "pairwise_distances", "nearest_neighbours or batches", rows.itemsize)
    return distance.table(queries, rows, n_threads=n_threads)


def nearest_neighbours(
    X: Any,
    n_neighbors: int = 5,
    queries: Any = None,
    *,
    metric: str = "euclidean",
    n_threads: int | None = None,
    **metric_params: Any,
) -> tuple[Floats, Indices]:
    """The distances to each query's nearest rows of `X`, and those rows' numbers. It is exact.

    Without `queries`, each row of `X` is one, and is not its own neighbour.
    """
    distance, rows, queries = _prepare(X, queries, metric, metric_params)
    k = check_count(n_neighbors, "n_neighbors")
    found, raw = neighbours.nearest_neighbours(rows, k, queries, distance.code, n_threads)
    return distance.finish(raw), found


def _prepare(
    X: Any, queries: Any, metric: str, params: dict[str, Any]
) -> tuple[Distance, Floats, Floats | None]:
    if queries is None:
        return *Distance.fit_prepare(X, metric, **params), None
    if getattr(X, "dtype", None) == np.float32 != getattr(queries, "dtype", None):
        X = np.asarray(X, np.float64)
    if hasattr(X, "columns") and list(X.columns) != list(getattr(queries, "columns", X.columns)):
        raise ValueError("Both tables must have the same columns, in the same order.")
    distance, rows = Distance.fit_prepare(X, metric, **params)
    return distance, rows, distance.prepare(queries)
