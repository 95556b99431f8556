"""Shuffled frog leaping (Eusuff and Lansey, 2003), paired with k-means after Fang (2011)."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import Strategy, limited


@dataclass(frozen=True)
class LeapingFrogs(Strategy):
    """Frogs are dealt into `groups`, in each of which the worst frog leaps `leaps` times.

    It tries toward its group's best, then toward the best of all, and failing both is redrawn.
    """

    population: int = 50
    groups: int = 5
    leaps: int = 5
    step_limit: float = 0.5

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        while True:
            groups = dealt(swarm.costs, self.groups)
            each = np.arange(len(groups))
            for _ in range(self.leaps):
                costs = swarm.costs[groups]
                worst, leaders = groups[each, costs.argmax(1)], groups[each, costs.argmin(1)]
                yield from self.leap(swarm, worst, swarm.points[leaders], rng)

    def leap(
        self, swarm: Swarm, frogs: Indices, targets: Floats, rng: np.random.Generator
    ) -> Search:
        for _ in range(2):
            tried = swarm.take(frogs)
            steps = rng.random((len(frogs), 1)) * (targets - tried.points)
            gained = tried.keep_better((yield tried.points + limited(steps, self.step_limit)))
            swarm.put(frogs, tried)
            frogs, targets = frogs[~gained], swarm.run.best
            if not len(frogs):
                return
        swarm.put(frogs, (yield swarm.run.fresh(len(frogs))))


def dealt(costs: Floats, groups: int) -> Indices:
    """One row of frogs for each group, dealt by rank. Any left over sit out this round."""
    groups = min(groups, len(costs))
    return costs.argsort(kind="stable")[: len(costs) // groups * groups].reshape(-1, groups).T
