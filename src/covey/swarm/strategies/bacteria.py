"""Bacterial foraging with particle moves, after Yan and Xie (2016)."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import Strategy
from covey.swarm.strategies.pso import Flight


@dataclass(frozen=True)
class BacterialForaging(Strategy):
    """Particle moves replace chemotaxis, between rounds of reproduction and dispersal.

    The run has `eras`, each of `lives`. After a life the healthier half splits in two; after
    an era each bacterium is redrawn with probability `dispersal`.
    """

    eras: int = 2
    lives: int = 4
    dispersal: float = 0.25
    inertia: float = 0.72
    pull: float = 1.49
    speed_limit: float = 0.2

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        run, flight, life = swarm.run, Flight(swarm, self.speed_limit), 0
        while True:
            life, suffered = life + 1, np.zeros_like(swarm.costs)
            while run.progress * self.eras * self.lives <= life:
                swarm = yield flight.move(swarm, self.inertia, self.pull, self.pull, rng)
                suffered += swarm.costs
            parents = survivors(suffered)
            swarm, flight.bests = swarm.take(parents), flight.bests.take(parents)
            flight.velocity = flight.velocity[parents]
            scattered = np.flatnonzero(rng.random(len(parents)) < self.dispersal)
            if life % self.lives == 0 and len(scattered):
                newcomers = yield run.fresh(len(scattered))
                swarm.put(scattered, newcomers)
                flight.bests.put(scattered, newcomers)
                flight.velocity[scattered] = 0


def survivors(suffered: Floats) -> Indices:
    """The parent of each new bacterium: the half with least accumulated cost, twice each."""
    return suffered.argsort(kind="stable")[np.arange(len(suffered)) // 2]
