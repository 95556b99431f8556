"""Connected components of the graph that joins rows within a radius, without listing its edges."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from covey.engine.arrays import Floats, Indices, Labels
from covey.engine.compiling import kernel, subkernel
from covey.engine.forest import find
from covey.engine.leaves import (
    LEAF,
    ROOT,
    Tree,
    box_gaps,
    descend,
    leaf_distances,
    load_group,
    move_on,
    wide,
)
from covey.engine.screen import uncleared
from covey.engine.tree import Batch, Index, by_node, map_batches
from covey.engine.vectors import bits, element_pointer, lowest_bit


def components_within(
    index: Index, X: Floats, radius: float, n_threads: int | None = None
) -> Labels:
    """A label for each row of `X`, shared by all that a chain of short steps reaches.

    A row that has been taken out of the index is noise.
    """
    tree, places, radii = index.tree, np.arange(len(X)), np.full(LEAF, float(radius))
    present = tree.rows.reshape(-1)[: len(X)] < np.inf
    parents, members = places.copy(), np.arange(float(tree.rows.size))
    first_places = by_node(places[::LEAF].astype(float), np.minimum, np.inf)
    shared = first_places, parents, members, np.full(len(first_places), -1)
    map_batches(
        lambda batch: _link(tree, batch, radii, *shared, np.zeros(LEAF)),
        index,
        X,
        places[present],
        n_threads=n_threads,
    )
    while not np.array_equal(grandparents := parents[parents], parents):
        parents = grandparents
    numbers = np.cumsum(present & (parents == places), dtype=np.int32) - 1
    labels = np.empty(len(X), np.int32)
    labels[index.order] = np.where(present, numbers[parents], -1)
    return labels


@intrinsic
def _adopt(typing: Any, parents: Any, root: Any, parent: Any) -> Any:
    """Give `root` a parent in one atomic step, or return False if it is no longer a root."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = element_pointer(context, builder, parents, args[0], args[1], args[1].type(1))
        return builder.extract_value(builder.cmpxchg(pointer, *args[1:], "seq_cst"), 1)

    return types.boolean(parents, types.intp, types.intp), emit


@subkernel
def _unite(parents: Indices, one: int, other: int) -> int:
    """Join two sets under the lower root. Threads may race: the sets come out the same."""
    while True:
        one, other = find(parents, one), find(parents, other)
        if one > other:
            one, other = other, one
        if one == other or _adopt(parents, other, one):
            return one


@kernel
def _link(
    tree: Tree,
    batch: Batch,
    radii: Floats,
    first_places: Floats,
    parents: Indices,
    members: Floats,
    wholes: Indices,
    roots: Floats,
) -> None:
    """Join each query to the earlier rows within the radius.

    Two hints spare most of the work, and may safely be out of date: `members` names a member of
    each row's set, and `wholes` a member of the set that holds all of a node, or is -1.
    """
    queries, _, places, starts, group, screen = batch
    first_leaf, radius = len(tree.axis), radii[0]
    for number in range(len(starts) - 1):
        start, stop = starts[number], starts[number + 1]
        in_use = load_group(queries, start, stop, group)
        for query in range(start, stop):
            roots[query - start] = places[query]
        node = trail = ROOT
        while node:
            active, whole = 0, wholes[node]
            if first_places[node] <= places[stop - 1] and tree.least_row[node] < np.inf:
                active = in_use & bits(box_gaps(tree, node, group) <= radius)
            if active and whole < 0 and node < first_leaf:
                left, right = wholes[2 * node], wholes[2 * node + 1]
                if left >= 0 and right >= 0 and find(parents, left) == find(parents, right):
                    wholes[node] = whole = left
            if active and whole >= 0:
                whole = find(parents, whole)
                active &= ~bits(wide(roots, 0) == whole)
            if active and node < first_leaf:
                node, trail = descend(tree, node, trail, queries, (start + stop) >> 1)
                continue
            leaf = node - first_leaf
            active = uncleared(screen, leaf, start, active, radii)
            while active:
                lane = lowest_bit(active)
                active &= active - 1
                hits = bits(leaf_distances(tree, leaf, queries, start + lane) <= radius)
                if not hits:
                    continue
                root = find(parents, places[start + lane])
                hits &= ~bits(wide(members, leaf) == root) if root != whole else 0
                while hits:
                    place = leaf * LEAF + lowest_bit(hits)
                    members[place] = root = _unite(parents, root, place)
                    hits &= hits - 1 if whole < 0 else 0
                roots[lane] = root
            node, trail = move_on(node, trail)
        for leaf in range(places[start] // LEAF, places[stop - 1] // LEAF + 1):
            present = bits(wide(tree.rows, leaf) < np.inf)
            whole = find(parents, leaf * LEAF + lowest_bit(present)) if present else -1
            while present:
                place = leaf * LEAF + lowest_bit(present)
                present &= present - 1
                members[place] = root = find(parents, place)
                whole = whole if root == whole else -1
            wholes[first_leaf + leaf] = whole
