"""A catalogue method, made ready for prepared points."""

from typing import Any, Self

import numpy as np

from covey.catalogue import make
from covey.engine.arrays import Floats, Labels
from covey.estimator import Clusterer
from covey.tables import Preparation
from covey.tables.scaling import CategoryScale


def named_method(name: str, preparation: Preparation, n_threads: int | None) -> Any:
    """The method's estimator. One that understands categories gets them, not their coding."""
    estimator = make(name, n_threads=n_threads)
    if "categorical" not in estimator.get_params() or preparation.rotation:
        return estimator
    scales = list(preparation.scales.values())
    spans = [(s.width, s.height if isinstance(s, CategoryScale) else 0.0) for s in scales]
    return OnCategories(method=name, spans=spans or [(1, 0.0)], n_threads=n_threads)


class OnCategories(Clusterer):
    """Folds each category's axes back into one column of codes, for a mixed-type method.

    `spans` holds each source column's number of axes, and the height of a category's (else 0).
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        method: str,
        spans: list[tuple[int, float]],
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.spans = spans
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Floats, y: Any = None, sample_weight: Any = None) -> Self:
        # A mismatch costs what it does between the prepared points, which keeps their balance.
        costs = [min(width, 2) * height**2 for width, height in self.spans]
        self.model_ = make(
            self.method,
            self.n_clusters,
            self.random_state,
            categorical=np.flatnonzero(costs).tolist(),
            gamma=max(costs) or 1.0,
            n_threads=self.n_threads,
        ).fit(self._folded(X), sample_weight=sample_weight)
        self.labels_, self.n_clusters_ = self.model_.labels_, self.model_.n_clusters_
        return self

    def predict(self, X: Floats) -> Labels:
        return self.model_.predict(self._folded(X))

    def _folded(self, Z: Floats) -> Floats:
        folded, start = np.empty((len(Z), len(self.spans))), 0
        for column, (width, height) in enumerate(self.spans):
            axes, start = Z[:, start : start + width], start + width
            # What the axes leave of the height belongs to the levels that have no axis.
            folded[:, column] = (
                np.c_[axes, height - axes.sum(1)].argmax(1) if height else axes[:, 0]
            )
        return folded
