"""Ward, average and complete linkage, by merging clusters that are each other's nearest.

Under these linkages a merge never brings a cluster nearer to a third, so such pairs may merge in
any order, and sorting by height gives the usual tree.
"""

from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Floats, Indices, aligned_empty
from covey.engine.compiling import kernel
from covey.engine.distances.codes import Code
from covey.engine.distinct import rising_order
from covey.engine.leaves import LEAF, Tree, leaf_distances, store_wide, wide
from covey.engine.neighbours import make_sieve, nearest_within
from covey.engine.scans import as_query, scan_of
from covey.engine.tiles import SQUARED
from covey.engine.tree import Index, build_index
from covey.engine.vectors import bits, lane_min, lowest_bit, minimum, sqrt, where

LINKAGES = ("ward", "average", "complete")
_WARD, _AVERAGE, _COMPLETE = range(3)
_CHAIN_MEMORY = 16  # single rows keep their distances only this near the chain's tip
_FEW_CLUSTERS, _FEW_PAIRS = 1500, 40  # for these the chain is quicker than a round of searches
_WORK_PER_CALL = 5e8


class _State(NamedTuple):
    """Clusters are named by a place among the lanes of the leaves."""

    sizes: Floats  # 0 once merged into another
    chain: Indices
    chained: np.ndarray
    slots: Indices  # each cluster's row of `table`, or -1
    merges_seen: Indices  # how many merges that row allows for
    table: Floats
    free_slots: Indices
    ends: Indices
    heights: Floats
    shares: Floats  # of each merge's weight, the part that the surviving end had
    merged: np.ndarray


