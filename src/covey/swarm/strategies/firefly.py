"""Firefly algorithm (Yang, 2008), applied to clustering after Hrosik and others (2019)."""

from dataclasses import dataclass

import numpy as np

from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import Strategy


@dataclass(frozen=True)
class Fireflies(Strategy):
    """A firefly moves toward each brighter one in turn, less the further away that one is.

    Light fades at the rate `absorption`. Random jitter falls from `jitter` to `shrink` times that.
    """

    population: int = 20
    attraction: float = 1.0
    absorption: float = 1.0
    jitter: float = 0.2
    shrink: float = 0.05

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        while True:
            swarm = swarm.take(swarm.costs.argsort(kind="stable"))
            x, fading = swarm.points.copy(), self.absorption / swarm.points.shape[1]
            first_dimmer = swarm.costs.searchsorted(swarm.costs, side="right")
            for light, first in zip(swarm.points, first_dimmer.tolist(), strict=True):
                gaps = light - x[first:]
                pulls = self.attraction * np.exp(-fading * np.vecdot(gaps, gaps))
                x[first:] += pulls[:, None] * gaps
            jitter = self.jitter * self.shrink**swarm.run.progress
            swarm = yield x + jitter * (rng.random(x.shape) - 0.5)
