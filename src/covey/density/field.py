"""Gaussian kernel density: its value, and the climb to its peaks."""

from typing import NamedTuple

import numpy as np

from covey.density.scales import evenly
from covey.engine.arrays import Floats, Indices
from covey.engine.distances import Distance
from covey.engine.distances.codes import pack_for
from covey.engine.distances.table import pair_cost, raw_table
from covey.engine.distinct import distinct_rows
from covey.engine.neighbours import nearest_within
from covey.engine.threads import map_blocks
from covey.engine.tree import Index
from covey.neighbour_estimator import Training

_CACHED_CELLS = 2**16  # kernel values made at a time, so that they stay in the cache
_LEAST_EXPONENT = -300.0  # results near underflow are slow to compute with
_SAME_PATH = 1 / 32  # in bandwidths: climbers this close go on as one


class Support(NamedTuple):
    """The points that make up a density. In a sample, each weighs as much as all nearest to it."""

    chosen: Indices
    weights: Floats
    index: Index
    nearest: Indices  # for every training point, a position in `chosen`
    gaps: Floats  # and the raw distance to it


def support_of(training: Training, most: int, n_threads: int | None) -> Support:
    chosen = evenly(len(training.points), most)
    index, nearest, gaps = training.index_of(chosen, n_threads), chosen, np.zeros(len(chosen))
    if len(chosen) < len(training.points):
        nearest, gaps = nearest_within(index, training.points, n_threads=n_threads)
    weights = np.bincount(nearest, training.weights, len(chosen))
    return Support(chosen, weights, index, nearest, gaps)


class Field:
    """The sum over a support of weight times exp(-(distance / width)²)."""

    def __init__(
        self, training: Training, support: Support, distance: Distance, width: float
    ) -> None:
        self.distance, self.width, self.weights = distance, width, support.weights
        rows = training.rows
        self.points = (
            training.points[support.chosen].astype(np.float64) if distance.rooted else None
        )
        if self.points is None:
            self.panels = pack_for(distance.code, rows, training.firsts[support.chosen])
        else:
            self.panels = pack_for(distance.code, self.points)

    def density(self, queries: Floats, n_threads: int | None) -> Floats:
        return self._sums(queries, self.weights[:, None], n_threads)[:, 0]

    def climb(self, tol: float, max_iter: int, n_threads: int | None) -> tuple[Floats, int]:
        """Where each support point ends up by moving to the kernel-weighted mean; the steps."""
        assert self.points is not None
        origin = self.points[len(self.points) // 2]
        moments = np.c_[self.points - origin, np.ones(len(self.points))] * self.weights[:, None]
        places, climbing = self.points.copy(), np.arange(len(self.points))
        leaders, n_iter = climbing.copy(), 0
        while len(climbing) and n_iter < max_iter:
            sums = self._sums(places[climbing], moments, n_threads)
            means = sums[:, :-1] / sums[:, -1:]
            moving = np.linalg.norm(means + origin - places[climbing], axis=1) > tol * self.width
            places[climbing], climbing, n_iter = means + origin, climbing[moving], n_iter + 1
            if len(climbing):
                cells = np.round(means[moving] / (_SAME_PATH * self.width))
                firsts, _, inverse = distinct_rows(cells, np.ones(len(cells)))
                leaders[climbing] = climbing[firsts][inverse]
                leaders, climbing = leaders[leaders], climbing[firsts]
        return places[leaders], n_iter

    def _sums(self, queries: Floats, values: Floats, n_threads: int | None) -> Floats:
        """For each query, the kernel-weighted sum of the support's rows of `values`."""
        code, count = self.distance.code, len(values)
        sums, step = np.empty((len(queries), values.shape[1])), max(8, _CACHED_CELLS // count)

        def block(start: int, stop: int) -> None:
            for first in range(start, stop, step):
                part = slice(first, min(first + step, stop))
                rows = queries[part].astype(self.panels.dtype, copy=False)
                table = raw_table(rows, self.panels, count, code, 1).astype(np.float64, copy=False)
                if not self.distance.rooted:
                    table *= table
                table *= -1 / self.width**2
                np.maximum(table, _LEAST_EXPONENT, out=table)
                sums[part] = np.exp(table, out=table) @ values

        cost = count * (60 + pair_cost(self.panels[:, :, 0], code))
        map_blocks(block, len(queries), cost, n_threads)
        return sums
