"""Gravitational search with Hamming distances and a pull to the best, after Zhang Xiaoqing."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.swarm.driver import Swarm
from covey.swarm.strategies.gsa import Gravity


@dataclass(frozen=True)
class ImprovedGravity(Gravity):
    """Over the run, gravity gives way to a pull toward the best agent ever seen.

    With `hamming`, the distance between two agents is the share of rows that they label
    differently, once their clusters are matched.
    """

    hamming: bool = True
    matches_clusters = True

    def acceleration(self, swarm: Swarm, rng: np.random.Generator) -> Floats:
        pull = 2 * swarm.run.progress**3
        gravity = super().acceleration(swarm, rng)
        return (2 - pull) * gravity + pull * (swarm.run.best - swarm.points)

    def distances(self, swarm: Swarm, heavy: Indices) -> Floats:
        if not self.hamming:
            return super().distances(swarm, heavy)
        # A floor of one row in n would fling apart, on large data, any two agents that agree.
        return np.maximum(swarm.run.problem.disagreement(swarm.points, heavy), 0.01)
