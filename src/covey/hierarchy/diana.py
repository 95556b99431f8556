"""DIANA (Kaufman and Rousseeuw, 1990, after Macnaughton-Smith and others, 1964)."""

from typing import Any, Self

import numpy as np

from covey.engine.checks import check_n_clusters
from covey.hierarchy.cutting import TreeClusterer
from covey.hierarchy.splinters import split_edges

MAX_ROWS = 200_000  # time grows with the square of the rows


class DIANA(TreeClusterer):
    """Splits the widest cluster again and again, by growing a splinter group from its edge.

    Parameters
    ----------
    n_clusters : int
    metric : str
        Any of covey's distances, or "precomputed".
    metric_params : dict or None
    n_threads : int or None

    Attributes
    ----------
    linkage_ : the whole tree in SciPy's format; a height is a cluster's diameter
    divisive_coefficient_ : from 0 to 1; higher when rows stand alone only late
    labels_, n_clusters_ : a new row takes the label of its nearest training row
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Build the tree and cut it. A weight counts as that many copies of the row."""
        training = self._training(X, sample_weight)
        k = check_n_clusters(self.n_clusters, len(training.rows))
        if len(training.points) > MAX_ROWS:
            raise ValueError(
                f"DIANA compares all pairs of the {len(training.points):,} distinct rows; the "
                f"limit is {MAX_ROWS:,}. Use Agglomerative with Ward's linkage, or BIRCH."
            )
        rows = np.require(training.rows, float, ["C", "W"])
        ends, heights = split_edges(
            rows, training.firsts, training.weights, self.distance_, self.n_threads
        )
        self._store_cut(training, ends, heights, k)
        alone, leaves = np.zeros(len(rows)), self.children_ < len(rows)
        alone[self.children_[leaves]] = self.distances_[np.nonzero(leaves)[0]]
        width = heights.max(initial=0)
        last = np.average(alone, weights=training.row_weights)
        self.divisive_coefficient_ = float(1 - last / width) if width else 0.0
        return self
