"""Changes to numeric rows after which a plain kernel gives the wanted distance."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Floats

_RANK_TOLERANCE = 1e-10  # of the largest eigenvalue of the correlations


@dataclass(frozen=True)
class Unchanged:
    """Rows as they are, in the float width of the training rows."""

    dtype: str

    @classmethod
    def fit(cls, X: Floats) -> Self:
        return cls(X.dtype.name)

    def __call__(self, X: Floats) -> Floats:
        if X.dtype == self.dtype:
            return X
        if np.abs(X).max() > 1e15 and self.dtype == "float32":
            raise ValueError("The scale of X is too large for a model fitted on float32 rows.")
        return X.astype(self.dtype)


@dataclass(frozen=True)
class Directions:
    """Rows scaled so that their squared distance is 1 - cosine, or 1 - Pearson's r if `centred`.

    A row with no direction is given one of its own, in an added column: it is 1 from the rest.
    """

    centred: bool

    def __call__(self, X: Floats) -> Floats:
        rows = np.zeros((len(X), X.shape[1] + 1))
        body = rows[:, :-1]
        body[:] = X
        if self.centred:
            body -= body[:, :1].copy()  # makes a constant row exactly zero
            body -= body.mean(axis=1, keepdims=True)
        largest = np.maximum(body.max(axis=1), -body.min(axis=1))
        rows[:, -1] = largest == 0
        rows /= (largest + rows[:, -1])[:, None]
        rows /= np.sqrt(2 * np.einsum("ij,ij->i", rows, rows))[:, None]
        return rows


@dataclass(frozen=True)
class Whitening:
    """Rows whose Euclidean distance is Mahalanobis's. Directions with no spread are left out."""

    mean: Floats
    matrix: Floats

    @classmethod
    def fit(cls, X: Floats, VI: Any = None) -> Self:
        mean = X[0] + (X - X[0]).mean(axis=0, dtype=np.float64)
        return cls(mean, _whitening_of(X - mean) if VI is None else _root_of(VI, X.shape[1]))

    def __call__(self, X: Floats) -> Floats:
        # Not BLAS, whose rounding depends on the batch: equal rows must stay equal.
        return np.einsum("ij,jk->ik", X - self.mean, self.matrix, order="C")


def _whitening_of(centred: Floats) -> Floats:
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / max(len(centred) - 1, 1))
    spread[spread == 0] = np.inf
    centred /= spread  # so that the rank does not depend on the columns' units
    if centred.shape[1] > len(centred):
        _, singular, axes = np.linalg.svd(centred, full_matrices=False)
        values, vectors = singular**2, axes.T
    else:
        values, vectors = np.linalg.eigh(centred.T @ centred)
    kept = values > _RANK_TOLERANCE * values.max()
    if not kept.any():
        return np.zeros((len(spread), 1))
    return vectors[:, kept] * np.sqrt((len(centred) - 1) / values[kept]) / spread[:, None]


def _root_of(VI: Any, columns: int) -> Floats:
    inverse = np.asarray(VI, np.float64)
    if inverse.shape != (columns, columns) or not np.isfinite(inverse).all():
        raise ValueError(f"VI must be a finite {columns} x {columns} inverse covariance matrix.")
    scale = np.sqrt(np.abs(inverse.diagonal()))
    scale[scale == 0] = 1
    values, vectors = np.linalg.eigh((inverse + inverse.T) / 2 / np.outer(scale, scale))
    if values[0] < -1e-8 * values[-1]:
        raise ValueError("VI must be positive semi-definite.")
    return scale[:, None] * vectors * np.sqrt(values.clip(0))


@dataclass(frozen=True)
class Given:
    """Precomputed distances from each row to the training rows."""

    @classmethod
    def fit(cls, X: Floats) -> Self:
        if X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed distance matrix must be square, not {X.shape}.")
        slack = cls()(X).max() * np.sqrt(np.finfo(X.dtype).eps) * 10
        if X.diagonal().max() > slack:
            raise ValueError(
                "A precomputed distance matrix must have zeros on its diagonal. "
                "If these are similarities, turn them into distances first."
            )
        step = 256  # tiles that fit the cache, and no second matrix
        for top in range(0, len(X), step):
            for left in range(top, len(X), step):
                rows, columns = slice(top, top + step), slice(left, left + step)
                if np.abs(X[rows, columns] - X[columns, rows].T).max() > slack:
                    raise ValueError("A precomputed distance matrix must be symmetric.")
        return cls()

    def __call__(self, X: Floats) -> Floats:
        if X.min() < 0:
            raise ValueError("Negative values in data: precomputed distances cannot be negative.")
        return X
