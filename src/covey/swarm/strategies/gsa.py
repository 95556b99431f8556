"""Gravitational search (Rashedi, Nezamabadi-pour and Saryazdi, 2009)."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from covey.engine.arrays import Floats, Indices
from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import Strategy, fitness


@dataclass(frozen=True)
class Gravity(Strategy):
    """Agents attract one another in proportion to mass, which is fitness.

    The gravitational constant, a step length in the unit box, is `gravity` at the start and falls
    by the factor exp(-`decay`). Ever fewer of the best agents attract.
    """

    gravity: float = 1.0
    decay: float = 8.0

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        velocity = np.zeros_like(swarm.points)
        while True:
            swarm = yield self.move(swarm, velocity, rng)

    def move(self, swarm: Swarm, velocity: Floats, rng: np.random.Generator) -> Floats:
        """Update `velocity`, and return where the agents go."""
        velocity *= rng.random(velocity.shape)
        velocity += self.acceleration(swarm, rng)
        return swarm.points + velocity

    def acceleration(self, swarm: Swarm, rng: np.random.Generator) -> Floats:
        x, progress = swarm.points, swarm.run.progress
        heavy, masses = attractors(swarm.costs, progress)
        pulls = masses / self.distances(swarm, heavy)
        total = np.zeros_like(x)
        group = max(1, 2**16 // x.size)  # attractors whose pulls fit in the cache together
        for first in range(0, len(heavy), group):
            gaps = x[heavy[first : first + group]] - x[:, None]
            gaps *= rng.random(gaps.shape)
            total += np.einsum("ah,ahc->ac", pulls[:, first : first + group], gaps)
        return self.gravity * np.exp(-self.decay * progress) * total

    def distances(self, swarm: Swarm, heavy: Indices) -> Floats:
        """From each agent to each of the `heavy` ones; never zero."""
        return cdist(swarm.points, swarm.points[heavy]) + 1e-12


def attractors(costs: Floats, progress: float) -> tuple[Indices, Floats]:
    """The agents that attract, from all at the start to the best 2% at the end, and their mass."""
    count = max(1, round(len(costs) * (1 - 0.98 * progress)))
    heavy, masses = costs.argsort(kind="stable")[:count], fitness(costs)
    return heavy, masses[heavy] / masses.sum()
