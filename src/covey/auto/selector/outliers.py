"""Rows too remote from all others to have a say in the segments."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from covey.engine.arrays import Floats, Indices
from covey.engine.nearest import distance_table, nearest_two

_PROBES, _MOST_SUSPECTS, _POSTS_A_ROUND, _ROUNDS = 128, 1000, 64, 8
_USUAL_RANK = 5
_SPACINGS, _SPREADS = 4.0, 1.0


@dataclass(frozen=True)
class Fence:
    """A row is an outlier if its squared distance from every post exceeds `limit`."""

    posts: Floats
    limit: float

    def excludes(self, Z: Floats, n_threads: int | None = None) -> NDArray[np.bool_]:
        return nearest_two(Z, self.posts, n_threads=n_threads)[1] > self.limit


def fence_around(
    Z: Floats,
    weights: Floats,
    sample: Indices,
    least_group: int,
    rng: np.random.Generator,
    n_threads: int | None,
) -> tuple[Fence | None, Indices]:
    """A fence round every group of `least_group` rows; and the rows of groups that are rare.

    To be outside, a row must be remote both beside the spacing of rows in the sparser places, and
    beside the spread of the whole table. So a thin tail or a sparse cluster is never discarded.
    """
    X, rare = Z[sample], np.empty(0, np.intp)
    if len(X) <= 2 * _USUAL_RANK:
        return None, rare
    probes = X[rng.choice(len(X), min(len(X), _PROBES), replace=False)]
    table = np.sort(distance_table(probes, X, n_threads=n_threads), axis=1)
    spacing = np.quantile(table[:, _USUAL_RANK], 0.9, method="lower")
    spread = np.quantile(np.square(X - np.median(X, axis=0)).sum(axis=1), 0.9, method="lower")
    limit = float(max(_SPACINGS**2 * spacing, _SPREADS**2 * spread))
    posts = probes[table[:, least_group - 1] <= limit]
    if not limit or not len(posts):
        return None, rare

    suspects, fresh = np.flatnonzero(weights), posts
    for _ in range(_ROUNDS):
        rows = Z if len(suspects) == len(Z) else Z[suspects]
        suspects = suspects[nearest_two(rows, fresh, n_threads=n_threads)[1] > limit]
        tried = rng.permutation(suspects)[:_MOST_SUSPECTS]
        if not len(tried):
            break
        company = distance_table(Z[tried], Z[np.union1d(tried, sample)], n_threads=n_threads)
        settled = tried[np.count_nonzero(company <= limit, axis=1) >= least_group]
        if not len(settled):
            break
        rare, fresh = np.union1d(rare, settled), Z[settled[:_POSTS_A_ROUND]]
        posts = np.r_[posts, fresh]
    else:
        return None, rare  # so many remote groups are the table's nature
    return Fence(posts, limit), rare
