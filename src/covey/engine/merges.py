"""Trees of merges in SciPy's linkage format: making them, and cutting them into clusters."""

import numpy as np

from covey.engine.arrays import Floats, Indices, Labels
from covey.engine.compiling import kernel
from covey.engine.forest import find


def linkage_of(ends: Indices, heights: Floats, weights: Floats | None = None) -> Floats:
    """The linkage that joins the clusters at the two `ends` of each edge, in the order given.

    Its last column holds each cluster's weight: the count of rows, if there are no `weights`.
    """
    n = len(ends) + 1
    linkage = np.empty((n - 1, 4))
    linkage[:, 2] = heights
    sizes = np.ones(n) if weights is None else weights.copy()
    _link(ends, sizes, np.arange(n), np.arange(n), linkage)
    return linkage


def cut_linkage(linkage: Floats, n_clusters: int) -> Labels:
    """Each row's cluster when the last `n_clusters - 1` merges are undone."""
    n = len(linkage) + 1
    made = n - n_clusters
    labels = np.full(n + made, -1, np.int32)
    _label_subtrees(linkage, labels)
    return labels[:n]


@kernel
def _link(ends: Indices, sizes: Floats, parents: Indices, nodes: Indices, linkage: Floats) -> None:
    for step in range(len(ends)):
        kept, joined = find(parents, ends[step, 0]), find(parents, ends[step, 1])
        if sizes[kept] < sizes[joined]:
            kept, joined = joined, kept
        side = np.intp(nodes[kept] > nodes[joined])
        linkage[step, side], linkage[step, 1 - side] = nodes[kept], nodes[joined]
        parents[joined], nodes[kept] = kept, len(parents) + step
        sizes[kept] += sizes[joined]
        linkage[step, 3] = sizes[kept]


@kernel
def _label_subtrees(linkage: Floats, labels: Labels) -> None:
    n, count = len(linkage) + 1, 0
    for node in range(len(labels) - 1, -1, -1):
        if labels[node] < 0:
            labels[node] = count
            count += 1
        if node >= n:
            labels[np.intp(linkage[node - n, 0])] = labels[node]
            labels[np.intp(linkage[node - n, 1])] = labels[node]
