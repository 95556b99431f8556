"""Models in which every row belongs partly to every centre."""

import numpy as np

from covey.centres.refined import RefinedClusterer
from covey.engine.arrays import Floats, Indices
from covey.engine.numbering import size_order
from covey.estimator import warn_of_few_distinct_rows


class SoftClusterer(RefinedClusterer):
    """A centre that is nearest to no row still shapes the others, so it is kept, and comes last."""

    _usual_effort = "lloyd"

    def _store(self, centres: Floats, X: Floats, weights: Floats) -> None:
        k, self.cluster_centers_ = len(centres), centres
        self.labels_ = self._nearest(X)
        used = size_order(self.labels_, X, weights)
        order = np.sort(used) if self._start_is_given else used
        if len(used) < k and len(np.unique(X[weights > 0], axis=0)) == len(used):
            warn_of_few_distinct_rows(len(used), k)
        else:
            order = np.arange(k) if self._start_is_given else with_unused(used, k)
        if not np.array_equal(order, np.arange(k)):
            self.cluster_centers_ = centres[order]
            self.labels_ = self._nearest(X)
        self.n_clusters_ = len(order)


def with_unused(order: Indices, k: int) -> Indices:
    """`order`, followed by the rest of `k` clusters."""
    return order if len(order) == k else np.r_[order, np.setdiff1d(np.arange(k), order)]


def total_variance(X: Floats, weights: Floats) -> float:
    """The mean squared distance from the mean."""
    shares, centred = weights / weights.sum(), X - X[weights.argmax()]
    centred -= np.einsum("i,ij->j", shares, centred)
    return float(np.einsum("i,ij,ij->", shares, centred, centred))
