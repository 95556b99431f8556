"""Artificial fish swarm with swallowing, after Cheng and others (2009)."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Floats
from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import Strategy, separation


@dataclass(frozen=True)
class FishSchool(Strategy):
    """A fish joins its neighbours' middle or follows the best of them; failing that, it preys.

    Sight falls from `visual` to `shrink` times that. Fish with more than the share `crowding` of
    the school in sight only prey. In the second half of the run the worst fish is swallowed each
    round while it costs `swallowing` times the best, down to `fewest`.
    """

    population: int = 20
    visual: float = 0.3
    shrink: float = 0.05
    tries: int = 5
    crowding: float = 0.6
    swallowing: float = 1.05
    fewest: int = 5

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        run = swarm.run
        while True:
            x, count = swarm.points, len(swarm.costs)
            visual = self.visual * self.shrink**run.progress
            seen = (separation(x) < visual) & ~np.eye(count, dtype=bool)
            company = seen.sum(axis=1)
            roomy = (company > 0) & (company < self.crowding * count)
            middles = swarm.take(np.arange(count))
            if roomy.any():
                middles.put(roomy, (yield seen[roomy] @ x / company[roomy, None]))
            leaders = swarm.take(np.where(seen, swarm.costs, np.inf).argmin(axis=1))
            joins, follows = middles.costs < swarm.costs, roomy & (leaders.costs < swarm.costs)

            prey, hungry = x.copy(), np.flatnonzero(~(joins & follows))
            for _ in range(self.tries):
                if len(hungry):
                    glimpses = yield x[hungry] + rng.uniform(-visual, visual, x[hungry].shape)
                    prey[hungry] = glimpses.points  # after the last failure: a random move
                    hungry = hungry[glimpses.costs >= swarm.costs[hungry]]

            swarm = yield _toward(x, np.where(joins[:, None], middles.points, prey), rng)
            followed = yield _toward(x, np.where(follows[:, None], leaders.points, prey), rng)
            swarm.keep_better(followed)
            weak = swarm.costs.max() > self.swallowing * run.best_cost
            if run.progress > 0.5 and weak and count > self.fewest:
                swarm = swarm.take(np.arange(count) != swarm.costs.argmax())


def _toward(x: Floats, targets: Floats, rng: np.random.Generator) -> Floats:
    return x + 0.5 * rng.random((len(x), 1)) * (targets - x)
