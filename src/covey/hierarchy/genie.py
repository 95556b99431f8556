"""Genie: single linkage that keeps the cluster sizes from growing too unequal."""

from typing import Any, Self

import numpy as np

from covey.engine.arrays import Floats
from covey.engine.checks import check_count, check_n_clusters, check_number
from covey.engine.spanning_tree import spanning_tree
from covey.hierarchy.cutting import TreeClusterer
from covey.hierarchy.gini import genie_order


class Genie(TreeClusterer):
    """Genie (Gagolewski, Bartoszuk and Cena, 2016): clusters of any shape, robust to outliers.

    Parameters
    ----------
    n_clusters : int
    gini_threshold : float from 0 to 1
        While the Gini index of the cluster sizes is above it, a smallest cluster must merge next.
        1 gives single linkage.
    min_samples : int
        Above 1, distances are mutual reachabilities, as in HDBSCAN. A row counts itself.
    metric, metric_params : str, dict
        Any of covey's distances, or "precomputed".
    n_threads : int or None
        By default, the cores available.

    Attributes
    ----------
    labels_, n_clusters_
        A new row takes the label of its nearest training row.
    linkage_ : (rows - 1, 4) array
        The whole tree in SciPy's format. A merge is raised just above any higher, earlier one.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        gini_threshold: float = 0.3,
        min_samples: int = 1,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.gini_threshold = gini_threshold
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Build the tree and cut it. A weight counts as that many copies of the row."""
        threshold = check_number(self.gini_threshold, "gini_threshold", 0, 1)
        min_samples = check_count(self.min_samples, "min_samples")
        training = self._training(X, sample_weight)
        k = check_n_clusters(self.n_clusters, len(training.rows))
        counted = training.weights if min_samples > 1 else None
        tree = spanning_tree(
            training.points, min_samples, counted, n_threads=self.n_threads, index=training.index
        )
        order = genie_order(tree, training.weights, threshold)
        heights = _strictly_rising(self.distance_.finish(tree.lengths[order]))
        self._store_cut(training, tree.ends.take(order, axis=0), heights, k)
        return self


def _strictly_rising(heights: Floats) -> Floats:
    """Consecutive positive floats have consecutive bit patterns."""
    steps = np.arange(len(heights))
    return (np.maximum.accumulate(np.abs(heights).view(np.int64) - steps) + steps).view(np.float64)
