"""Gravitational search with the collective turns of a bird flock, after Han and others (2017)."""

from dataclasses import dataclass

import numpy as np

from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import separation
from covey.swarm.strategies.gsa import Gravity


@dataclass(frozen=True)
class FlockingGravity(Gravity):
    """After more than `patience` rounds with no gain, the whole flock turns.

    In each of `copies` of the flock, every agent shifts along the line to the middle of its
    `neighbours` and takes on some of their velocity. The copy that holds the best agent goes on.
    """

    patience: int = 2
    copies: int = 14
    neighbours: int = 7

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        run, count = swarm.run, len(swarm.costs)
        velocity, stalled = np.zeros_like(swarm.points), 0
        while True:
            record = run.best_cost
            swarm = yield self.move(swarm, velocity, rng)
            stalled = 0 if run.best_cost < record else stalled + 1
            if stalled > self.patience:
                x, stalled = swarm.points, 0
                near = separation(x).argsort(axis=1, kind="stable")[:, 1 : self.neighbours + 1]
                turns = rng.uniform(-1, 1, (self.copies, count, 1)) * (x[near].mean(axis=1) - x)
                flocks = yield (x + turns).reshape(-1, x.shape[1])
                swarm = flocks.take(flocks.costs.argmin() // count * count + np.arange(count))
                velocity += rng.random((count, 1)) * velocity[near].mean(axis=1)
