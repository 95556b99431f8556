"""Grey wolves with binomial crossover, after Tripathi, Sharma and Bala (2018)."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Floats
from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import Strategy, levy


@dataclass(frozen=True)
class GreyWolves(Strategy):
    """Each wolf tries a mix of itself and a place near the three leaders, and keeps gains.

    A trial takes a coordinate from the hunt with probability `crossover`. The hunt's reach is
    2 (1 - t/T)^`closing`. Each round also tries `flights` Lévy flights, each of one centre of the
    best wolf.
    """

    population: int = 16
    crossover: float = 0.5
    closing: float = 2.0
    flights: int = 8
    flight: float = 0.05

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        run, (count, size) = swarm.run, swarm.points.shape
        owners, shape = np.arange(size) * run.problem.k // size, (16, self.flights)
        while True:
            flying = owners == rng.integers(run.problem.k, size=(*shape, 1))
            for flights in self.flight * levy((*shape, size), rng) * flying:
                ranking = swarm.costs.argsort(kind="stable")
                reach = 2 * (1 - run.progress) ** self.closing
                hunt = self.hunt(swarm.points, swarm.points[ranking[:3]], reach, rng)
                trials = yield np.concatenate([hunt, run.best + flights])
                swarm.keep_better(trials.take(slice(count)))
                if run.best_cost < swarm.costs.min():
                    swarm.points[ranking[0]], swarm.costs[ranking[0]] = run.best, run.best_cost

    def hunt(self, x: Floats, leaders: Floats, reach: float, rng: np.random.Generator) -> Floats:
        """The trial of each wolf."""
        draws, chasers = rng.random((2 * len(leaders) + 1, *x.shape)), len(leaders)
        gaps = np.abs(draws[:chasers] * (2 * leaders[:, None]) - x)
        gaps *= draws[chasers:-1] - 0.5
        places = (leaders.sum(axis=0) - 2 * reach * gaps.sum(axis=0)) / chasers
        # Each wolf's least draw marks the coordinate that it must take.
        taken = draws[-1] < self.crossover
        taken[np.arange(len(x)), draws[-1].argmin(axis=1)] = True
        return np.where(taken, places, x)
