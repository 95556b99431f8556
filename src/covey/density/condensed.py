"""HDBSCAN's clusters from a spanning tree (Campello, Moulavi and Sander, 2013)."""

from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Floats, Indices, Labels
from covey.engine.compiling import kernel
from covey.engine.merges import linkage_of
from covey.engine.spanning_tree import SpanningTree


class Condensed(NamedTuple):
    """The clusters of at least the least size. Cluster 0 is the root; parents precede children."""

    parents: Indices
    births: Floats  # the distance below which a cluster is apart from its siblings
    sizes: Floats
    stabilities: Floats
    homes: Indices  # each row's smallest cluster
    exits: Floats  # the distance below which the row is in no cluster


class Flat(NamedTuple):
    labels: Labels
    probabilities: Floats
    reach: Floats  # for each label, the distance up to which its cluster gathers rows


def condense(
    tree: SpanningTree, weights: Floats, min_cluster_size: float, rooted: bool = True
) -> Condensed:
    """Follow the tree from the top. `rooted` says that its lengths are squared distances."""
    n = len(weights)
    linkage = linkage_of(tree.ends, tree.lengths, weights)
    heights, sizes = np.r_[tree.core, tree.lengths], np.r_[weights, linkage[:, 3]]
    heights = np.sqrt(heights) if rooted else heights
    # Copies of a row would be infinitely dense, and outweigh any real cluster in rounded data.
    least = heights.min(where=heights > 0, initial=np.inf)
    heights[heights == 0] = least / 2 if least < np.inf else 1
    homes, exits = np.zeros(2 * n - 1, np.intp), np.zeros(2 * n - 1)
    tops, parents = np.full(2 * n, 2 * n - 2), np.zeros(2 * n, np.intp)
    births, large = np.full(2 * n, np.inf), sizes >= min_cluster_size
    children, branches = linkage[:, :2].astype(np.intp), np.zeros(2 * n - 1, np.intp)
    count = _condense(children, heights, large, branches, homes, exits, tops, parents, births)
    parents, births, sizes, homes = parents[:count], births[:count], sizes[tops[:count]], homes[:n]
    exits = np.where(exits[:n] > 0, exits[:n], heights[:n])
    stabilities = np.bincount(homes, weights * (1 / exits - 1 / births[homes]), count)
    stabilities += np.bincount(parents, sizes * (1 / births - 1 / births[parents]), count)
    return Condensed(parents, births, sizes, stabilities, homes, exits)


@kernel
def _condense(
    children: Indices,
    heights: Floats,
    large: np.ndarray,
    branches: Indices,
    homes: Indices,
    exits: Floats,
    tops: Indices,
    parents: Indices,
    births: Floats,
) -> int:
    """Nested merges of one height count as one merge, with all their large `branches`."""
    n, count = len(children) + 1, 1
    for node in range(n, len(heights)):
        for side in range(2):
            child = children[node - n, side]
            branches[node] += branches[child] if heights[child] == heights[node] else large[child]
    for node in range(len(heights) - 1, n - 1, -1):
        for side in range(2):
            child = children[node - n, side]
            homes[child], exits[child] = homes[node], exits[node]
            if exits[node]:
                continue
            if not large[child]:
                exits[child] = heights[node]
            elif heights[child] == heights[node]:
                branches[child] = branches[node]
            elif branches[node] > 1:
                tops[count], parents[count], births[count] = child, homes[node], heights[node]
                homes[child] = count
                count += 1
    return count


def select_clusters(
    condensed: Condensed,
    *,
    leaves: bool = False,
    epsilon: float = 0.0,
    allow_single_cluster: bool = False,
    max_cluster_size: float = np.inf,
) -> Flat:
    """The most stable clusters, or the `leaves`. Splits below `epsilon` are undone."""
    parents, births, sizes, _, homes, exits = condensed
    if leaves:
        wanted = np.bincount(parents[1:], minlength=len(parents)) == 0
    else:
        wanted = _outweighs_descendants(condensed, sizes <= max_cluster_size)
    wanted[0] &= allow_single_cluster
    owners = _highest_wanted(parents, wanted)
    if epsilon:
        # A chosen cluster born below epsilon gives way to its parent, and so on upwards.
        for cluster in np.flatnonzero(owners == np.arange(len(owners))).tolist():
            while births[cluster] < epsilon and (parents[cluster] or allow_single_cluster):
                cluster = parents[cluster]
            wanted[cluster] = True
        owners = _highest_wanted(parents, wanted)
    chosen = np.flatnonzero(owners == np.arange(len(owners)))
    labels = np.where(owners < 0, -1, np.searchsorted(chosen, owners)).astype(np.int32)[homes]
    deaths, reach = np.full(len(parents), np.inf), births[chosen]
    np.minimum.at(deaths, homes, exits)
    np.minimum.at(deaths, parents, births)
    if wanted[0]:  # the root holds every row, so keep only those that last as long as it does
        reach[0] = epsilon or deaths[0]
        labels[exits > reach[0]] = -1
    probabilities = np.where(labels < 0, 0, np.minimum(deaths[owners[homes]] / exits, 1))
    return Flat(labels, probabilities, reach)


def _outweighs_descendants(condensed: Condensed, allowed: np.ndarray) -> np.ndarray:
    """Whether each cluster is at least as stable as the best choice among its descendants."""
    own = np.where(allowed, condensed.stabilities, -1)
    below, parents, stabilities = [0.0] * len(own), condensed.parents.tolist(), own.tolist()
    for cluster in range(len(own) - 1, 0, -1):
        below[parents[cluster]] += max(stabilities[cluster], below[cluster])
    return own >= below


def _highest_wanted(parents: Indices, wanted: np.ndarray) -> Indices:
    """Each cluster's highest wanted ancestor, itself included, or -1."""
    owners = np.where(wanted, np.arange(len(wanted)), -1).tolist()
    for cluster, parent in enumerate(parents.tolist()):
        if owners[parent] >= 0:
            owners[cluster] = owners[parent]
    return np.array(owners)
