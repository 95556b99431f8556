"""Chicken swarm (Meng and others, 2014), paired with fuzzy c-means after Yu and others (2021)."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Floats
from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import TINY, Strategy, others


@dataclass(frozen=True)
class ChickenFlock(Strategy):
    """Roosters roam, hens follow a rooster and steal from a rival, and chicks follow a hen.

    Every `reign` rounds, the best share `roosters` and the next share `hens` take those roles.
    Only gains are kept.
    """

    roosters: float = 0.2
    hens: float = 0.6
    reign: int = 10

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        count, first_best = len(swarm.costs), swarm.run.best_cost + TINY
        males = int(np.clip(round(self.roosters * count), 1, count - 1))
        adults = int(np.clip(males + round(self.hens * count), males + 1, count))
        while True:
            swarm = swarm.take(swarm.costs.argsort(kind="stable"))
            x = swarm.points
            mates = rng.integers(males, size=adults - males)
            mothers = rng.integers(males, adults, count - adults)
            for _ in range(self.reign):
                f = swarm.costs[:, None]
                roosters, hens, chicks = x[:males], x[males:adults], x[adults:]
                spread = _capped_exp(f[others(males, rng)] - f[:males], f[:males], 0)
                roosters = roosters * (1 + spread * rng.standard_normal(roosters.shape))

                rivals, own = others(adults, rng)[males:], f[males:adults]
                r = rng.random((2, *hens.shape))
                following = _capped_exp(own - f[mates], own, 1) * r[0] * (x[mates] - hens)
                stealing = _capped_exp(f[rivals] - own, first_best, 1) * r[1] * (x[rivals] - hens)

                chicks = chicks + rng.uniform(0.4, 1, (len(chicks), 1)) * (x[mothers] - chicks)
                trials = yield np.concatenate([roosters, hens + following + stealing, chicks])
                swarm.keep_better(trials)


def _capped_exp(gaps: Floats, scale: Floats | float, cap: float) -> Floats:
    return np.exp(np.minimum(gaps, cap * scale) / (scale + TINY))
