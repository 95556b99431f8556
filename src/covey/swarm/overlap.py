"""How far apart partitions are, once their clusters are matched one to one."""

import numpy as np

from covey.engine.arrays import Floats, Indices, Labels
from covey.engine.compiling import kernel, subkernel

COMPARED_ROWS = 1024  # a random sample this large gives a share of rows to about 0.02


def cluster_gaps(
    labels: Labels, weights: Floats, k: int, others: Indices, *, jaccard: bool
) -> Floats:
    """`(agents, others, k)`: how each cluster of an agent differs from its match in another.

    The difference is the Jaccard distance, or else the share of all weight that the cluster has
    and its match lacks. The matching makes their sum least.
    """
    gaps = np.empty((len(labels), len(others), k))
    shares = weights[: labels.shape[1]] / weights[: labels.shape[1]].sum()
    scratch = np.empty((k, k)), np.empty((3, k + 1)), np.empty((3, k + 1), np.intp)
    step = max(1, int(1e8 // (len(others) * (len(shares) + k**3))))  # short calls, for Ctrl-C
    for first in range(0, len(labels), step):
        agents = slice(first, first + step)
        _fill_gaps(labels[agents], labels[others], shares, jaccard, *scratch, gaps[agents])
    return gaps


@kernel
def _fill_gaps(
    ours: Labels,
    theirs: Labels,
    shares: Floats,
    jaccard: bool,
    table: Floats,
    values: Floats,
    places: Indices,
    gaps: Floats,
) -> None:
    k = len(table)
    for agent in range(len(ours)):
        for other in range(len(theirs)):
            for one in range(k):
                values[0, one] = values[1, one] = 0
                for two in range(k):
                    table[one, two] = 0
            for row in range(len(shares)):
                table[np.uint32(ours[agent, row]), np.uint32(theirs[other, row])] += shares[row]
            for one in range(k):
                for two in range(k):
                    values[0, one] += table[one, two]
                    values[1, two] += table[one, two]
            for one in range(k):
                for two in range(k):
                    lacking = values[0, one] - table[one, two]
                    union = lacking + values[1, two]
                    table[one, two] = 1 - table[one, two] / union if jaccard and union else lacking
            _assign(table, values, places)
            for two in range(k):
                gaps[agent, other, places[0, two]] = table[places[0, two], two]


@subkernel
def _assign(costs: Floats, values: Floats, places: Indices) -> None:
    """The Hungarian method by shortest paths: `places[0, column]` becomes that column's row.

    SciPy's solver would be called from Python for each of some 100,000 tiny tables a fit.
    """
    k = len(costs)
    row_price, column_price, slack = 0, 1, 2
    holder, came_from, visited = 0, 1, 2
    for at in range(k + 1):
        values[row_price, at], values[column_price, at], places[holder, at] = 0, 0, -1
    for row in range(k):
        column, places[holder, k] = k, row  # column k stands for "not placed yet"
        for at in range(k + 1):
            values[slack, at], places[visited, at] = np.inf, 0
        while places[holder, column] >= 0:
            places[visited, column], mover, least, nearest = 1, places[holder, column], np.inf, k
            for at in range(k):
                if not places[visited, at]:
                    cost = costs[mover, at] - values[row_price, mover] - values[column_price, at]
                    if cost < values[slack, at]:
                        values[slack, at], places[came_from, at] = cost, column
                    if values[slack, at] < least:
                        least, nearest = values[slack, at], at
            for at in range(k + 1):
                if places[visited, at]:
                    values[row_price, places[holder, at]] += least
                    values[column_price, at] -= least
                else:
                    values[slack, at] -= least
            column = nearest
        while column != k:
            places[holder, column] = places[holder, places[came_from, column]]
            column = places[came_from, column]
