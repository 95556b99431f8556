"""Artificial bee colony (Karaboga, 2005)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import Strategy

# For each bee: how far round the sources its partner is, its coordinate, and two step factors.
Moves = tuple[Indices, Indices, Floats, Floats]


@dataclass(frozen=True)
class BeeColony(Strategy):
    """Bees try each food source, onlookers try the richer ones, and a scout leaves a spent one.

    A source is spent after `limit` failures in a row. `guidance` adds a pull toward the best
    source to each move (Zhu and Kwong, 2010); 0 is Karaboga's rule. `local_steps` gives every
    source one local step a cycle. Onlookers choose by rank, the more keenly the higher `pressure`
    is above 1: costs of clusterings are so alike that a roulette on them is nearly blind.
    """

    population: int = 12
    limit: int = 100
    guidance: float = 1.5
    local_steps: bool = False
    pressure: float = 4.0

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        count, size = swarm.points.shape
        everyone, moves = np.arange(count), self.moves(count, size, rng)
        failures = [0] * count
        while True:
            if self.local_steps:
                swarm = swarm.run.score(swarm.points, 1)
            trials = yield forage(swarm, everyone, next(moves))
            _choose(swarm, everyone, trials, failures)
            ranks = count * rng.random(count) ** self.pressure
            visited = swarm.costs.argsort(kind="stable").take(ranks.astype(np.intp), mode="clip")
            trials = yield forage(swarm, visited, next(moves))
            _choose(swarm, visited, trials, failures)
            if max(failures) >= self.limit:
                spent = failures.index(max(failures))
                swarm.put([spent], (yield rng.random((1, swarm.points.shape[1]))))
                failures[spent] = 0

    def moves(self, count: int, size: int, rng: np.random.Generator) -> Iterator[Moves]:
        """Many phases are drawn at once, since a draw costs as much as scoring a bee."""
        shape = 64, count
        while True:
            partners, changed = rng.integers(1, count, shape), rng.integers(size, size=shape)
            steps, pulls = rng.uniform(-1, 1, shape), self.guidance * rng.random(shape)
            yield from zip(partners, changed, steps, pulls, strict=True)


def forage(swarm: Swarm, sources: Indices, moves: Moves) -> Floats:
    """Copies of `sources`, each moved in one coordinate toward or away from another source."""
    (partners, changed, steps, pulls), x = moves, swarm.points
    values, trials = x[sources, changed], x.take(sources, axis=0)
    trials[np.arange(len(sources)), changed] = (
        values
        + steps * (values - x[sources - partners, changed])
        + pulls * (swarm.run.best[changed] - values)
    )
    return trials


def _choose(swarm: Swarm, sources: Indices, trials: Swarm, failures: list[int]) -> None:
    """One bee at a time, because several onlookers may visit one source."""
    costs = swarm.costs.tolist()
    for bee, (source, cost) in enumerate(zip(sources.tolist(), trials.costs.tolist(), strict=True)):
        failures[source] += 1
        if cost < costs[source]:
            swarm.points[source], failures[source] = trials.points[bee], 0
            swarm.costs[source] = costs[source] = cost
