"""Cat swarm with neighbourhood search, after Singh and Kumar (2020)."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import TINY, Strategy, limited


@dataclass(frozen=True)
class CatSwarm(Strategy):
    """The share `tracing` of cats chase the best; the others pick among copies of themselves.

    A copy has the share `changed` of its coordinates scaled by up to ±`seeking_range`. After
    `patience` rounds with no gain, each centre of the best cat is tried at one of its
    `neighbours` nearest rows.
    """

    tracing: float = 0.1
    pull: float = 2.05
    speed_limit: float = 0.2
    copies: int = 2
    changed: float = 0.85
    seeking_range: float = 0.2
    patience: int = 5
    neighbours: int = 10

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        run, x, count = swarm.run, swarm.points, len(swarm.costs)
        velocity, stalled = np.zeros_like(x), 0
        while True:
            record = run.best_cost
            tracers, seekers = np.split(rng.permutation(count), [round(self.tracing * count)])
            chase = self.pull * rng.random(x[tracers].shape) * (run.best - x[tracers])
            velocity[tracers] = limited(velocity[tracers] + chase, self.speed_limit)
            copies = np.tile(x[seekers], (self.copies, 1))
            scaling = rng.uniform(-self.seeking_range, self.seeking_range, copies.shape)
            copies *= 1 + scaling * (rng.random(copies.shape) < self.changed)
            trials = yield np.concatenate([copies, x[tracers] + velocity[tracers]])

            swarm.put(tracers, trials.take(slice(len(copies), None)))
            costs = np.append(swarm.costs[seekers], trials.costs[: len(copies)])
            choices = chosen(costs.reshape(self.copies + 1, -1), rng)
            moved = np.flatnonzero(choices)
            swarm.put(seekers[moved], trials.take((choices[moved] - 1) * len(seekers) + moved))

            stalled = 0 if run.best_cost < record else stalled + 1
            if stalled >= self.patience:
                stalled = 0
                yield self.neighbourhood(swarm, rng)
                if run.best_cost < record:
                    worst = swarm.costs.argmax()
                    x[worst], swarm.costs[worst] = run.best, run.best_cost

    def neighbourhood(self, swarm: Swarm, rng: np.random.Generator) -> Floats:
        """Copies of the best cat, each with a different centre moved to a row near it."""
        near = swarm.run.problem.nearest_rows(swarm.run.best, self.neighbours)
        each, trials = np.arange(len(near)), np.tile(swarm.run.best, (len(near), 1))
        picks = rng.integers(near.shape[1], size=len(near))
        trials.reshape(len(near), len(near), -1)[each, each] = near[each, picks]
        return trials


def chosen(costs: Floats, rng: np.random.Generator) -> Indices:
    """A row for each column, by roulette on its lead over the column's worst."""
    edges = (costs.max(axis=0) - costs + TINY).cumsum(axis=0)
    return (edges < rng.random(costs.shape[1]) * edges[-1]).sum(axis=0)
