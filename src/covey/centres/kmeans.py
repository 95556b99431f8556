"""K-means: least squared error, from one Lloyd run up to a global search."""

import math
import time
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from covey.centres.base import Start
from covey.centres.lloyd import lloyd
from covey.centres.search import MAX_SEARCHED_CLUSTERS, search
from covey.centres.solution import Solution
from covey.centres.sparse.base import SparseCentreClusterer
from covey.centres.sparse.solving import sparse_kmeans
from covey.centres.sums import squared_error
from covey.engine.arrays import Floats
from covey.engine.checks import (
    check_choice,
    check_count,
    check_n_clusters,
    check_number,
    check_weights,
    make_rng,
)
from covey.seeding.plusplus import plusplus

EFFORTS = ("auto", "lloyd", "balanced", "thorough")


def kmeans(
    X: Floats,
    k: int,
    weights: Floats,
    rng: np.random.Generator,
    *,
    effort: str = "balanced",
    start: Floats | None = None,
    max_iter: int = 300,
    tol: float = 1e-4,
    deadline: float = math.inf,
    n_threads: int | None = None,
) -> Solution:
    """The best `k` centres found with the given effort, from `start` if there is one."""
    if effort != "lloyd" and 1 < k <= MAX_SEARCHED_CLUSTERS:
        start = search(X, k, weights, rng, effort, start, deadline, n_threads)
    elif start is None:
        start = plusplus(X, k, weights, rng, n_threads)
    return lloyd(
        X, weights, start, max_iter=max_iter, tol=tol, deadline=deadline, n_threads=n_threads
    )


class KMeans(SparseCentreClusterer):
    """K-means clustering with a global search.

    Parameters
    ----------
    n_clusters : int
    effort : {"auto", "lloyd", "balanced", "thorough"}
        "lloyd" refines one start. "balanced" also relocates centres, and "thorough" breeds a
        population of such solutions. "auto" is "lloyd" if `init` is an array, else "balanced".
    time_limit : float or None
        Seconds to search for, in place of the effort's budget of work.
    init : str, array or callable
        The name of a seeding, the start centres, or `init(X, k, random_state)`.
    n_init : int or "auto"
        Independent runs, of which the best is kept. "auto" is one.
    max_iter : int
        Most Lloyd iterations over all rows.
    tol : float
        Lloyd stops when the centres' squared shifts sum to under `tol` times the variance
        within clusters.
    random_state : int, Generator, RandomState or None
    n_threads : int or None

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_clusters_
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        effort: str = "auto",
        time_limit: float | None = None,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.effort = effort
        self.time_limit = time_limit
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        began = time.monotonic()
        rows = self._training_rows(X)
        weights = check_weights(sample_weight, rows.shape[0])
        k = check_n_clusters(self.n_clusters, rows.shape[0])
        given = not (isinstance(self.init, str) or callable(self.init))
        best = self._best_run(
            rows, k, weights, self._starts(self.init, rows, k, weights), given, began
        )
        self._store_centres(best.centres, rows, weights, labels=best.labels, keep_order=given)
        self.inertia_, self.n_iter_ = best.cost, best.n_iter
        return self

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the squared error of `X` about its nearest centres."""
        rows = self._rows_like_centres(X)
        weights = check_weights(sample_weight, rows.shape[0])
        if issparse(rows):
            return -float(weights @ self._sparse_losses(rows)[1])
        centres = np.array(self.cluster_centers_, rows.dtype)
        return -squared_error(rows, weights, centres, self._nearest(rows), self.n_threads)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _best_run(
        self, X: Floats, k: int, weights: Floats, starts: Start, given: bool, began: float
    ) -> Solution:
        effort = check_choice(self.effort, "effort", EFFORTS)
        if effort == "auto":
            effort = "lloyd" if given else "balanced"
        runs = 1 if self.n_init == "auto" else check_count(self.n_init, "n_init")
        runs = 1 if given and effort == "lloyd" else runs
        limit = math.inf
        if self.time_limit is not None:
            limit = check_number(self.time_limit, "time_limit", above=True)
        rng = make_rng(self.random_state)
        seeds_itself = isinstance(self.init, str) and self.init == "k-means++"
        solutions = (
            (sparse_kmeans if issparse(X) else kmeans)(
                X,
                k,
                weights,
                rng,
                effort=effort,
                start=None if seeds_itself else starts(rng),
                max_iter=check_count(self.max_iter, "max_iter"),
                tol=check_number(self.tol, "tol"),
                deadline=began + limit * (run + 1) / runs,
                n_threads=self.n_threads,
            )
            for run in range(runs)
        )
        return min(solutions, key=lambda solution: solution.cost)
