"""OPTICS's walk: always go on to the row that the visited ones reach most easily."""

from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.engine.compiling import kernel
from covey.engine.distances.codes import Code
from covey.engine.leaves import LEAF, Tree, leaf_distances, store_wide, wide
from covey.engine.scans import as_query, scan_of
from covey.engine.tree import Index
from covey.engine.vectors import bits, lane_min, lowest_bit, maximum, where

_WORK_PER_CALL = 2e9


class Walk(NamedTuple):
    ordering: Indices
    reachability: Floats  # raw, by row
    predecessor: Indices  # by row; -1 where nothing reached it


def walk(index: Index, X: Floats, core: Floats, radius: float) -> Walk:
    """Visit the indexed rows, ties to the lowest. Steps longer than `radius` do not count."""
    n, tree, scan = len(X), index.tree, scan_of(index, X)
    waiting = index.by_leaf(np.full(n, np.inf), -1)  # reachabilities; -1 once visited
    sources, cores = index.by_leaf(np.full(n, -1), -1), index.by_leaf(core, np.inf)
    # For each leaf, its least waiting reachability (-1 if none waits) and that row's lane.
    lows, lanes = np.full(len(tree.leaves), np.inf), tree.rows.argmin(axis=1)
    ordering, reached = np.empty(n, np.intp), np.empty(n)
    columns = min(X.shape[1], 1000) * (1 if scan.panels is None else 8)
    steps, place = 1 + int(_WORK_PER_CALL / (n * (4 + columns))), int(index.order.argmin())
    for start in range(0, n, steps):
        part = ordering[start : start + steps]
        place = _advance(
            tree, *scan, cores, radius, waiting, sources, lows, lanes, place, part, reached
        )
    predecessor = np.empty(n, np.intp)
    predecessor[index.order] = sources.reshape(-1)[:n]
    return Walk(ordering, reached, predecessor)


@kernel
def _advance(
    tree: Tree,
    points: Floats,
    queries: Floats,
    panels: Floats | None,
    code: Code,
    cores: Floats,
    radius: float,
    waiting: Floats,
    sources: Floats,
    lows: Floats,
    lanes: Indices,
    place: int,
    ordering: Indices,
    reached: Floats,
) -> int:
    """Visit as many rows as `ordering` holds, from `place`, and return the next place."""
    for step in range(len(ordering)):
        home, lane = place // LEAF, place % LEAF
        row, core = np.intp(tree.rows[home, lane]), cores[home, lane]
        ordering[step], reached[row], waiting[home, lane] = row, waiting[home, lane], -1
        query = as_query(place, points, queries, panels, code) if core <= radius else 0
        least = least_row = np.inf
        for leaf in range(len(lows)):
            if lows[leaf] < 0:
                continue
            changed = leaf == home
            if core <= radius:
                fresh = maximum(leaf_distances(tree, leaf, queries, query), core)
                better = (fresh < wide(waiting, leaf)) & (fresh <= radius)
                if bits(better):
                    store_wide(waiting, leaf, where(better, fresh, wide(waiting, leaf)))
                    store_wide(sources, leaf, where(better, row, wide(sources, leaf)))
                    changed = True
            if changed:
                values = wide(waiting, leaf)
                if not bits(values >= 0):
                    lows[leaf] = -1
                    continue
                lows[leaf] = lane_min(where(values >= 0, values, np.inf))
                tied = where(values == lows[leaf], wide(tree.rows, leaf), np.inf)
                lanes[leaf] = lowest_bit(bits(tied == lane_min(tied)))
            if lows[leaf] <= least:
                its_row = tree.rows[leaf, lanes[leaf]]
                if lows[leaf] < least or its_row < least_row:
                    least, least_row, place = lows[leaf], its_row, leaf * LEAF + lanes[leaf]
    return place
