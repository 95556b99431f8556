"""Ways to choose start centres, by name."""

from collections.abc import Callable
from importlib import import_module

import numpy as np

from covey.engine.arrays import Floats
from covey.engine.checks import check_choice
from covey.seeding.farthest import distance_product, max_min
from covey.seeding.plusplus import plusplus
from covey.seeding.sample import distinct_sample


def random_rows(
    X: Floats, k: int, weights: Floats, rng: np.random.Generator, n_threads: int | None = None
) -> Floats:
    """Rows drawn in proportion to their weights."""
    too_few = bool(np.count_nonzero(weights) < k)
    return X[rng.choice(len(X), k, replace=too_few, p=weights / weights.sum())]


def _on_sample(module: str, name: str) -> Callable[..., Floats]:
    """A seeding from a rule that compares all pairs of rows, loaded on first use.

    The rule takes more than `k` distinct float64 rows, their weights, `k` and `n_threads`, and
    returns row numbers.
    """

    def seeding(
        X: Floats, k: int, weights: Floats, rng: np.random.Generator, n_threads: int | None = None
    ) -> Floats:
        rule = getattr(import_module(f"covey.seeding.{module}"), name)
        rows, weights = distinct_sample(X, k, weights, n_threads)
        if len(rows) > k:
            rows = rows[rule(X[rows].astype(np.float64), weights, k, n_threads)]
        return X[np.resize(rows, k)]

    return seeding


SEEDINGS: dict[str, Callable[..., Floats]] = {
    "k-means++": plusplus,
    "random": random_rows,
    "max-min": max_min,
    "distance-product": distance_product,
    "wlv": _on_sample("density", "wlv"),
    "ofmmk": _on_sample("density", "ofmmk"),
    "meng-dong": _on_sample("covering", "meng_dong"),
    "ik-dm": _on_sample("covering", "ik_dm"),
    "wang": _on_sample("covering", "wang"),
    "cnacs": _on_sample("peaks", "cnacs"),
}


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
