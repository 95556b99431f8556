"""BIRCH's tree of clustering features.

A feature is a weight, a mean and the scatter about that mean, as in BETULA (Lang and Schubert,
2020). BIRCH's own sums of squares lose their digits far from the origin.
"""

from typing import Any, NamedTuple

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.engine.compiling import kernel, subkernel
from covey.engine.vectors import (
    fma,
    lane_min,
    lane_numbers,
    lanes,
    load,
    minimum,
    splat,
    store,
    where,
)

SLOT_MULTIPLE = 8  # whole vectors on any host
_ROOT, _NODES, _LEAF_FEATURES = range(3)
_VALUES_PER_CALL = 2**19


class Features(NamedTuple):
    means: Floats
    weights: Floats
    scatters: Floats


class FeatureTree(NamedTuple):
    """Nodes with a slot for each feature. Node 0 is the first leaf."""

    means: Floats  # (nodes, columns, slots); infinite in free slots
    weights: Floats
    scatters: Floats  # kept in leaves only
    children: Indices  # -1 in leaves
    counts: Indices
    next_leaf: Indices
    totals: Indices  # indexed by _ROOT, _NODES and _LEAF_FEATURES
    branching: int

    @property
    def size(self) -> int:
        return int(self.totals[_LEAF_FEATURES])


