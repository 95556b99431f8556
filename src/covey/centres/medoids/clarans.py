"""CLARANS (Ng and Han, 1994): medoids by random swaps."""

import math
from typing import Any

import numpy as np

from covey.centres.medoids.base import MedoidClusterer
from covey.centres.medoids.prices import Assignment, Space
from covey.engine.arrays import Indices
from covey.engine.checks import check_count, make_rng
from covey.engine.threads import run_tasks

_SMALLEST_BATCH, _LARGEST_BATCH = 16, 128


class CLARANS(MedoidClusterer):
    """Tries random swaps of a medoid for another row, and takes each that lowers the cost.

    Parameters
    ----------
    n_clusters : int
    metric : str
        Any of covey's distances, or "precomputed".
    metric_params : dict or None
    n_init : int
        Independent searches, of which the best is kept (the paper's `numlocal`).
    max_neighbors : int or None
        A search ends after this many failures in a row. The default is 1.25% of the k(n - k)
        possible swaps, kept between 250 and 2,000.
    random_state : int, Generator, RandomState or None
    n_threads : int or None

    Attributes
    ----------
    medoid_indices_, cluster_centers_, inertia_, labels_, n_clusters_ : as in `KMedoids`
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        n_init: int = 2,
        max_neighbors: int | None = None,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.n_init = n_init
        self.max_neighbors = max_neighbors
        self.random_state = random_state
        self.n_threads = n_threads

    def _search(self, space: Space, k: int, counted: Indices) -> Indices:
        patience = min(max(math.ceil(0.0125 * k * (len(space) - k)), 250), 2000)
        if self.max_neighbors is not None:
            patience = check_count(self.max_neighbors, "max_neighbors")
        rngs = make_rng(self.random_state).spawn(check_count(self.n_init, "n_init"))
        results = run_tasks(lambda rng: random_swaps(space, k, patience, rng), rngs, self.n_threads)
        return min(results, key=lambda result: result.cost).medoids


def random_swaps(space: Space, k: int, patience: int, rng: np.random.Generator) -> Assignment:
    """One search. Trials are priced in batches, and those after the first success discarded."""
    state, failures = space.assign(rng.choice(len(space), k, replace=len(space) < k)), 0
    while failures < patience:
        count = min(max(failures, _SMALLEST_BATCH), _LARGEST_BATCH, patience - failures)
        slots, candidates = rng.integers(k, size=count), rng.integers(len(space), size=count)
        gains = space.prices(state, candidates)[slots, np.arange(count)] < -1e-12 * state.cost
        failures += count
        if gains.any():
            medoids = state.medoids.copy()
            medoids[slots[gains.argmax()]] = candidates[gains.argmax()]
            if (trial := space.assign(medoids)).cost < state.cost:
                state, failures = trial, 0
    return _without_repeats(space, state)


def _without_repeats(space: Space, state: Assignment) -> Assignment:
    """Move medoids that serve no row to the worst-served rows, which chance may never try."""
    for _ in state.medoids:
        idle = np.bincount(state.labels, minlength=len(state.medoids)) == 0
        if not idle.any() or not state.cost:
            break
        medoids = state.medoids.copy()
        medoids[idle.argmax()] = np.argmax(state.first * space.weights)
        state = space.assign(medoids)
    return state
