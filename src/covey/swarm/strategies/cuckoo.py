"""Cuckoo search (Yang and Deb, 2009), applied to clustering after Saida and others (2014)."""

from dataclasses import dataclass

import numpy as np

from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import Strategy, levy


@dataclass(frozen=True)
class CuckooSearch(Strategy):
    """Lévy flights scaled by the gap to the best nest, then a walk along two nests' difference.

    The walk leaves each coordinate alone with probability `discovery`. Both keep only gains.
    """

    population: int = 25
    flight: float = 0.01
    discovery: float = 0.25

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        x, count = swarm.points, len(swarm.costs)
        while True:
            flights = self.flight * levy(x.shape, rng) * rng.standard_normal(x.shape)
            swarm.keep_better((yield x + flights * (x - x[swarm.costs.argmin()])))
            walks = rng.random() * (x[rng.permutation(count)] - x[rng.permutation(count)])
            swarm.keep_better((yield x + walks * (rng.random(x.shape) > self.discovery)))
