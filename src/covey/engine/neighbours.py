"""Exact nearest-neighbour and radius search.

Distances are raw tile values (squared, for `SQUARED`) in float64. A query's answer depends on
nothing but the query and the indexed rows: equally near rows go in order of row number.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic

from covey.engine.arrays import Floats, Indices, aligned_empty
from covey.engine.compiling import kernel, subkernel
from covey.engine.distances.codes import Code
from covey.engine.leaves import (
    LEAF,
    ROOT,
    Tree,
    box_gaps,
    box_spans,
    descend,
    leaf_distances,
    load_group,
    move_on,
    store_wide,
    wide,
)
from covey.engine.screen import uncleared
from covey.engine.tiles import SQUARED
from covey.engine.tree import Batch, Index, build_index, by_node, map_batches
from covey.engine.vectors import (
    bits,
    lane_count,
    lane_sum,
    load,
    lowest_bit,
    maximum,
    shuffle,
    splat,
    store,
    where,
)

_LANES = lane_count(np.float64)


class Sieve(NamedTuple):
    """Makes a search pass over rows by their tags, and see no row as nearer than its core.

    A query with tag `t` passes over the rows with tags from `t` to `t + span`. With `ward`,
    the cores are weights of at least 1, and distances grow by the pair's harmonic mean instead.
    """

    ward: bool
    span: float
    query_tags: Floats
    query_cores: Floats
    tags: Floats  # by leaf
    cores: Floats
    least_tag: Floats  # by node
    most_tag: Floats
    least_core: Floats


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
        rows, distances = aligned_empty((2, len(batch.ids), -(-k // _LANES) * _LANES), np.float64)
        rows.fill(len(index.order))
        distances[:] = radius[batch.ids, None] if isinstance(radius, np.ndarray) else radius
        _search(index.tree, batch, sieve, k, skip_own, rows, distances, np.zeros((5, LEAF)))
        found = rows[:, :k].astype(np.intp)
        found[found == len(index.order)] = -1
        keep(batch.ids, found, distances[:, :k])

    map_batches(run, index, queries, places, 4 * max(k, _LANES), n_threads)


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
        lambda batch: _count(index.tree, batch, by_leaf, totals, *limits, counts),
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


@intrinsic
def _shifted(typing: Any, before: Any, vector: Any) -> Any:
    """`vector` moved up one lane, with the last lane of `before` in front."""
    positions = list(range(vector.count - 1, 2 * vector.count - 1))
    return vector(before, vector), lambda _, builder, __, args: shuffle(builder, *args, positions)


@subkernel
def _raised(distances: Any, cores: Any, core: float, ward: bool) -> Any:
    if ward:
        return distances * (cores * (2 * core) / (cores + core))
    return maximum(maximum(distances, cores), core)


_BOUND, _LAST_ROW, _TAG, _CORE, _FRESH = range(5)  # what `_search` keeps for each lane


@kernel
def _search(
    tree: Tree,
    batch: Batch,
    sieve: Sieve,
    k: int,
    skip_own: bool,
    rows: Floats,
    distances: Floats,
    state: Floats,
) -> None:
    queries, ids, _, starts, group, screen = batch
    sieved, first_leaf, width = len(sieve.tags) > 0, len(tree.axis), rows.shape[1]
    for number in range(len(starts) - 1):
        start, stop = starts[number], starts[number + 1]
        in_use = load_group(queries, start, stop, group)
        for query in range(start, stop):
            lane = query - start
            state[_BOUND, lane], state[_LAST_ROW, lane] = distances[query, 0], rows[query, 0]
            if sieved:
                state[_TAG, lane] = sieve.query_tags[ids[query]]
                state[_CORE, lane] = sieve.query_cores[ids[query]]
        node = trail = ROOT
        while node:
            gaps, active = box_gaps(tree, node, group), in_use
            if sieved:
                gaps = _raised(gaps, wide(state, _CORE), sieve.least_core[node], sieve.ward)
                tags = wide(state, _TAG)
                passed = (tags <= sieve.least_tag[node]) & (
                    tags + sieve.span >= sieve.most_tag[node]
                )
                active &= ~bits(passed)
            bounds, lower = wide(state, _BOUND), wide(state, _LAST_ROW) > tree.least_row[node]
            active &= bits((gaps < bounds) | ((gaps == bounds) & lower))
            if tree.least_row[node] == np.inf:
                active = 0
            if active and node < first_leaf:
                node, trail = descend(tree, node, trail, queries, (start + stop) >> 1)
                continue
            leaf = node - first_leaf
            active = uncleared(screen, leaf, start, active, state)
            while active:
                lane = lowest_bit(active)
                active &= active - 1
                query, bound = start + lane, state[_BOUND, lane]
                fresh = leaf_distances(tree, leaf, queries, query)
                hits = bits(fresh <= bound)
                if not hits:
                    continue
                if sieved:
                    fresh = _raised(fresh, wide(sieve.cores, leaf), state[_CORE, lane], sieve.ward)
                    tags, tag = wide(sieve.tags, leaf), state[_TAG, lane]
                    hits &= bits((fresh <= bound) & ((tags < tag) | (tags > tag + sieve.span)))
                if skip_own:
                    hits &= ~bits(wide(tree.rows, leaf) == ids[query])
                store_wide(state, _FRESH, fresh)
                while hits:
                    hit = lowest_bit(hits)
                    hits &= hits - 1
                    # Insert without a branch: each entry stays, takes the new one or moves up.
                    distance, row = state[_FRESH, hit], tree.rows[leaf, hit]
                    before = rows_before = splat(rows, -np.inf)
                    for at in range(query * width, (query + 1) * width, _LANES):
                        held, held_rows = load(distances, at), load(rows, at)
                        moved, moved_rows = _shifted(before, held), _shifted(rows_before, held_rows)
                        stays = (held < distance) | ((held == distance) & (held_rows < row))
                        takes = (moved < distance) | ((moved == distance) & (moved_rows < row))
                        store(distances, at, where(stays, held, where(takes, distance, moved)))
                        store(rows, at, where(stays, held_rows, where(takes, row, moved_rows)))
                        before, rows_before = held, held_rows
                state[_BOUND, lane] = distances[query, k - 1]
                state[_LAST_ROW, lane] = rows[query, k - 1]
            node, trail = move_on(node, trail)


@kernel
def _count(
    tree: Tree,
    batch: Batch,
    weights: Floats,
    totals: Floats,
    radii: Floats,
    enough: float,
    counts: Floats,
) -> None:
    queries, ids, _, starts, group, screen = batch
    first_leaf, radius = len(tree.axis), radii[0]
    for number in range(len(starts) - 1):
        start, stop = starts[number], starts[number + 1]
        wanting = load_group(queries, start, stop, group)
        node = trail = ROOT
        while node and wanting:
            active = wanting & bits(box_gaps(tree, node, group) <= radius) if totals[node] else 0
            # A box that lies within the radius of every query that it touches is counted whole.
            whole = False
            if active and node < first_leaf:
                whole = not active & bits(box_spans(tree, node, group) > radius)
                if not whole:
                    node, trail = descend(tree, node, trail, queries, (start + stop) >> 1)
                    continue
            else:
                active = uncleared(screen, node - first_leaf, start, active, radii)
            while active:
                lane = lowest_bit(active)
                active &= active - 1
                weight, row = totals[node], ids[start + lane]
                if not whole:
                    near = leaf_distances(tree, node - first_leaf, queries, start + lane) <= radius
                    if not bits(near):
                        continue
                    weight = lane_sum(where(near, wide(weights, node - first_leaf), 0.0))
                counts[row] += weight
                wanting &= ~(np.int64(counts[row] >= enough) << lane)
            node, trail = move_on(node, trail)
