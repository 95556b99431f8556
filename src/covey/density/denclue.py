"""DENCLUE and Gaussian mean shift: rows that climb to the same peak of density belong together."""

import math
from typing import Any, Self

import numpy as np

from covey.density.field import Field, Support, support_of
from covey.density.linking import components_within
from covey.density.scales import neighbour_distances
from covey.engine.arrays import Floats, Labels
from covey.engine.checks import check_count, check_number
from covey.engine.tree import build_index
from covey.neighbour_estimator import NeighbourClusterer

_REACH, _STEP = 3, 1.5  # in bandwidths


class DENCLUE(NeighbourClusterer):
    """DENCLUE 2.0 (Hinneburg and Gabriel, 2007), with a Gaussian kernel.

    `DENCLUE(min_density=0, join=False)` is mean shift.

    Parameters
    ----------
    bandwidth : float or None
        The kernel's standard deviation. By default it comes from the distances to near rows.
    min_density : float
        As a share of the rows' median density. Rows that climb to a lower peak are noise.
    join : bool
        Join peaks that a path of rows above `min_density` connects, so as to follow any shape.
    max_support : int
        With more distinct rows than this, the density is built from a weighted sample of this
        size, and each row goes with its nearest row in the sample.
    max_iter, tol : int, float
        A climb ends after this many steps, or when a step is below `tol` bandwidths.
    n_threads : int or None
        By default, the cores available.

    Attributes
    ----------
    labels_, n_clusters_
        Noise is -1. A new row takes the label of its nearest training row within 3 bandwidths.
    cluster_centers_ : (n_clusters_, columns) array
        Each cluster's highest peak.
    bandwidth_, n_iter_
    """

    metric, metric_params = "euclidean", None  # the climb takes means

    def __init__(
        self,
        bandwidth: float | None = None,
        *,
        min_density: float = 0.25,
        join: bool = True,
        max_support: int = 4000,
        max_iter: int = 300,
        tol: float = 1e-4,
        n_threads: int | None = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.min_density = min_density
        self.join = join
        self.max_support = max_support
        self.max_iter = max_iter
        self.tol = tol
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters. A weight counts as that many copies of the row."""
        share = check_number(self.min_density, "min_density")
        tol, max_iter = check_number(self.tol, "tol"), check_count(self.max_iter, "max_iter")
        training = self._training(X, sample_weight)
        support = support_of(training, check_count(self.max_support, "max_support"), self.n_threads)
        points = training.points[support.chosen].astype(np.float64)
        self.bandwidth_ = width = self._bandwidth(support, points)
        field = Field(support, width * math.sqrt(2), True, self.n_threads)
        peaks, self.n_iter_ = field.climb(points, tol / math.sqrt(2), max_iter)
        labels, heights = self._linked(peaks, width / 2), field.density(peaks)
        if share or self.join:
            densities = field.density(points)
            least = share * np.quantile(
                densities, 0.5, weights=support.weights, method="inverted_cdf"
            )
            if self.join:
                labels = self._joined(labels, points, densities >= least)
            labels[heights < least] = -1
        reach, spread = (_REACH * width) ** 2, labels[support.nearest]
        if share:
            spread[support.gaps > reach] = -1
        order = self._store_point_labels(training, spread, reach)
        highest = np.argsort(-heights, kind="stable")
        found, firsts = np.unique(labels[highest], return_index=True)
        self.cluster_centers_ = peaks[highest[firsts[np.searchsorted(found, order)]]]
        return self

    def _bandwidth(self, support: Support, points: Floats) -> float:
        if self.bandwidth is not None:
            return check_number(self.bandwidth, "bandwidth", 1e-140, 1e140)
        # Joining mends a cluster that has several peaks, so it can afford to see finer detail.
        power, share = (0.4, 0.7) if self.join else (0.5, 0.8)
        k = math.ceil(len(points) ** power)
        squares = neighbour_distances(support.index, points, k, self.n_threads)
        return share * math.sqrt(np.median(squares))

    def _linked(self, points: Floats, radius: float) -> Labels:
        index = build_index(points, n_threads=self.n_threads)
        return components_within(index, points, radius**2, self.n_threads)

    def _joined(self, basins: Labels, points: Floats, dense: np.ndarray) -> Labels:
        """Join the basins that hold dense points within a step of each other."""
        from scipy.sparse import coo_array, csgraph

        if not dense.any():
            return basins
        n, paths = len(points), self._linked(points[dense], _STEP * self.bandwidth_)
        touches = coo_array((np.ones(len(paths)), (basins[dense], n + paths)), (2 * n, 2 * n))
        return csgraph.connected_components(touches, directed=False)[1][basins]
