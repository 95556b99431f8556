"""AntiHub and AntiHub2 (Radovanović, Nanopoulos and Ivanović, 2015)."""

import math
from typing import Any

import numpy as np

from covey.engine.arrays import Floats
from covey.engine.checks import check_number, make_rng
from covey.engine.distances import Distance
from covey.engine.threads import map_blocks
from covey.outliers.graph import neighbour_graph


def antihub(
    X: Any,
    n_neighbors: int | None = None,
    *,
    metric: str = "euclidean",
    exact: bool | None = None,
    random_state: Any = 0,
    n_threads: int | None = None,
    **metric_params: Any,
) -> Floats:
    """1 / (1 + the number of rows that have this one among their neighbours).

    `n_neighbors` is √n by default, up to 100. `random_state` breaks ties between neighbours.
    """
    distance, rows = Distance.fit_prepare(X, metric, **metric_params)
    return hub_scores(rows, distance, n_neighbors, 0, exact, make_rng(random_state), n_threads)[0]


def antihub2(
    X: Any,
    n_neighbors: int | None = None,
    *,
    alpha: float | None = None,
    metric: str = "euclidean",
    exact: bool | None = None,
    random_state: Any = 0,
    n_threads: int | None = None,
    **metric_params: Any,
) -> Floats:
    """`antihub` of a row's count blended with a share `alpha` of its neighbours' summed counts.

    By default `alpha` is the tenth that best tells the most unusual 10% of rows apart.
    """
    alpha = None if alpha is None else check_number(alpha, "alpha", 0, 1)
    distance, rows = Distance.fit_prepare(X, metric, **metric_params)
    rng = make_rng(random_state)
    return hub_scores(rows, distance, n_neighbors, alpha, exact, rng, n_threads)[0]


def hub_scores(
    rows: Floats,
    distance: Distance,
    k: int | None,
    alpha: float | None,
    exact: bool | None,
    rng: np.random.Generator,
    n_threads: int | None,
) -> tuple[Floats, Floats]:
    """The scores of prepared rows, and the radii of their neighbourhoods."""
    n, order = len(rows), rng.permutation(len(rows))
    k = min(math.ceil(math.sqrt(n)), 100) if k is None else k
    shuffled = distance.subset(rows, order)
    lists, _, radii, originals = neighbour_graph(
        shuffled, distance, k, exact, n_threads, all_distances=False
    )
    counts: Floats = np.zeros(n)
    for part in np.array_split(lists, 1 + lists.size // 2**23):  # counting makes a wider copy
        counts += np.bincount(part.ravel(), minlength=n)
    # Lists prefer the first of equal rows, so those share their counts.
    counts = np.bincount(originals, counts)[originals] / np.bincount(originals)[originals]
    if alpha != 0:
        parts = map_blocks(lambda a, b: counts.take(lists[a:b]).sum(axis=1), n, 40 * k, n_threads)
        sums = np.concatenate(parts)[originals]
        if alpha is None:
            alpha = max(np.arange(11) / 10, key=lambda a: _variety((1 - a) * counts + a * sums))
        counts = (1 - alpha) * counts + alpha * sums
    back = np.empty_like(order)
    back[order] = np.arange(n)
    return 1 / (1 + counts[back]), radii[back]


def _variety(counts: Floats) -> int:
    tenth = math.ceil(len(counts) / 10)
    return len(np.unique(np.partition(counts, tenth - 1)[:tenth].round(9)))
