"""Social spiders (Cuevas and others, 2013), paired with k-means after Thalamala and others."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Floats
from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import TINY, Strategy, fitness, roulette, separation


@dataclass(frozen=True)
class SocialSpiders(Strategy):
    """Spiders move by the vibrations of heavier ones, and dominant males mate.

    Females are drawn, with probability `attraction`, or else repelled. A male mates with the
    females within `mating_radius`, and a child that beats the worst spider takes its place.
    """

    attraction: float = 0.7
    mating_radius: float = 0.5
    jitter: float = 0.1

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        count = len(swarm.costs)
        female = np.arange(count) < int(rng.uniform(0.65, 0.9) * count)
        while True:
            swarm = yield self.moved(swarm, female, rng)
            if len(children := self.children(swarm, female, rng)):
                born = yield children
                for child, cost in enumerate(born.costs):
                    if cost < swarm.costs[worst := swarm.costs.argmax()]:
                        swarm.put(worst, born.take(child))

    def moved(self, swarm: Swarm, female: np.ndarray, rng: np.random.Generator) -> Floats:
        x, weights, gaps = swarm.points, fitness(swarm.costs), separation(swarm.points)
        felt, each = weights * np.exp(-(gaps**2)), np.arange(len(x))
        r = rng.random((3, *x.shape))
        # A female heeds the nearest heavier spider, and a male the nearest female.
        heeded = np.where(female[:, None], weights > weights[:, None], female)
        nearest, heaviest = np.where(heeded, gaps, np.inf).argmin(axis=1), weights.argmax()
        pulls = r[0] * (felt[each, nearest] * heeded.any(axis=1))[:, None] * (x[nearest] - x)
        pulls += r[1] * (felt[:, heaviest] * female)[:, None] * (x[heaviest] - x)
        pulls[female & (rng.random(len(x)) >= self.attraction)] *= -1
        pulls += self.jitter * (1 - swarm.run.progress) * (r[2] - 0.5)
        male_weights = weights[~female] + TINY
        middle = male_weights / male_weights.sum() @ x[~female]
        meek = ~female & ~_dominant(weights, female)
        return x + np.where(meek[:, None], r[0] * (middle - x), pulls)

    def children(self, swarm: Swarm, female: np.ndarray, rng: np.random.Generator) -> Floats:
        """Each coordinate of a child comes from one of its parents, by roulette on weight."""
        x, weights, coordinates = swarm.points, fitness(swarm.costs), np.arange(len(swarm.run.best))
        near, brood = (separation(x) < self.mating_radius) & female, []
        for male in np.flatnonzero(_dominant(weights, female) & near.any(axis=1)):
            parents = np.append(near[male].nonzero()[0], male)
            givers = parents[roulette(weights[parents], rng.random(len(coordinates)))]
            brood.append(x[givers, coordinates])
        return np.array(brood)


def _dominant(weights: Floats, female: np.ndarray) -> np.ndarray:
    males = np.sort(weights[~female])
    return ~female & (weights > males[(len(males) - 1) // 2])
