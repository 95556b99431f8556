"""Indices of fuzzy partitions. `membership` has a row for each row of `X`, and each sums to 1.

Where `centres` are not given, they are the means of the rows weighted by `membership ** m`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from covey.engine.arrays import Floats
from covey.engine.checks import check_number, check_rows, check_weights
from covey.engine.nearest import distance_table, nearest_two
from covey.engine.threads import map_blocks
from covey.metrics.registry import index


@index(higher_is_better=True, takes="memberships alone")
def partition_coefficient(
    membership: Any, *, normalise: bool = False, sample_weight: Any = None
) -> float:
    """Bezdek's mean sum of squared memberships, from 1/k to 1; from 0 if `normalise` (Davé)."""
    U, weights = _check_membership(membership, sample_weight)
    value, k = float(np.average(np.einsum("ij,ij->i", U, U), weights=weights)), U.shape[1]
    return (k * value - 1) / (k - 1) if normalise else value


@index(higher_is_better=False, takes="memberships alone")
def partition_entropy(membership: Any, *, sample_weight: Any = None) -> float:
    """Bezdek's mean entropy of the memberships, from 0 to ln k."""
    U, weights = _check_membership(membership, sample_weight)
    logs = np.log(np.maximum(U, np.finfo(U.dtype).tiny))
    return abs(float(np.average(np.einsum("ij,ij->i", U, logs), weights=weights)))


@index(higher_is_better=False, takes="memberships")
def xie_beni(
    X: Any,
    membership: Any,
    centres: Any = None,
    *,
    m: float = 2,
    sample_weight: Any = None,
    n_threads: int | None = None,
) -> float:
    """Mean fuzzy squared error over the least squared gap between centres (Xie and Beni, 1991)."""
    X, U, centres, weights = _check_centred(X, membership, centres, m, sample_weight)
    errors = _column_sums(X, centres, weights, lambda rows, D: U[rows] ** m * D, n_threads)
    gap = nearest_two(centres, centres)[2].min()
    return float(errors.sum() / weights.sum() / gap) if gap else np.inf


@index(higher_is_better=True, takes="memberships")
def pcaes(
    X: Any,
    membership: Any,
    centres: Any = None,
    *,
    m: float = 2,
    sample_weight: Any = None,
    n_threads: int | None = None,
) -> float:
    """Partition coefficient and exponential separation (Wu and Yang, 2005), from -k to k."""
    X, U, centres, weights = _check_centred(X, membership, centres, m, sample_weight)
    masses = np.einsum("i,ij,ij->j", weights, U, U)
    gaps = nearest_two(centres, centres, n_threads=n_threads)[2]
    spread = (centres**2).sum(axis=1).mean()
    return float((masses / masses.max() - np.exp(-gaps / (spread or 1))).sum())


@index(higher_is_better=True, takes="memberships")
def noise_robust_index(
    X: Any,
    membership: Any,
    centres: Any = None,
    *,
    m: float = 2,
    sample_weight: Any = None,
    n_threads: int | None = None,
) -> float:
    """Separation over a compactness in which no row loses more than 1 (after Zhang et al., 2008).

    Each cluster's loss is divided by its size, so a cluster of a few noise rows costs much.
    """
    X, U, centres, weights = _check_centred(X, membership, centres, m, sample_weight)
    variance, k = np.average(np.einsum("ij,ij->i", X, X), weights=weights), U.shape[1]
    if not variance:
        return 0.0
    losses = _column_sums(
        X, centres, weights, lambda rows, D: -U[rows] * np.expm1(D / -variance), n_threads
    )
    sizes = np.maximum(np.bincount(U.argmax(axis=1), weights, k), min(1, weights.max()))
    compactness = np.sqrt((k + 1) / (k - 1)) * (losses / sizes).sum()
    separation = 1 - np.partition(U, -2, axis=1)[weights > 0, -2].max()
    return float(separation / compactness) if compactness else np.inf


def _check_membership(membership: Any, sample_weight: Any) -> tuple[Floats, Floats]:
    U = np.asarray(membership, np.float64)
    if U.ndim != 2 or U.shape[1] < 2 or not len(U):
        raise ValueError(f"membership must have shape (rows, 2 or more clusters), not {U.shape}.")
    if not (U.min() >= 0 and np.abs(np.einsum("ij->i", U) - 1).max() < 1e-3):
        raise ValueError("Each row of membership must be non-negative and sum to 1.")
    return U, check_weights(sample_weight, len(U))


def _check_centred(
    X: Any, membership: Any, centres: Any, m: float, sample_weight: Any
) -> tuple[Floats, Floats, Floats, Floats]:
    """The checked arguments, with the rows' mean moved to the origin."""
    X, (U, weights) = check_rows(X), _check_membership(membership, sample_weight)
    check_number(m, "m", 1)
    if len(U) != len(X):
        raise ValueError(f"membership has {len(U)} rows, but X has {len(X)}.")
    first = X[weights.argmax()].astype(np.float64)
    X = X - first
    mean = weights @ X / weights.sum()
    X -= mean
    if centres is None:
        pulls = U**m * weights[:, None]
        masses = pulls.sum(axis=0)
        return X, U, pulls.T @ X / np.where(masses > 0, masses, 1)[:, None], weights
    centres = check_rows(centres)
    if centres.shape != (shape := (U.shape[1], X.shape[1])):
        raise ValueError(f"centres must have shape {shape}, not {centres.shape}.")
    return X, U, centres - first - mean, weights


def _column_sums(
    X: Floats,
    centres: Floats,
    weights: Floats,
    loss: Callable[[slice, Floats], Floats],
    n_threads: int | None,
) -> Floats:
    """Each cluster's weighted sum of `loss(rows, their squared distances to the centres)`."""

    def block(start: int, stop: int) -> Floats:
        rows = slice(start, stop)
        losses = loss(rows, distance_table(X[rows], centres, n_threads=1))
        return np.einsum("i,ij->j", weights[rows], losses)

    return np.sum(map_blocks(block, len(X), len(centres) * (X.shape[1] + 200), n_threads), axis=0)
