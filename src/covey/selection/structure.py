"""Is there any structure? The Hopkins, dip and gap statistics, and one verdict from them."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import betainc

from covey.engine.arrays import Floats
from covey.engine.checks import check_rows, make_rng
from covey.engine.nearest import distance_table, nearest_two
from covey.selection.dip import dip_test
from covey.selection.path import kmeans_path
from covey.selection.ties import untied

GAP_ROWS = 2000
_LEAST_ROWS, _DIP_ROWS, _HOPKINS_PROBES = 10, 300, 500
_GAP_REFERENCES, _GAP_CLUSTERS = 10, 12
_LEVEL, _GAP_ERRORS = 0.01, 3


@dataclass(frozen=True)
class Tendency:
    """Evidence that rows form clusters.

    Attributes
    ----------
    structure : {"strong", "weak", "none"}
    hopkins, hopkins_p : float
        About 0.5 for uniform rows and near 1 for any others, even one Gaussian.
    dip, dip_p : float
        Of the distances between rows. These are not independent, so `dip_p` is approximate.
    gaps, gap_errors : array
        The gap statistic and its standard error, for k = 1, 2, ...
    """

    structure: str
    hopkins: float
    hopkins_p: float
    dip: float
    dip_p: float
    gaps: Floats
    gap_errors: Floats


def cluster_tendency(X: Any, *, random_state: Any = None, n_threads: int | None = None) -> Tendency:
    """Test whether `X`, as scaled, holds clusters at all. Up to 2,000 random rows are used.

    The structure is "none" unless the dip or the gap finds some, because Hopkins's statistic also
    rejects one Gaussian. It is "strong" if all three do.
    """
    X, rng = check_rows(X, n_threads=n_threads), make_rng(random_state)
    if len(X) < _LEAST_ROWS:
        raise ValueError(f"The tests need at least {_LEAST_ROWS} rows; X has {len(X)}.")
    rows = untied(X[rng.choice(len(X), min(len(X), GAP_ROWS), replace=False)], rng)
    X = principal_scores(rows)
    if not X.size:
        return Tendency("none", 0.5, 1.0, 0.0, 1.0, np.zeros(1), np.zeros(1))
    statistic, hopkins_p = hopkins(X, rng)
    dip, dip_p = dip_test(X[:, 0] if X.shape[1] == 1 else _distances(rows[:_DIP_ROWS], rng))
    most = min(_GAP_CLUSTERS, len(X) // 3)
    gaps, errors = gap_statistic(X, log_errors(X, most, rng), rng)
    gapped = (gaps - gaps[0] > _GAP_ERRORS * np.hypot(errors, errors[0])).any()
    votes = int(dip_p <= _LEVEL) + int(gapped)
    structure = "strong" if votes == 2 and hopkins_p <= _LEVEL else "weak" if votes else "none"
    return Tendency(structure, statistic, hopkins_p, dip, dip_p, gaps, errors)


def _distances(X: Floats, rng: np.random.Generator) -> Floats:
    """Between all pairs. Those of whole numbers are tied, which would look like many peaks."""
    distances = pdist(X)
    return untied((distances / (distances.max() or 1)).round(9)[:, None], rng)[:, 0]


def principal_scores(X: Floats) -> Floats:
    """The rows on the principal axes along which they vary, or on their own if that is tighter.

    Reference sets fill the bounding box, and turning a box-shaped cloud would loosen it.
    """
    X = X - X.mean(axis=0)
    X = np.ascontiguousarray(X[:, np.ptp(X, axis=0) > 0])
    if not X.size:
        return X
    left, sizes, _ = np.linalg.svd(X, full_matrices=False)
    scores = np.ascontiguousarray((left * sizes)[:, sizes > 1e-9 * sizes[0]])
    volumes = [np.log(np.ptp(rows, axis=0)).sum() for rows in (X, scores)]
    return X if scores.shape == X.shape and volumes[0] <= volumes[1] else scores


def hopkins(X: Floats, rng: np.random.Generator) -> tuple[float, float]:
    """Hopkins and Skellam's statistic (1954), and the chance that uniform rows reach it."""
    count = min(-(-len(X) // 10), _HOPKINS_PROBES)
    to_rows = nearest_two(_uniform_like(X, count, rng), X)[1]
    probes = X[rng.choice(len(X), count, replace=False)]
    to_others = np.partition(distance_table(probes, X), 1, axis=1)[:, 1]
    squares = np.array([to_rows, to_others])
    empty, occupied = ((squares / squares.max()) ** (X.shape[1] / 2)).sum(axis=1)
    statistic = float(empty / (empty + occupied))
    return statistic, float(betainc(count, count, 1 - statistic))


def gap_statistic(X: Floats, observed: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The gap of Tibshirani, Walther and Hastie (2001), and its standard error, from k = 1.

    `X` is from `principal_scores`, and `observed` holds the logarithms of its mean squared errors.
    """
    size = min(len(X), GAP_ROWS)
    references = np.array(
        [
            log_errors(_uniform_like(X, size, rng), len(observed), rng)
            for _ in range(_GAP_REFERENCES)
        ]
    )
    errors = references.std(axis=0) * np.sqrt(1 + 1 / _GAP_REFERENCES)
    return references.mean(axis=0) - observed, errors


def log_errors(X: Floats, most: int, rng: np.random.Generator) -> Floats:
    """The logarithm of the mean squared error of k-means, for k up to `most`."""
    path = islice(kmeans_path(X, np.ones(len(X)), rng, "lloyd"), most)
    errors = np.array([step.errors.sum() for step in path]) / len(X)
    return np.log(np.maximum(errors, 1e-24 * errors[0]))


def _uniform_like(X: Floats, count: int, rng: np.random.Generator) -> Floats:
    return rng.uniform(X.min(axis=0), X.max(axis=0), (count, X.shape[1]))