def empty_tree(columns: int, branching: int, nodes: int = 4) -> FeatureTree:
    slots = (branching // SLOT_MULTIPLE + 1) * SLOT_MULTIPLE
    return FeatureTree(
        np.full((nodes, columns, slots), np.inf),
        np.zeros((nodes, slots)),
        np.zeros((nodes, slots)),
        np.full((nodes, slots), -1),
        np.zeros(nodes, np.intp),
        np.full(nodes, -1),
        np.array([0, 1, 0]),
        branching,
    )


def insert(
    tree: FeatureTree, features: Features, threshold: float, most: float = np.inf, start: int = 0
) -> tuple[FeatureTree, int]:
    """Add `features[start:]` until the leaves hold over `most`. Returns where it stopped too."""
    n, columns = features.means.shape
    scratch = np.empty((1, columns)), np.empty((3, tree.weights.shape[1]))
    while start < n and tree.size <= most:
        path = np.empty((len(tree.counts), 2), np.intp)
        stop = min(n, start + _VALUES_PER_CALL // columns + 1)
        start = _insert(tree, features, start, stop, threshold**2, float(most), path, *scratch)
        if start < stop and tree.size <= most:
            larger = empty_tree(columns, tree.branching, 2 * len(tree.counts))
            for old, new in zip(tree[:-1], larger[:-1], strict=True):
                new[: len(old)] = old
            tree = larger
    return tree, start


def leaf_features(tree: FeatureTree) -> Features:
    leaves, following = [0], tree.next_leaf.tolist()
    while following[leaves[-1]] >= 0:
        leaves.append(following[leaves[-1]])
    places, slots = np.nonzero(np.arange(tree.weights.shape[1]) < tree.counts[leaves, None])
    nodes = np.array(leaves)[places]
    means = np.ascontiguousarray(tree.means[nodes, :, slots])
    return Features(means, tree.weights[nodes, slots], tree.scatters[nodes, slots])


@subkernel
def squared_gaps(points: Floats, row: int | np.intp, table: Floats, at: int) -> Any:
    """From a row to one vector of the points that run along the last axis of `table`."""
    total = splat(table, 0)
    for column in range(points.shape[1]):
        gap = load(table, at + column * table.shape[-1]) - points[row, column]
        total = fma(gap, gap, total)
    return total


@kernel
def _insert(
    tree: FeatureTree,
    features: Features,
    start: int,
    stop: int,
    bound: float,
    most: float,
    path: Indices,
    point: Floats,
    gaps: Floats,
) -> int:
    means, weights, scatters, children, counts, _, totals, branching = tree
    points, columns = features.means, means.shape[1]
    for row in range(start, stop):
        weight, node, depth, slot, gap = features.weights[row], totals[_ROOT], 0, 0, np.inf
        if weight == 0:
            continue
        while node >= 0 and counts[node]:
            least, nearest = splat(means, np.inf), splat(means, 0)
            for first in range(0, counts[node], lanes(means)):
                fresh = squared_gaps(points, row, means, node * columns * means.shape[2] + first)
                nearest = where(fresh < least, lane_numbers(means) + first, nearest)
                least = minimum(least, fresh)
            gap = lane_min(least)
            slot = int(lane_min(where(least == gap, nearest, np.inf)))
            path[depth, 0], path[depth, 1] = node, slot
            node, depth = children[node, slot], depth + 1
        if totals[_NODES] + depth + 1 > len(counts) or totals[_LEAF_FEATURES] > most:
            return row
        leaf = path[depth - 1, 0] if depth else 0
        merged = weights[leaf, slot] + weight
        scatter = scatters[leaf, slot] + features.scatters[row]
        scatter += weights[leaf, slot] * weight / merged * gap
        if not scatter <= bound * merged:
            slot, scatter, depth = counts[leaf], features.scatters[row], max(depth, 1)
            path[depth - 1, 0], path[depth - 1, 1] = leaf, slot
            counts[leaf] += 1
            totals[_LEAF_FEATURES] += 1
        scatters[leaf, slot] = scatter
        for level in range(depth):
            node, slot = path[level, 0], path[level, 1]
            held = weights[node, slot]
            weights[node, slot] += weight
            share = weight / (held + weight)
            for column in range(columns):
                mean = means[node, column, slot] if held else points[row, column]
                means[node, column, slot] = mean + share * (points[row, column] - mean)
        while depth and counts[path[depth - 1, 0]] > branching:
            depth -= 1
            node = path[depth, 0]
            sibling = _split(tree, node, point, gaps)
            parent, slot = path[max(depth - 1, 0), 0], path[max(depth - 1, 0), 1]
            if not depth:
                parent, slot = totals[_NODES], 0
                totals[_ROOT], totals[_NODES], counts[parent] = parent, parent + 1, 1
            _summarise(tree, node, parent, slot)
            _summarise(tree, sibling, parent, counts[parent])
            counts[parent] += 1
    return stop


@subkernel
def _split(tree: FeatureTree, node: int, point: Floats, gaps: Floats) -> int:
    """Share a node's features between its two farthest. Returns the new node."""
    means, weights, scatters, children, counts, next_leaf, totals, _ = tree
    count, (columns, slots), widest = counts[node], means.shape[1:], -1.0
    ends = (0, 0)
    for turn in range(count + 2):  # the last two turns keep the gaps from the two ends
        slot, kept = (turn, 2) if turn < count else (ends[turn - count], turn - count)
        for column in range(columns):
            point[0, column] = means[node, column, slot]
        for first in range(0, count, lanes(means)):
            fresh = squared_gaps(point, np.intp(0), means, node * columns * slots + first)
            store(gaps, kept * slots + first, fresh)
        for other in range(turn + 1, count):
            if gaps[2, other] > widest:
                ends, widest = (turn, other), gaps[2, other]
    sibling = totals[_NODES]
    totals[_NODES] += 1
    next_leaf[sibling], next_leaf[node], counts[node] = next_leaf[node], sibling, 0
    for slot in range(count):
        target = node if gaps[0, slot] < gaps[1, slot] or slot == ends[0] else sibling
        place, weight, scatter = counts[target], weights[node, slot], scatters[node, slot]
        weights[node, slot] = 0
        weights[target, place], scatters[target, place] = weight, scatter
        children[target, place] = children[node, slot]
        for column in range(columns):
            mean, means[node, column, slot] = means[node, column, slot], np.inf
            means[target, column, place] = mean
        counts[target] += 1
    return sibling


@subkernel
def _summarise(tree: FeatureTree, node: int, parent: int, slot: int) -> None:
    """Make `slot` of `parent` stand for all of `node`."""
    means, weights, total = tree.means, tree.weights, 0.0
    for held in range(tree.counts[node]):
        total += weights[node, held]
    for column in range(means.shape[1]):
        origin, offset = means[node, column, 0], 0.0
        for held in range(tree.counts[node]):
            offset += weights[node, held] * (means[node, column, held] - origin)
        means[parent, column, slot] = origin + offset / total
    weights[parent, slot], tree.children[parent, slot] = total, node
