"""A real-coded genetic algorithm for a fixed number of clusters."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Floats
from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import Strategy, mutated, tournament


@dataclass(frozen=True)
class Genetic(Strategy):
    """Binary tournaments, arithmetic crossover and Gaussian mutation, with one elite."""

    crossover: float = 0.8
    mutation: float = 0.1

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        while True:
            elite = swarm.take([swarm.costs.argmin()])
            swarm = yield offspring(swarm, self.crossover, self.mutation, rng)
            swarm.put([swarm.costs.argmax()], elite)


def offspring(swarm: Swarm, crossover: float, mutation: float, rng: np.random.Generator) -> Floats:
    """One child for each agent."""
    count = len(swarm.costs)
    mothers, fathers = swarm.points[tournament(swarm.costs, 2 * count, rng).reshape(2, -1)]
    shares = rng.random((count, 1)) * (rng.random((count, 1)) < crossover)
    return mutated(mothers + shares * (fathers - mothers), mutation, rng)
