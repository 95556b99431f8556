"""A self-adaptive (mu/mu, lambda) evolution strategy (Rechenberg, 1973; Schwefel, 1981)."""

from dataclasses import dataclass

import numpy as np

from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import Strategy


@dataclass(frozen=True)
class EvolutionStrategy(Strategy):
    """Children scatter around the mean of the best `parents`, each with a step size of its own.

    Step sizes start at `step`, mutate log-normally and are inherited, so good ones are selected.
    """

    parents: int = 7
    step: float = 0.1

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        count, size = swarm.points.shape
        mean, step = swarm.run.best, self.step
        while True:
            steps = step * np.exp(rng.standard_normal(count) / np.sqrt(2 * size))
            swarm = yield mean + steps[:, None] * rng.standard_normal((count, size))
            fittest = swarm.costs.argsort(kind="stable")[: self.parents]
            mean, step = swarm.points[fittest].mean(axis=0), min(steps[fittest].mean(), 1.0)
