"""Distance-based outliers, DB(p, d) (Knorr and Ng, 1998)."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.engine.arrays import Floats
from covey.engine.checks import check_number
from covey.engine.distances import Distance
from covey.engine.neighbours import nearest_neighbours, weight_within
from covey.engine.tree import build_index
from covey.outliers.graph import check_two_rows

_PROBES = 2000  # rows from which the default radius is estimated
_LONGEST_LIST = 100


def db_outliers(
    X: Any,
    p: float | None = None,
    d: float | None = None,
    *,
    metric: str = "euclidean",
    metric_params: dict[str, Any] | None = None,
    n_threads: int | None = None,
) -> NDArray[np.bool_]:
    """Whether more than a share `p` of the other rows lie farther than `d` from each row.

    By default a row needs 5% of the others near it, or 50 if that is fewer, and `d` is three
    times the distance within which the median row has them. No cluster may be smaller.
    """
    distance, rows = Distance.fit_prepare(X, metric, **(metric_params or {}))
    others = len(rows) - 1
    needed = None if p is None else math.ceil(round((1 - check_number(p, "p", 0, 1)) * others, 6))
    return remote_rows(rows, distance, needed, d, n_threads)[0]


def remote_rows(
    rows: Floats,
    distance: Distance,
    needed: int | None,
    radius: float | None,
    n_threads: int | None,
) -> tuple[NDArray[np.bool_], float]:
    """The rows with fewer than `needed` others within `radius`, and that radius."""
    check_two_rows(rows)
    n, index = len(rows), build_index(rows, distance.code, None, n_threads)
    needed = min(math.ceil((n - 1) / 20), 50) if needed is None else min(needed, n - 1)
    if radius is None:
        order, thinning = np.random.default_rng(0).permutation(n), needed // _LONGEST_LIST
        sample = build_index(rows, distance.code, order[::thinning]) if thinning > 1 else index
        k = min(needed // max(thinning, 1) + 1, len(sample.order))
        raw = nearest_neighbours(sample, k, rows[order[:_PROBES]], n_threads=n_threads)[1][:, -1]
        radius = 3 * np.median(distance.finish(raw[raw > 0])) if raw.any() else 0
    radius = check_number(radius, "d")
    # A few last bits more, so that a row at exactly the radius stays inside once it is squared.
    limit = distance.to_raw(radius) * (1 + 2 * np.finfo(float).eps * distance.rooted)
    counts = weight_within(index, rows, limit, np.arange(n), None, needed + 1, n_threads)
    return counts <= needed, radius
