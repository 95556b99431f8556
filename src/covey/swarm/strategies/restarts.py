"""The baseline that every swarm should beat: local search from random rows, again and again."""

from dataclasses import dataclass

import numpy as np

from covey.swarm.driver import CONVERGED, Search, Swarm
from covey.swarm.strategies.base import Strategy


@dataclass(frozen=True)
class Restarts(Strategy):
    """Refine each agent to convergence, then draw new ones. Nothing is learned between draws."""

    population: int = 4

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        while True:
            swarm.run.score(swarm.points, CONVERGED)
            swarm = yield swarm.run.problem.sample(len(swarm.costs), rng)
