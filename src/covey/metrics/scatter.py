"""Indices of the scatter around cluster means. Their time is linear in the rows."""

from typing import Any

import numpy as np

from covey.engine.arrays import Floats
from covey.engine.checks import check_rows
from covey.engine.nearest import distance_table, nearest_two, row_cost
from covey.engine.threads import map_blocks
from covey.metrics.moments import Moments, cluster_means, cluster_moments
from covey.metrics.partition import Partition, check_partition
from covey.metrics.registry import index


@index(higher_is_better=False)
def sse(
    X: Any,
    labels: Any,
    *,
    sample_weight: Any = None,
    noise: str = "penalise",
    n_threads: int | None = None,
) -> float:
    """The sum of squared distances from rows to their cluster's mean."""
    _, partition, moments = _measure(X, labels, sample_weight, noise, n_threads, comparing=False)
    return partition.penalised((moments.squares * partition.weights).sum(), higher_is_better=False)


@index(higher_is_better=True)
def calinski_harabasz_score(
    X: Any,
    labels: Any,
    *,
    sample_weight: Any = None,
    noise: str = "penalise",
    n_threads: int | None = None,
) -> float:
    """Variance between clusters over variance within them (Caliński and Harabasz, 1974)."""
    _, partition, (_, centres, squares) = _measure(X, labels, sample_weight, noise, n_threads)
    labels, weights, sizes, _ = partition
    between = sizes @ ((centres - sizes @ centres / sizes.sum()) ** 2).sum(axis=1)
    within, k = (squares * weights).sum(), len(sizes)
    n_rows = np.maximum(weights, 1).sum(where=labels >= 0)
    ratio = between / within * (n_rows - k) / (k - 1) if within else np.inf if between else 0
    return partition.penalised(ratio, higher_is_better=True)


@index(higher_is_better=False)
def davies_bouldin_score(
    X: Any,
    labels: Any,
    *,
    sample_weight: Any = None,
    noise: str = "penalise",
    n_threads: int | None = None,
) -> float:
    """Spread over separation, for each cluster and its worst rival (Davies and Bouldin, 1979)."""
    _, partition, (_, centres, squares) = _measure(X, labels, sample_weight, noise, n_threads)
    spreads, total = cluster_means(np.sqrt(squares), partition), 0.0
    for start in range(0, len(centres), 256):
        some = slice(start, start + 256)
        gaps = np.sqrt(distance_table(centres, centres[some], n_threads=n_threads))
        np.fill_diagonal(gaps[some], np.inf)
        total += ((spreads[:, None] + spreads[some]) / gaps).max(0).sum() if gaps.all() else np.inf
    return partition.penalised(total / len(centres), higher_is_better=False)


@index(higher_is_better=False)
def ray_turi_score(
    X: Any,
    labels: Any,
    *,
    sample_weight: Any = None,
    noise: str = "penalise",
    n_threads: int | None = None,
) -> float:
    """Mean squared error over the least squared gap between means (Ray and Turi, 1999)."""
    _, partition, (_, centres, squares) = _measure(X, labels, sample_weight, noise, n_threads)
    error = (squares * partition.weights).sum() / partition.sizes.sum()
    gap = nearest_two(centres, centres, n_threads=n_threads)[2].min()
    return partition.penalised(error / gap if gap else np.inf, higher_is_better=False)


@index(higher_is_better=True)
def bwp_score(
    X: Any,
    labels: Any,
    *,
    sample_weight: Any = None,
    noise: str = "penalise",
    n_threads: int | None = None,
) -> float:
    """The between-within proportion (Zhou, Xu and Tang), from -1 to 1.

    It is the mean of (b - w) / (b + w), where w is a row's mean squared distance to the rest of
    its cluster and b the least such mean to another.
    """
    X, partition, moments = _measure(X, labels, sample_weight, noise, n_threads)
    variances, fellows = cluster_means(moments.squares, partition), partition.fellows()
    own = (moments.squares + variances[partition.labels]) * partition.sizes[partition.labels]
    np.divide(own, fellows, out=own, where=fellows > 0)
    other = _nearest_rival(X, partition, moments, variances, n_threads)
    return partition.mean(partition.contrasts(own, other, own + other))


@index(higher_is_better=True)
def ibwp_score(
    X: Any,
    labels: Any,
    *,
    sample_weight: Any = None,
    noise: str = "penalise",
    n_threads: int | None = None,
) -> float:
    """`bwp_score` with plain distances to the clusters' means (after Jia)."""
    X, partition, moments = _measure(X, labels, sample_weight, noise, n_threads)
    other = _nearest_rival(X, partition, moments, np.zeros(len(partition.sizes)), n_threads)
    own, other = np.sqrt(moments.squares), np.sqrt(other)
    return partition.mean(partition.contrasts(own, other, own + other))


def _measure(
    X: Any, labels: Any, weights: Any, noise: str, n_threads: int | None, comparing: bool = True
) -> tuple[Floats, Partition, Moments]:
    X = check_rows(X, n_threads=n_threads)
    partition = check_partition(labels, len(X), noise, weights, comparing=comparing)
    return X, partition, cluster_moments(X, partition, n_threads)


def _nearest_rival(
    X: Floats, partition: Partition, moments: Moments, extras: Floats, n_threads: int | None
) -> Floats:
    """Each row's least squared distance to another cluster's mean, plus that cluster's extra."""
    lifted = np.c_[moments.centres, np.sqrt(extras)]  # in one more dimension, where rows are at 0

    def block(start: int, stop: int) -> Floats:
        rows = np.zeros((stop - start, X.shape[1] + 1))
        np.subtract(X[start:stop], moments.origin, out=rows[:, :-1])
        nearest, first, second = nearest_two(rows, lifted, n_threads=1)
        return np.where(nearest == partition.labels[start:stop], second, first)

    return np.concatenate(map_blocks(block, len(X), row_cost(X, lifted), n_threads))
