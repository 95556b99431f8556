"""K-medoids (Kaufman and Rousseeuw, 1987)."""

from typing import Any

import numpy as np

from covey.centres.medoids.base import MedoidClusterer
from covey.centres.medoids.prices import Space
from covey.centres.medoids.search import EFFORTS, find_medoids
from covey.engine.arrays import Indices
from covey.engine.checks import check_choice, make_rng


class KMedoids(MedoidClusterer):
    """Chooses the k rows to which the sum of distances is least, under any metric.

    Parameters
    ----------
    n_clusters : int
    metric : str
        Any of covey's distances, or "precomputed" for a square matrix of distances.
    metric_params : dict or None
    effort : {"auto", "swap", "balanced", "thorough"}
        "swap" improves one start until no swap of a medoid helps. "balanced" and "thorough" are
        global searches. "auto" is "swap" if `init` is given, else "balanced".
    init : array of row numbers, or None
        Start medoids. The result is never worse.
    random_state : int, Generator, RandomState or None
    n_threads : int or None

    Attributes
    ----------
    medoid_indices_ : the medoids' row numbers
    cluster_centers_ : those rows of X, or None for "precomputed"
    inertia_ : the weighted sum of distances to the nearest medoid
    labels_, n_clusters_
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        effort: str = "auto",
        init: Any = None,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.effort = effort
        self.init = init
        self.random_state = random_state
        self.n_threads = n_threads

    def _search(self, space: Space, k: int, counted: Indices) -> Indices:
        effort = check_choice(self.effort, "effort", ["auto", *EFFORTS])
        if effort == "auto":
            effort = "balanced" if self.init is None else "swap"
        start = None if self.init is None else _check_start(self.init, k, counted)
        return find_medoids(space, k, EFFORTS[effort], make_rng(self.random_state), start).medoids


def _check_start(init: Any, k: int, counted: Indices) -> Indices:
    start = np.asarray(init)
    if start.shape != (k,) or start.dtype.kind not in "iu" or len(np.unique(start)) < k:
        raise ValueError(f"init must be {k} different row numbers, not {init!r}.")
    if len(outside := np.setdiff1d(start, counted)):
        raise ValueError(f"init names row {outside[0]}, which is out of range or has no weight.")
    return np.searchsorted(counted, start)
