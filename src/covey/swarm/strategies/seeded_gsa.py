"""Gravitational search started from k-means, after Hatamlou and others (2012)."""

from dataclasses import dataclass

import numpy as np

from covey.swarm.driver import CONVERGED, Search, Swarm
from covey.swarm.strategies.gsa import Gravity


@dataclass(frozen=True)
class SeededGravity(Gravity):
    """One agent starts at a k-means result, and three from the columns' least, mean and most."""

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        run, problem = swarm.run, swarm.run.problem
        k_means = run.score(run.best[None], CONVERGED, problem.with_squared_error()).points
        # Centres that coincide are spread over the worst-fitted rows as they are scored.
        mean = np.tile(problem.mean, len(run.best) // len(problem.mean))
        seeds = np.vstack([k_means, np.zeros_like(mean), mean, np.ones_like(mean)])
        seeds = seeds[: len(swarm.costs)]
        swarm.put(slice(len(seeds)), (yield seeds))
        yield from super().search(swarm, rng)
