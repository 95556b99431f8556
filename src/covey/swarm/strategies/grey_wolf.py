"""Grey wolves with binomial crossover, after Tripathi, Sharma and Bala (2018)."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Floats
from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import Strategy, levy


@dataclass(frozen=True)
class GreyWolves(Strategy):
    """Each wolf tries a mix of itself and a place near the three leaders, and keeps gains.

    A trial takes a coordinate from the hunt with probability `crossover`. One more trial a round
    is a Lévy flight from the best wolf. The hunt's reach is 2 (1 - t/T)^`closing`.
    """

    population: int = 20
    crossover: float = 0.5
    flight: float = 0.01
    closing: float = 2.0

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        run, (count, size) = swarm.run, swarm.points.shape
        while True:
            for flight in self.flight * levy((16, 1, size), rng):
                ranking = swarm.costs.argsort(kind="stable")
                hunt = self.hunt(
                    swarm.points,
                    swarm.points[ranking[:3]],
                    2 * (1 - run.progress) ** self.closing,
                    rng,
                )
                trials = yield np.concatenate([hunt, run.best + flight])
                swarm.keep_better(trials.take(slice(count)))
                if trials.costs[count] < swarm.costs[ranking[0]]:
                    swarm.put(ranking[0], trials.take(count))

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
