"""One bound a row, after Hamerly (2010).

A row's expiry is the wear that its cluster can take before another centre might be nearer. Wear
only accumulates, so rows that have not expired are read but never written.
"""

import numpy as np

from covey.centres.bounds.assigner import Assigner
from covey.engine.arrays import Floats, Indices, Labels, aligned_empty, signed, unsigned
from covey.engine.compiling import kernel
from covey.engine.nearest import least_two, scratch_for
from covey.engine.panels import gather_panel
from covey.engine.tiles import TILE_ROWS, squared_line, squared_tile, store_tile
from covey.engine.vectors import lane_count, lanes, prefetch, sqrt, store

_CHUNK = 2048  # rows filtered at a time
_CACHED_CELLS = 2**17  # smaller data need no prefetching


class Hamerly(Assigner):
    idle_row_cost = 40

    def __init__(self, X: Floats, centres: Floats, n_threads: int) -> None:
        super().__init__(X, centres, n_threads)
        self._expiry, self._wear = np.full(len(X), 0.0), np.zeros(len(centres))
        self._rounding = float(np.finfo(X.dtype).eps) * (4 + X.shape[1] / 8)  # of a distance

    def forget(self, rows: Indices) -> None:
        self._expiry[rows] = 0

    def absorb_drifts(self) -> None:
        _add_wear(self.drifts, self._wear, self._rounding)

    def new_scratch(self) -> tuple:
        results = aligned_empty((2, lane_count(self.X.dtype)), self.X.dtype)
        return *scratch_for(self.X, self.centres), results, np.empty(_CHUNK + 1, np.intp)

    def assign_block(self, start: int, stop: int, scratch: tuple) -> tuple[int, int]:
        state = self.labels, self._expiry, self._wear, self._rounding, self.moved, self.sources
        return _assign(self.X, self.centres, start, stop, *state, *scratch)


@kernel
def _add_wear(drifts: Floats, wear: Floats, rounding: float) -> None:
    largest = second = 0.0
    for drift in drifts:
        second = max(second, min(largest, drift))
        largest = max(largest, drift)
    for centre in range(len(drifts)):
        others = second if drifts[centre] == largest else largest
        wear[centre] = (wear[centre] + (drifts[centre] + others) * (1 + rounding)) * (1 + 1e-15)
        drifts[centre] = 0


@kernel
def _assign(
    X: Floats,
    centres: Floats,
    start: int,
    stop: int,
    labels: Labels,
    expiry: Floats,
    wear: Floats,
    rounding: float,
    moved: Labels,
    sources: Labels,
    panel: Floats,
    distances: Floats,
    results: Floats,
    stale: Indices,
) -> tuple[int, int]:
    width, k, columns, zero = lanes(X), len(centres), X.shape[1], signed(0)
    end, tiled = start, 0
    for chunk in range(start, stop, _CHUNK):
        count = signed(0)
        for row in range(unsigned(chunk), unsigned(min(chunk + _CHUNK, stop))):
            stale[unsigned(count)] = row
            count += expiry[row] <= wear[np.uint32(labels[row])]
        tiled += count
        scattered = X.size > _CACHED_CELLS and (2 * count < _CHUNK or columns >= width)
        for at in range(0, count, width):
            if scattered:
                for ahead in range(unsigned(at + 2 * width), unsigned(min(at + 3 * width, count))):
                    prefetch(X, stale[ahead] * columns + columns - 1)
                    for column in range(0, columns - 1, width):
                        prefetch(X, stale[ahead] * columns + column)
            gather_panel(X, stale, at, count, panel, zero)
            for first in range(0, k - TILE_ROWS + 1, TILE_ROWS):
                store_tile(distances, first * width, width, squared_tile(centres, first, panel, 0))
            for centre in range(k - k % TILE_ROWS, k):
                store(distances, centre * width, squared_line(centres, centre, panel, 0))
            label, best, second = least_two(distances, k)
            store(results, 0, label)
            store(results, width, sqrt(second) * (1 - rounding) - sqrt(best) * (1 + rounding))
            for position in range(unsigned(min(width, count - at))):
                row = unsigned(stale[unsigned(at) + position])
                was, now = labels[row], np.int32(results[0, position])
                labels[row], expiry[row] = now, results[1, position] + wear[np.uint32(now)]
                moved[unsigned(end)], sources[unsigned(end)] = row, was
                end += now != was
    return end, tiled
