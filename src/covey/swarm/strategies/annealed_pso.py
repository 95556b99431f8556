"""Particle swarm with simulated annealing, after Li's hybrid with fuzzy c-means."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Floats
from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import TINY, Strategy
from covey.swarm.strategies.pso import Flight


@dataclass(frozen=True)
class AnnealedSwarm(Strategy):
    """A particle takes a move that raises its cost only by Metropolis's rule.

    The temperature starts at the best cost over ln 5, and ends at `cooling` times that.
    """

    inertia: float = 0.72
    pull: float = 1.49
    speed_limit: float = 0.2
    cooling: float = 0.006

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        flight, hottest = Flight(swarm, self.speed_limit), swarm.run.best_cost / np.log(5)
        while True:
            moved = yield flight.move(swarm, self.inertia, self.pull, self.pull, rng)
            temperature = hottest * self.cooling**swarm.run.progress
            taken = accepted(moved.costs - swarm.costs, temperature, rng)
            swarm.put(taken, moved.take(taken))


def accepted(rises: Floats, temperature: float, rng: np.random.Generator) -> np.ndarray:
    """A mask that is true with probability min(1, exp(-rise / temperature))."""
    return rises < temperature * rng.standard_exponential(len(rises)) + TINY
