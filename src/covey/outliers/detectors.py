"""Each score with the rule that turns it into a verdict."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.engine.arrays import Floats
from covey.engine.checks import check_number
from covey.engine.distances import Distance
from covey.outliers.graph import neighbour_graph
from covey.outliers.hubs import hub_scores
from covey.outliers.local import outlier_factors
from covey.outliers.remote import remote_rows


class Verdict(NamedTuple):
    outliers: NDArray[np.bool_]
    reach: Floats  # how far from each row a new one may lie and still be like it


def _lof(rows: Floats, distance: Distance, k: Any, limit: Any, n_threads: Any) -> Verdict:
    graph = neighbour_graph(rows, distance, k or 20, None, n_threads)
    return Verdict(outlier_factors(graph, n_threads) > (limit or 2), 2 * graph.radii)


def _knn(rows: Floats, distance: Distance, k: Any, limit: Any, n_threads: Any) -> Verdict:
    scores = neighbour_graph(rows, distance, k or 5, None, n_threads).distances.mean(axis=1)
    fence = scores.mean() + (limit or 3) * scores.std()
    return Verdict(scores > fence * (1 + 1e-12), np.full(len(rows), fence))


def _db(rows: Floats, distance: Distance, k: Any, limit: Any, n_threads: Any) -> Verdict:
    outliers, radius = remote_rows(rows, distance, k, limit, n_threads)
    return Verdict(outliers, np.full(len(rows), radius))


def _antihub(
    rows: Floats, distance: Distance, k: Any, limit: Any, n_threads: Any, alpha: float | None
) -> Verdict:
    share = check_number(limit or 0.05, "threshold", 0, 1)
    scores, radii = hub_scores(rows, distance, k, alpha, None, np.random.default_rng(0), n_threads)
    return Verdict(scores > np.quantile(scores, 1 - share), 2 * radii)


# Each takes prepared rows, their distance, the neighbours and threshold (or None), and threads.
DETECTORS: dict[str, Callable[..., Verdict]] = {
    "lof": _lof,
    "knn": _knn,
    "db": _db,
    "antihub": partial(_antihub, alpha=0),
    "antihub2": partial(_antihub, alpha=None),
}
