"""Gravitational search in turns with k-harmonic means, after Yin and others (2011)."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Floats
from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.gsa import Gravity


@dataclass(frozen=True)
class AlternatingGravity(Gravity):
    """`moves` rounds of gravitational search, then `local_steps` on every agent, and again.

    With `reflect`, an agent that leaves the box bounces back in (IGSAKHM); without, it stops at
    the wall (G-KHM).
    """

    moves: int = 8
    local_steps: int = 4
    reflect: bool = True

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        velocity = np.zeros_like(swarm.points)
        while True:
            for _ in range(self.moves):
                moved = self.move(swarm, velocity, rng)
                swarm = yield reflected(moved) if self.reflect else moved
            swarm = swarm.run.score(swarm.points, self.local_steps)


def reflected(points: Floats) -> Floats:
    return 1 - np.abs(1 - points % 2)
