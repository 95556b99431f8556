"""CURE's merging: clusters are as near as their nearest shrunken representatives."""

from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.engine.compiling import kernel, subkernel
from covey.engine.distances.codes import pair_distance
from covey.engine.neighbours import nearest_neighbours
from covey.engine.tiles import SQUARED
from covey.engine.vectors import lanes, load, minimum, store
from covey.hierarchy.feature_tree import SLOT_MULTIPLE, squared_gaps

_UNKNOWN = -1
_WORK_PER_CALL = 1e8


class Merging(NamedTuple):
    """Clusters, named after one of their rows. A representative takes its own row's place."""

    points: Floats
    shrunk: Floats  # (columns, rows)
    owners: Indices  # each representative's cluster; -1 for other rows
    means: Floats
    weights: Floats
    sizes: Indices  # rows in each cluster; 0 once it has gone
    nearest: Indices
    gaps: Floats  # to `nearest`; a lower bound while that is _UNKNOWN


def start_merging(points: Floats, weights: Floats, n_threads: int | None) -> Merging:
    n = len(points)
    shrunk = np.ascontiguousarray(np.pad(points, ((0, -n % SLOT_MULTIPLE), (0, 0))).T)
    clusters = np.arange(n), points.copy(), weights.copy(), np.ones(n, np.intp)
    if n == 1:
        return Merging(points, shrunk, *clusters, np.array([_UNKNOWN]), np.zeros(1))
    nearest, gaps = nearest_neighbours(points, 1, n_threads=n_threads)
    return Merging(points, shrunk, *clusters, nearest.ravel(), gaps.ravel())


def merge_down_to(state: Merging, count: int, n_representatives: int, shrink: float) -> None:
    n, columns = state.points.shape
    scratch = np.empty((1, columns)), np.empty(state.shrunk.shape[1]), np.empty(n), np.arange(n)
    per_call = int(_WORK_PER_CALL / state.points.size) + 1
    while (excess := int(np.count_nonzero(state.sizes)) - count) > 0:
        _merge(state, min(excess, per_call), n_representatives, shrink, *scratch)


def drop_small(state: Merging, size: float, keep: int) -> None:
    """Discard the clusters of up to `size` rows, but for the `keep` largest."""
    small = np.argsort(-state.sizes, kind="stable")[keep:]
    small = small[state.sizes[small] <= size]
    state.sizes[small], state.gaps[small] = 0, np.inf
    state.owners[np.isin(state.owners, small)] = -1
    state.nearest[np.isin(state.nearest, small)] = _UNKNOWN


@kernel
def _merge(
    state: Merging,
    merges: int,
    n_representatives: int,
    shrink: float,
    point: Floats,
    reaches: Floats,
    spacing: Floats,
    pool: Indices,
) -> None:
    _, _, owners, means, weights, sizes, nearest, gaps = state
    while merges:
        kept = 0
        for cluster in range(len(gaps)):
            kept = cluster if gaps[cluster] < gaps[kept] else kept
        gone = nearest[kept]
        if gone != _UNKNOWN:
            merges -= 1
            weights[kept] += weights[gone]
            share = weights[gone] / weights[kept]
            for column in range(means.shape[1]):
                means[kept, column] += share * (means[gone, column] - means[kept, column])
            sizes[kept], sizes[gone], gaps[gone] = sizes[kept] + sizes[gone], 0, np.inf
            count = 0
            for row in range(len(owners)):
                if nearest[row] == kept or nearest[row] == gone:
                    nearest[row] = _UNKNOWN
                if owners[row] == kept or owners[row] == gone:
                    pool[count], owners[row], count = row, -1, count + 1
            _scatter(state, kept, pool, count, n_representatives, shrink, spacing)
        _find_nearest(state, kept, point, reaches)


@subkernel
def _scatter(
    state: Merging, cluster: int, pool: Indices, count: int, most: int, shrink: float, gaps: Floats
) -> None:
    """Pick the pool's farthest row from the mean, and then each farthest from those picked."""
    points, means, code = state.points, state.means, int(np.intp(SQUARED))
    for place in range(count):
        gaps[place] = pair_distance(points, pool[place], means, cluster, code)
    for turn in range(min(count, most)):
        farthest = 0
        for place in range(count):
            farthest = place if gaps[place] > gaps[farthest] else farthest
        row = pool[farthest]
        for place in range(count):
            gap = pair_distance(points, pool[place], points, row, code)
            gaps[place] = min(gaps[place], gap) if turn else gap
        gaps[farthest], state.owners[row] = -1, cluster
        for column in range(points.shape[1]):
            pull = means[cluster, column] - points[row, column]
            state.shrunk[column, row] = points[row, column] + shrink * pull


@subkernel
def _find_nearest(state: Merging, cluster: int, point: Floats, reaches: Floats) -> None:
    """Find the cluster's nearest, and tell those to which it is now the nearest."""
    _, shrunk, owners, _, _, _, nearest, gaps = state
    for row in range(len(reaches)):
        reaches[row] = np.inf
    for row in range(len(owners)):
        if owners[row] == cluster:
            for column in range(len(shrunk)):
                point[0, column] = shrunk[column, row]
            for at in range(0, len(reaches), lanes(reaches)):
                fresh = squared_gaps(point, np.intp(0), shrunk, at)
                store(reaches, at, minimum(load(reaches, at), fresh))
    closest, least = _UNKNOWN, np.inf
    for row in range(len(owners)):
        other = owners[row]
        if other >= 0 and other != cluster:
            if reaches[row] < least:
                closest, least = other, reaches[row]
            if reaches[row] < gaps[other]:
                nearest[other], gaps[other] = cluster, reaches[row]
    nearest[cluster], gaps[cluster] = closest, least
