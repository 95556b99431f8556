"""Small inputs and comparisons that many tests share."""

import numpy as np


def blobs(n=100, centres=((0, 0), (10, 0), (0, 10)), sd=1, seed=0):
    """`n` Gaussian rows around each centre, and the centre that each row came from."""
    centres = np.array(centres, float)
    truth = np.repeat(np.arange(len(centres)), n)
    noise = np.random.default_rng(seed).normal(size=(len(truth), centres.shape[1]))
    return centres[truth] + sd * noise, truth


def uniform(n=500, columns=2, seed=0):
    return np.random.default_rng(seed).random((n, columns))


def same_partition(first, second):
    """Whether two labellings are equal up to renumbering."""
    pairs = set(zip(np.asarray(first).tolist(), np.asarray(second).tolist(), strict=True))
    return len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})
