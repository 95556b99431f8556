"""Artificial bee colony (Karaboga, 2005)."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import TINY, Strategy, roulette


@dataclass(frozen=True)
class BeeColony(Strategy):
    """Bees try each food source, onlookers try the richer ones, and a scout leaves a spent one.

    A source is spent after `limit` failures in a row. `guidance` adds a pull toward the best
    source to each move (Zhu and Kwong, 2010); 0 is Karaboga's rule. `local_steps` gives every
    source one local step a cycle.
    """

    population: int = 20
    limit: int = 100
    guidance: float = 0.0
    local_steps: bool = False

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        run, everyone = swarm.run, np.arange(len(swarm.costs))
        failures = np.zeros_like(everyone)
        while True:
            if self.local_steps:
                swarm = run.score(swarm.points, 1)
            draws = rng.random((9, len(everyone)))
            trials = yield self.forage(swarm, everyone, draws[:4])
            failures += 1
            failures[swarm.keep_better(trials)] = 0

            visited = roulette(1 / (swarm.costs + TINY), draws[8])
            trials = yield self.forage(swarm, visited, draws[4:8])
            failures += np.bincount(visited, minlength=len(everyone))
            for bee in (trials.costs < swarm.costs[visited]).nonzero()[0].tolist():
                source, cost = visited[bee], trials.costs[bee]
                if cost < swarm.costs[source]:  # several onlookers may visit one source
                    swarm.points[source], swarm.costs[source] = trials.points[bee], cost
                    failures[source] = 0

            spent = failures.argmax()
            if failures[spent] >= self.limit:
                swarm.put([spent], (yield rng.random((1, swarm.points.shape[1]))))
                failures[spent] = 0

    def forage(self, swarm: Swarm, sources: Indices, draws: Floats) -> Floats:
        """Copies of `sources`, each moved in one coordinate toward or away from another source."""
        count, size = swarm.points.shape
        partners = (sources + 1 + (draws[0] * (count - 1)).astype(np.intp)) % count
        changed = (draws[1] * size).astype(np.intp)
        values = swarm.points[sources, changed]
        steps = (2 * draws[2] - 1) * (values - swarm.points[partners, changed])
        if self.guidance:
            steps += self.guidance * draws[3] * (swarm.run.best[changed] - values)
        trials = swarm.points.take(sources, axis=0)
        trials[np.arange(len(sources)), changed] = values + steps
        return trials
