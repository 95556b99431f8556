"""Agglomerative clustering (AGNES)."""

from typing import Any, Self

import numpy as np

from covey.engine.checks import check_choice, check_n_clusters, check_number
from covey.engine.memory import check_square
from covey.engine.spanning_tree import spanning_tree
from covey.hierarchy.chain import LINKAGES, merge_edges
from covey.hierarchy.cutting import TreeClusterer


class Agglomerative(TreeClusterer):
    """Merge the two nearest clusters until one is left, then cut the tree.

    Parameters
    ----------
    n_clusters : int or None
        How many clusters to cut. It is ignored if `distance_threshold` is given.
    linkage : {"ward", "average", "complete", "single"} or None
        The distance between clusters. The default is Ward's where the metric is Euclidean or
        Mahalanobis, and else the average.
    metric, metric_params : str, dict
        Any of covey's distances, or "precomputed".
    distance_threshold : float or None
        Make only the merges below this height.
    n_threads : int or None
        By default, the cores available.

    Attributes
    ----------
    labels_, n_clusters_
        A new row takes the label of its nearest training row.
    linkage_ : (rows - 1, 4) array
        The whole tree in SciPy's format; `children_` and `distances_` are its columns.
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        linkage: str | None = None,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        distance_threshold: float | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.linkage = linkage
        self.metric = metric
        self.metric_params = metric_params
        self.distance_threshold = distance_threshold
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Build the tree and cut it. A weight counts as that many copies of the row."""
        training = self._training(X, sample_weight)
        points, index, rooted = training.points, training.index, self.distance_.rooted
        linkage = self._checked_linkage(len(points))
        if self.distance_threshold is None:
            k = check_n_clusters(self.n_clusters, len(training.rows))
        else:
            check_number(self.distance_threshold, "distance_threshold")
        if linkage == "single":
            tree = spanning_tree(points, n_threads=self.n_threads, index=index)
            ends, heights = tree.ends, self.distance_.finish(tree.lengths)
        else:
            ends, heights = merge_edges(
                points, training.weights, linkage, index, rooted, self.n_threads
            )
        if self.distance_threshold is not None:
            k = 1 + int(np.count_nonzero(heights >= self.distance_threshold))
        self._store_cut(training, ends, heights, k)
        return self

    def _checked_linkage(self, n_points: int) -> str:
        has_means = self.distance_.rooted
        if self.linkage is None:
            linkage = "ward" if has_means else "average"
        else:
            linkage = check_choice(self.linkage, "linkage", (*LINKAGES, "single"))
        if linkage == "ward" and not has_means:
            raise ValueError(
                f"Ward's linkage needs the Euclidean or Mahalanobis metric, not {self.metric!r}. "
                "Use linkage='average'."
            )
        if linkage in ("average", "complete"):
            others = "linkage='ward', linkage='single', Genie or BIRCH"
            check_square(n_points, f"{linkage.capitalize()} linkage", others, bytes_per_pair=4)
        return linkage
