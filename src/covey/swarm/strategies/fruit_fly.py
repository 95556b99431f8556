"""Fruit fly optimisation, after Pan (2012), and its pairing with k-means."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Floats
from covey.swarm.driver import CONVERGED, Search, Swarm
from covey.swarm.strategies.base import TINY, Strategy


@dataclass(frozen=True)
class FruitFlies(Strategy):
    """Flies scatter around one location, which moves to the best of them if that is better.

    The scatter shrinks from `radius` to `shrink` times that. With `smell`, each coordinate is
    instead the reciprocal length of a point in the plane that scatters by `radius`, as in Pan's
    rule. With `descend`, the start and each round's best fly are refined to convergence before
    they are judged.
    """

    population: int = 20
    radius: float = 0.5
    shrink: float = 0.02
    smell: bool = False
    descend: bool = False

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        run, count = swarm.run, len(swarm.costs)
        if self.descend:
            run.score(run.best[None], CONVERGED)
        location = in_plane(run.best)
        while True:
            record = run.best_cost
            if self.smell:
                places = location + rng.uniform(-1, 1, (count, *location.shape)) * self.radius
                flies = yield 1 / (np.linalg.norm(places, axis=1) + TINY)
            else:
                reach = self.radius * self.shrink**run.progress
                flies = yield run.best + rng.uniform(-reach, reach, swarm.points.shape)
            leader = flies.costs.argmin()
            if self.descend:
                run.score(flies.points[[leader]], CONVERGED)
            if self.smell and run.best_cost < record:
                location = in_plane(run.best)


def in_plane(point: Floats) -> Floats:
    """The place on the plane's diagonal at which each coordinate's smell is that of `point`."""
    return np.tile(1 / (np.sqrt(2) * np.maximum(point, 1e-3)), (2, 1))
