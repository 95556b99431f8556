"""Exact nearest-neighbour and radius search.

Distances are raw tile values (squared, for `SQUARED`) in float64. A query's answer depends on
nothing but the query and the indexed rows: equally near rows go in order of row number.
"""

from collections.abc import Callable

import numpy as np

from covey.engine.arrays import Floats, Indices, aligned_empty
from covey.engine.distances.codes import Code
from covey.engine.leaves import (
    LEAF,
)
from covey.engine.tiles import SQUARED
from covey.engine.tree import Batch, Index, build_index, by_node, map_batches
from covey.engine.walks import LIST_LANES, STATE_ROWS, Sieve, add_weights, find_nearest

_NO_SIEVE = Sieve(False, 0.0, *np.empty((2, 0)), *np.empty((2, 0, 0)), *np.empty((3, 0)))


def make_sieve(
    index: Index, tags: np.ndarray, cores: Floats, span: float = 0, ward: bool = False
) -> Sieve:
    """A sieve for the indexed rows, which are also its queries."""
    tags = tags.astype(np.float64)
    leaf_tags, leaf_cores = index.by_leaf(tags, tags[index.order[-1]]), index.by_leaf(cores, np.inf)
    return Sieve(
        ward,
        float(span),
        tags,
        cores,
        leaf_tags,
        leaf_cores,
        by_node(leaf_tags.min(axis=1), np.minimum, np.inf),
        by_node(leaf_tags.max(axis=1), np.maximum, -np.inf),
        by_node(leaf_cores.min(axis=1), np.minimum, np.inf),
    )


def nearest_neighbours(
    X: Floats | Index,
    k: int,
    queries: Floats | None = None,
    code: Code = SQUARED,
    n_threads: int | None = None,
) -> tuple[Indices, Floats]:
    """The `k` nearest rows of `X` to each query, nearest first, and their distances.

    Without `queries`, each row of `X` is a query and is not its own neighbour.
    """
    index, rows, places = _plan(X, queries, code, n_threads)
    if not 1 <= k <= len(index.order) - (queries is None):
        raise ValueError(f"Cannot find {k} neighbours among {len(index.order)} rows.")
    found, distances = np.empty((len(rows), k), np.intp), np.empty((len(rows), k))

    def keep(ids: Indices, their_rows: Indices, their_distances: Floats) -> None:
        found[ids], distances[ids] = their_rows, their_distances

    search(keep, index, rows, k, places, skip_own=queries is None, n_threads=n_threads)
    return found, distances


def nearest_within(
    index: Index,
    queries: Floats,
    radius: float | Floats = np.inf,
    places: Indices | None = None,
    sieve: Sieve = _NO_SIEVE,
    n_threads: int | None = None,
) -> tuple[Indices, Floats]:
    """Each query's nearest row and its distance. The row is -1 if none is within `radius`."""
    found, distances = np.full(len(queries), -1), np.full(len(queries), np.inf)

    def keep(ids: Indices, their_rows: Indices, their_distances: Floats) -> None:
        found[ids], distances[ids] = their_rows[:, 0], their_distances[:, 0]

    search(keep, index, queries, 1, places, radius=radius, sieve=sieve, n_threads=n_threads)
    return found, distances


def search(
    keep: Callable[[Indices, Indices, Floats], None],
    index: Index,
    queries: Floats,
    k: int,
    places: Indices | None = None,
    *,
    radius: float | Floats = np.inf,
    skip_own: bool = False,
    sieve: Sieve = _NO_SIEVE,
    n_threads: int | None = None,
) -> None:
    """Call `keep(query numbers, rows, distances)` for each batch, so that memory stays small.

    A list is filled up with row -1 at distance `radius`. `places` is as in `map_batches`.
    """

    def run(batch: Batch) -> None:
        rows, distances = aligned_empty(
            (2, len(batch.ids), -(-k // LIST_LANES) * LIST_LANES), np.float64
        )
        rows.fill(len(index.order))
        distances[:] = radius[batch.ids, None] if isinstance(radius, np.ndarray) else radius
        find_nearest(
            index.tree, batch, sieve, k, skip_own, rows, distances, np.zeros((STATE_ROWS, LEAF))
        )
        found = rows[:, :k].astype(np.intp)
        found[found == len(index.order)] = -1
        keep(batch.ids, found, distances[:, :k])

    map_batches(run, index, queries, places, 4 * max(k, LIST_LANES), n_threads)


def count_within(
    X: Floats | Index,
    radius: float,
    queries: Floats | None = None,
    code: Code = SQUARED,
    weights: Floats | None = None,
    enough: float = np.inf,
    n_threads: int | None = None,
) -> Floats:
    """The number (or weight) of rows at most `radius` from each query, itself included.

    A count that reaches `enough` may stop there.
    """
    index, rows, places = _plan(X, queries, code, n_threads)
    return weight_within(index, rows, radius, places, weights, enough, n_threads)


def weight_within(
    index: Index,
    queries: Floats,
    radius: float,
    places: Indices | None = None,
    weights: Floats | None = None,
    enough: float = np.inf,
    n_threads: int | None = None,
) -> Floats:
    """`count_within` for an index. `places` is as in `map_batches`."""
    by_leaf = index.by_leaf(np.ones(len(index.order)) if weights is None else weights, 0)
    totals, counts = by_node(by_leaf.sum(axis=1), np.add, 0.0), np.zeros(len(queries))
    limits = np.full(LEAF, float(radius)), float(enough)
    map_batches(
        lambda batch: add_weights(index.tree, batch, by_leaf, totals, *limits, counts),
        index,
        queries,
        places,
        n_threads=n_threads,
    )
    return counts


def _plan(
    X: Floats | Index, queries: Floats | None, code: Code, n_threads: int | None
) -> tuple[Index, Floats, Indices | None]:
    if isinstance(X, Index):
        if queries is None:
            raise TypeError("A search of an index needs queries.")
        return X, queries, None
    index = build_index(X, code, None, n_threads)
    return (index, X, np.arange(len(X))) if queries is None else (index, queries, None)
