"""Butterfly optimisation (Arora and Singh, 2019) with genetic operators, after Zheng (2020)."""

from dataclasses import dataclass

import numpy as np

from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import TINY, Strategy
from covey.swarm.strategies.genetic import offspring


@dataclass(frozen=True)
class Butterflies(Strategy):
    """With probability `switch` a butterfly drifts by its fragrance; else it tries near the best.

    A round of breeding follows. Both keep only gains. Fragrance is the sensory modality, which
    grows from `modality`, times the relative cost to the power `exponent`.
    """

    switch: float = 0.8
    modality: float = 0.01
    exponent: float = 0.1
    crossover: float = 0.8
    mutation: float = 0.1

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        run, x, count = swarm.run, swarm.points, len(swarm.costs)
        first_best = run.best_cost + TINY
        while True:
            # The rule c += 0.025 / (c T), summed over the rounds so far.
            modality = np.sqrt(self.modality**2 + 0.05 * run.progress)
            fragrance = modality * (swarm.costs**self.exponent / first_best**self.exponent)
            r, coin = rng.random((2, count, 1))
            drift = x + fragrance[:, None] * (r * r * run.best - x)
            one, another = x[rng.integers(count, size=(2, count))]
            local = run.best + r * (one - another)
            swarm.keep_better((yield np.where(coin < self.switch, drift, local)))
            swarm.keep_better((yield offspring(swarm, self.crossover, self.mutation, rng)))
