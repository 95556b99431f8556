"""K-means that takes its start, and the number of clusters, from density peaks."""

from typing import Any, Self

from covey.centres.base import CentreClusterer
from covey.centres.lloyd import lloyd
from covey.engine.checks import check_count, check_n_clusters, check_number, check_weights, make_rng
from covey.seeding import seed
from covey.seeding.peaks import cnacs_peaks


class CNACS(CentreClusterer):
    """Lloyd's iteration from the peaks of a decision graph (after Jia and Li). It needs no seed.

    Parameters
    ----------
    n_clusters : int or None
        None takes every peak that stands out from the graph's trend.
    max_iter, tol
        As in `KMeans`.
    n_threads : int or None

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_clusters_
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        max_iter: int = 300,
        tol: float = 1e-4,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_iter = max_iter
        self.tol = tol
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        rows = self._training_rows(X)
        weights = check_weights(sample_weight, len(rows))
        max_iter, tol = check_count(self.max_iter, "max_iter"), check_number(self.tol, "tol")
        if self.n_clusters is None:
            start = rows[cnacs_peaks(rows, weights, n_threads=self.n_threads)]
        else:
            k = check_n_clusters(self.n_clusters, len(rows))
            start = seed("cnacs", rows, k, weights, make_rng(0), self.n_threads)
        fit = lloyd(rows, weights, start, max_iter=max_iter, tol=tol, n_threads=self.n_threads)
        self._store_centres(fit.centres, rows, weights, labels=fit.labels)
        self.inertia_, self.n_iter_ = fit.cost, fit.n_iter
        return self
