"""Bat algorithm (Yang, 2010), paired with medoids by Sood and Bansal (2013)."""

from dataclasses import dataclass

import numpy as np

from covey.swarm.driver import Search, Swarm
from covey.swarm.strategies.base import Strategy, limited


@dataclass(frozen=True)
class Bats(Strategy):
    """A bat flies at a random frequency, or between pulses tries a place near the best bat.

    It accepts a gain with probability equal to its loudness. Each time it does, it grows quieter
    by the factor `quieting`, and its pulse rate rises toward `pulse_rate`.
    """

    frequency: float = 2.0
    speed_limit: float = 0.2
    walk: float = 0.1
    quieting: float = 0.97
    pulse_rate: float = 0.5

    def search(self, swarm: Swarm, rng: np.random.Generator) -> Search:
        run, x, count = swarm.run, swarm.points, len(swarm.costs)
        velocity, loudness, pulses, t = np.zeros_like(x), np.ones(count), np.zeros(count), 0
        while True:
            t, (pitch, silence, chance) = t + 1, rng.random((3, count))
            velocity += (x - run.best) * (self.frequency * pitch[:, None])
            flights = x + limited(velocity, self.speed_limit)
            reach = self.walk * loudness.mean() * (1 - run.progress)
            walks = run.best + rng.normal(0, reach, x.shape)
            trials = yield np.where((silence > pulses)[:, None], walks, flights)
            taken = (trials.costs < swarm.costs) & (chance < loudness)
            swarm.put(taken, trials.take(taken))
            loudness[taken] *= self.quieting
            pulses[taken] = self.pulse_rate * (1 - np.exp(-0.1 * t))
