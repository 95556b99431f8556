"""Agents that are partitions of the rows rather than centres."""

import numpy as np

from covey.engine.arrays import Floats, Labels
from covey.engine.compiling import reordering_kernel
from covey.engine.threads import map_blocks
from covey.swarm.problem import Problem


def means_and_errors(problem: Problem, labels: Labels) -> tuple[Floats, Floats]:
    """Each partition's cluster means, as an agent, and its squared error about them.

    Rows labelled -1 are left out. An empty cluster's mean is a corner of the box.
    """
    rows, weights, k = problem.rows, problem.weights, problem.k
    means, errors = np.zeros((len(labels), k, rows.shape[1])), np.zeros(len(labels))
    masses = np.zeros((len(labels), k))

    def block(start: int, stop: int) -> None:
        part = slice(start, stop)
        _summarise(rows, weights, labels[part], masses[part], means[part], errors[part])

    map_blocks(block, len(labels), 10 * rows.size, problem.n_threads)
    return problem.points(means), errors


@reordering_kernel
def _summarise(
    rows: Floats, weights: Floats, labels: Labels, masses: Floats, means: Floats, errors: Floats
) -> None:
    columns = rows.shape[1]
    for agent in range(len(labels)):
        for row in range(len(rows)):
            cluster, weight = labels[agent, row], weights[row]
            if cluster >= 0:
                masses[agent, cluster] += weight
                for column in range(columns):
                    means[agent, cluster, column] += weight * rows[row, column]
        for cluster in range(masses.shape[1]):
            for column in range(columns if masses[agent, cluster] else 0):
                means[agent, cluster, column] /= masses[agent, cluster]
        error = 0.0
        for row in range(len(rows)):
            cluster, squares = labels[agent, row], 0.0
            if cluster >= 0:
                for column in range(columns):
                    gap = rows[row, column] - means[agent, cluster, column]
                    squares += gap * gap
            error += weights[row] * squares
        errors[agent] = error