def merge_edges(
    X: Floats,
    weights: Floats,
    linkage: str,
    index: Index | None = None,
    rooted: bool = True,
    n_threads: int | None = None,
) -> tuple[Indices, Floats]:
    """A row from each side of every merge, and its height, lowest first. Weights are positive.

    `index` holds `X` under the metric of average or complete linkage (Euclidean by default), and
    `rooted` says that its raw distances are squares.
    """
    if linkage == "ward":
        ends, heights = _ward(X - X[len(X) // 2].astype(np.float64), weights, n_threads)
    else:
        index = index or build_index(X, n_threads=n_threads)
        ends, heights = _follow_chains(index, X, weights, LINKAGES.index(linkage), rooted)
    order = rising_order(heights)
    return ends.take(order, axis=0), heights[order]


def _ward(X: Floats, weights: Floats, n_threads: int | None) -> tuple[Indices, Floats]:
    """Merge all mutually nearest pairs in rounds, for as long as rounds find enough of them."""
    # In sorted order, ties on a lattice would all point one way and leave one pair a round.
    names = np.random.default_rng(0).permutation(len(X))
    centres, sizes = X.take(names, axis=0), weights[names] / weights.min()
    nearest, costs, stale = np.empty(len(X), np.intp), np.empty(len(X)), np.ones(len(X), bool)
    ends, heights = [], []
    while len(names) > _FEW_CLUSTERS:
        index, numbers = build_index(centres, n_threads=n_threads), np.arange(len(names))
        sieve, places = (
            make_sieve(index, numbers, sizes, ward=True),
            stale[index.order].nonzero()[0],
        )
        found, found_costs = nearest_within(index, centres, np.inf, places, sieve, n_threads)
        nearest, costs = np.where(stale, found, nearest), np.where(stale, found_costs, costs)
        kept = np.flatnonzero((nearest[nearest] == numbers) & (numbers < nearest))
        gone = nearest[kept]
        ends.append(np.c_[names[kept], names[gone]])
        heights.append(costs[kept])
        sizes[kept] += sizes[gone]
        centres[kept] += (centres[gone] - centres[kept]) * (sizes[gone] / sizes[kept])[:, None]
        changed, alive = np.zeros(len(names), bool), np.ones(len(names), bool)
        changed[kept], changed[gone], alive[gone] = True, True, False
        stale, nearest = changed[nearest][alive], (np.cumsum(alive) - 1)[nearest][alive]
        names, sizes, costs = names[alive], sizes[alive], costs[alive]
        centres = centres.compress(alive, axis=0)
        if len(kept) < _FEW_PAIRS:
            break
    last_ends, last_heights = _follow_chains(build_index(centres, SQUARED), centres, sizes, _WARD)
    squares = np.concatenate([*heights, last_heights]) * weights.min()
    return np.concatenate([*ends, names[last_ends]]), np.sqrt(squares)


def _follow_chains(
    index: Index, X: Floats, weights: Floats, linkage: int, rooted: bool = False
) -> tuple[Indices, Floats]:
    n, lanes = len(X), index.tree.rows.size
    # Slots are reused, so most of the table is never touched and takes no memory.
    n_slots = 1 if linkage == _WARD else n // 2 + _CHAIN_MEMORY + 1
    state = _State(
        sizes=index.by_leaf(weights, 0).reshape(-1),
        chain=np.zeros(n, np.intp),
        chained=np.zeros(n, bool),
        slots=np.full(n, -1),
        merges_seen=np.zeros(n, np.intp),
        table=aligned_empty((n_slots, lanes), np.float64),
        free_slots=np.arange(n_slots),
        ends=np.empty((n - 1, 2), np.intp),
        heights=np.empty(n - 1),
        shares=np.empty(n - 1),
        merged=np.zeros(n, bool),
    )
    scan, progress = scan_of(index, X), (0, 0, n_slots, 0)
    columns = min(X.shape[1], 1000) * (1 if scan.panels is None else 8)
    steps = 1 + int(_WORK_PER_CALL / (n * (4 + columns / 4)))
    while progress[0] < n - 1:
        progress = _extend(index.tree, *scan, state, linkage, rooted, steps, *progress)
    return index.order[state.ends], state.heights


@kernel
def _extend(
    tree: Tree,
    points: Floats,
    queries: Floats,
    panels: Floats | None,
    code: Code,
    state: _State,
    linkage: int,
    rooted: bool,
    steps: int,
    n_merges: int,
    length: int,
    n_free: int,
    start: int,
) -> tuple[int, int, int, int]:
    """Follow nearest clusters until two point at each other, merge those, and go on.

    Ward's distances come from the centres. The others keep a row of distances for each cluster,
    and never write down a column: a row catches up with the merges when it is next needed.
    """
    sizes, chain, chained, slots, merges_seen, table, free_slots, ends, heights, shares, _ = state
    n_leaves = len(tree.leaves)
    while steps and n_merges < len(heights):
        steps -= 1
        if not length:
            chain[0], chained[start], length = start, True, 1
        tip, slot = chain[length - 1], 0
        for link in range(length - (2 if length > 1 and linkage != _WARD else 1), length):
            cluster = chain[link]
            if linkage == _WARD:
                for leaf in range(n_leaves):
                    theirs, ours = wide(sizes, leaf), sizes[cluster]
                    costs = leaf_distances(tree, leaf, queries, cluster)
                    costs *= theirs * (2 * ours) / (theirs + ours)
                    store_wide(table, leaf, where(theirs > 0, costs, np.inf))
                continue
            if slots[cluster] < 0:
                n_free -= 1
                slots[cluster], merges_seen[cluster] = free_slots[n_free], 0
                query = as_query(cluster, points, queries, panels, code)
                for leaf in range(n_leaves):
                    raw = leaf_distances(tree, leaf, queries, query)
                    raw = where(wide(tree.rows, leaf) < np.inf, raw, np.inf)
                    store_wide(
                        table, slots[cluster] * n_leaves + leaf, sqrt(raw) if rooted else raw
                    )
            slot = slots[cluster]
            for merge in range(merges_seen[cluster], n_merges):
                kept, gone = np.uintp(ends[merge, 0]), np.uintp(ends[merge, 1])
                one, other = table[slot, kept], table[slot, gone]
                mean, larger = other + shares[merge] * (one - other), one if one > other else other
                table[slot, kept], table[slot, gone] = (
                    mean if linkage == _AVERAGE else larger,
                    np.inf,
                )
            merges_seen[cluster] = n_merges
        table[slot, tip] = np.inf
        lows = wide(table, slot * n_leaves)
        for leaf in range(1, n_leaves):
            lows = minimum(lows, wide(table, slot * n_leaves + leaf))
        least, nearest = lane_min(lows), -1
        previous = chain[length - 2] if length > 1 else tip
        if table[slot, previous] > least:
            nearest = lowest_bit(bits(lows == least))
            while table[slot, nearest] != least:
                nearest += LEAF
        # Rounding can make a ring of near ties; the last two of it are then as near as any.
        if nearest >= 0 and not chained[nearest]:
            chain[length], chained[nearest] = nearest, True
            length += 1
            old = chain[length - _CHAIN_MEMORY] if length >= _CHAIN_MEMORY else nearest
            if slots[old] >= 0 and old != nearest and not state.merged[old]:
                free_slots[n_free], slots[old] = slots[old], -1
                n_free += 1
            continue
        share = sizes[previous] / (sizes[previous] + sizes[tip])
        ends[n_merges, 0], ends[n_merges, 1] = previous, tip
        heights[n_merges], shares[n_merges] = table[slot, previous], share
        n_merges, length, start = n_merges + 1, length - 2, previous
        sizes[previous], sizes[tip] = sizes[previous] + sizes[tip], 0
        chained[previous], state.merged[previous] = False, True
        if linkage == _WARD:
            for column in range(points.shape[1]):
                move = (1 - share) * (points[tip, column] - points[previous, column])
                points[previous, column] += move
                tree.leaves[previous // LEAF, column, previous % LEAF] = points[previous, column]
            continue
        for leaf in range(n_leaves):
            at = slots[previous] * n_leaves + leaf
            ours, theirs = wide(table, at), wide(table, slot * n_leaves + leaf)
            larger_ones = where(ours > theirs, ours, theirs)
            means = where(larger_ones < np.inf, theirs + share * (ours - theirs), np.inf)
            store_wide(table, at, means if linkage == _AVERAGE else larger_ones)
        table[slots[previous], tip], merges_seen[previous] = np.inf, n_merges
        free_slots[n_free] = slot
        n_free += 1
    return n_merges, length, n_free, start
