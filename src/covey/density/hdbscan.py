"""HDBSCAN: the most lasting clusters over all of DBSCAN's radii."""

import math
from typing import Any, Self

import numpy as np

from covey.density.condensed import condense, select_clusters
from covey.engine.arrays import Floats
from covey.engine.checks import check_choice, check_count, check_number
from covey.engine.spanning_tree import spanning_tree
from covey.neighbour_estimator import NeighbourClusterer

_MOST_DEFAULT_SAMPLES = 10


class HDBSCAN(NeighbourClusterer):
    """HDBSCAN (Campello, Moulavi and Sander, 2013): clusters of any shape and density, and noise.

    Parameters
    ----------
    min_cluster_size : int or None
        The fewest rows (or least weight) in a cluster. By default the square root of the number
        of distinct rows, at least 5, times their median weight.
    min_samples : int or None
        A row's core distance reaches this many rows, itself included. By default it is
        `min_cluster_size`, but at most 10 if that too is left to the data.
    cluster_selection_epsilon : float
        Splits below this distance are undone.
    max_cluster_size : int or None
        The most rows in a cluster chosen by "eom".
    metric, metric_params : str, dict
        Any of covey's distances, or "precomputed".
    cluster_selection_method : {"eom", "leaf"}
        The clusters of greatest total stability, or the smallest ones.
    allow_single_cluster : bool
        Whether all rows together may be chosen.
    n_threads : int or None
        By default, the cores available.

    Attributes
    ----------
    labels_, n_clusters_
        Noise is -1. A new row takes the label of its nearest training row, unless that is farther
        than the distance at which the cluster parts from the rest.
    probabilities_ : array
        How firmly each row belongs to its cluster, from 0 to 1.
    core_distances_ : array
    linkage_ : (rows - 1, 4) array
        The tree of mutual reachabilities, in SciPy's format.
    min_cluster_size_, min_samples_
        The values used.
    """

    def __init__(
        self,
        min_cluster_size: int | None = None,
        min_samples: int | None = None,
        *,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        n_threads: int | None = None,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters. A weight counts as that many copies of the row."""
        selection = self._selection()
        training = self._training(X, sample_weight)
        points, weights, distance = training.points, training.weights, self.distance_
        self.min_cluster_size_, self.min_samples_ = self._sizes(weights)
        tree = spanning_tree(
            points, self.min_samples_, weights, n_threads=self.n_threads, index=training.index
        )
        condensed = condense(tree, weights, self.min_cluster_size_, distance.rooted)
        labels, probabilities, reach = select_clusters(condensed, **selection)
        if len(points) == 1 and weights[0] >= self.min_cluster_size_:  # nothing but copies
            labels, probabilities, reach = np.zeros(1, np.int32), np.ones(1), np.zeros(1)
        self._store_point_labels(training, labels, distance.to_raw(reach))
        core = distance.finish(tree.core)
        self.probabilities_ = probabilities[training.inverse] * (self.labels_ >= 0)
        self.core_distances_ = core[training.inverse]
        self.linkage_ = training.linkage(tree.ends, distance.finish(tree.lengths), core)
        return self

    def _selection(self) -> dict[str, Any]:
        method, most = self.cluster_selection_method, self.max_cluster_size
        return {
            "leaves": check_choice(method, "cluster_selection_method", ("eom", "leaf")) == "leaf",
            "epsilon": check_number(self.cluster_selection_epsilon, "cluster_selection_epsilon"),
            "allow_single_cluster": bool(self.allow_single_cluster),
            "max_cluster_size": np.inf if most is None else check_count(most, "max_cluster_size"),
        }

    def _sizes(self, weights: Floats) -> tuple[float, float]:
        """Defaults count distinct rows of typical weight, so the weights' unit does not matter."""
        if self.min_cluster_size is None:
            unit, rows = float(np.median(weights)), max(5, round(math.sqrt(len(weights))))
            size = max(min(rows * unit, float(weights.sum()) / 4), 2 * min(unit, 1))
            samples = min(size, _MOST_DEFAULT_SAMPLES * unit)
        else:
            size = samples = check_count(self.min_cluster_size, "min_cluster_size", 2)
        if self.min_samples is not None:
            samples = check_count(self.min_samples, "min_samples")
            if samples > weights.sum():
                raise ValueError(
                    f"min_samples={samples} is more than the rows (n_samples={weights.sum():g})."
                )
        return size, samples
