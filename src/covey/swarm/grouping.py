"""Grouping gravitational search, after Dowlatshahi and Nezamabadi-pour (2014)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.engine.arrays import Floats, Indices, Labels
from covey.engine.checks import check_count
from covey.engine.compiling import kernel
from covey.swarm.driver import Search, Swarm
from covey.swarm.estimator import Plan, SwarmEstimator
from covey.swarm.overlap import COMPARED_ROWS, cluster_gaps
from covey.swarm.partitions import means_and_errors
from covey.swarm.problem import Problem
from covey.swarm.strategies.gsa import attractors


@dataclass(frozen=True)
class GroupingGravity:
    """Agents are partitions. A cluster's velocity is the share of its rows that it lets go."""

    population: int
    matches_clusters = True

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        run, problem = swarm.run, swarm.run.problem
        labels = problem.labels(swarm.points)
        velocity = np.zeros((len(labels), problem.k))
        while True:
            run.budget.spend(2 * len(labels))  # each partition is scored, and then regrouped
            means, errors = means_and_errors(problem, labels)
            yield means[[errors.argmin()]]
            heavy, masses = attractors(errors, run.progress)
            sample = np.ascontiguousarray(labels[:, :COMPARED_ROWS])
            gaps = cluster_gaps(sample, problem.weights, problem.k, heavy, jaccard=True)
            pulls = masses / (np.linalg.norm(gaps, axis=2) + 1e-9)
            attraction = np.einsum("ah,ahc->ac", pulls, gaps * rng.random(gaps.shape))
            velocity = rng.random(velocity.shape) * velocity + (1 - run.progress) * attraction
            labels = regrouped(problem, labels, velocity.clip(0, 1, out=velocity), rng)


def regrouped(
    problem: Problem, labels: Labels, velocity: Floats, rng: np.random.Generator
) -> Labels:
    """Each cluster keeps at least one row. Those let go join the nearest mean of the kept."""
    kept = labels.copy()
    _release(kept, velocity, rng.random(labels.shape), np.empty((2, problem.k), np.intp))
    return np.where(kept < 0, problem.labels(means_and_errors(problem, kept)[0]), kept)


@kernel
def _release(labels: Labels, velocity: Floats, draws: Floats, counts: Indices) -> None:
    """Label -1 all but a random, exact number of each cluster's rows (selection sampling)."""
    unseen, wanted = 0, 1
    for agent in range(len(labels)):
        for cluster in range(velocity.shape[1]):
            counts[unseen, cluster] = 0
        for row in range(labels.shape[1]):
            counts[unseen, labels[agent, row]] += 1
        for cluster in range(velocity.shape[1]):
            staying = (1 - velocity[agent, cluster]) * counts[unseen, cluster]
            counts[wanted, cluster] = max(1, int(staying + 1e-6))
        for row in range(labels.shape[1]):
            cluster = labels[agent, row]
            stays = draws[agent, row] * counts[unseen, cluster] < counts[wanted, cluster]
            labels[agent, row] = cluster if stays else -1
            counts[wanted, cluster] -= stays
            counts[unseen, cluster] -= 1


class GGSA(SwarmEstimator):
    """Gravitational search over partitions, for least squared error.

    Parameters
    ----------
    n_clusters : int
    population : int
    init, max_evaluations, time_limit, random_state, n_threads
        As in `SwarmClustering`. A round costs two evaluations for each agent.

    Attributes
    ----------
    Those of `SwarmClustering`. The centres are the best partition's means, and rows are labelled
    by the nearest.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        population: int = 20,
        init: Any = "random",
        max_evaluations: int | None = None,
        time_limit: float | None = None,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.population = population
        self.init = init
        self.max_evaluations = max_evaluations
        self.time_limit = time_limit
        self.random_state = random_state
        self.n_threads = n_threads

    def _plan(self) -> Plan:
        return Plan(GroupingGravity(check_count(self.population, "population", 2)), init=self.init)
