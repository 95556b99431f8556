"""Ways to choose start centres, by name."""

import numpy as np

from covey.engine.arrays import Floats
from covey.engine.checks import check_choice
from covey.seeding.plusplus import plusplus


def random_rows(
    X: Floats, k: int, weights: Floats, rng: np.random.Generator, n_threads: int | None = None
) -> Floats:
    """Rows drawn in proportion to their weights."""
    too_few = bool(np.count_nonzero(weights) < k)
    return X[rng.choice(len(X), k, replace=too_few, p=weights / weights.sum())]


SEEDINGS = {"k-means++": plusplus, "random": random_rows}


def seed(
    name: str,
    X: Floats,
    k: int,
    weights: Floats,
    rng: np.random.Generator,
    n_threads: int | None = None,
) -> Floats:
    """`k` start centres. They may repeat where `X` has too few distinct rows."""
    return SEEDINGS[check_choice(name, "init", SEEDINGS)](X, k, weights, rng, n_threads)
