"""Exact reassignment of rows that skips work by bounds.

Every row has an expiry: the wear its cluster can take before another centre might be nearer
(after Hamerly, 2010). With many columns, expired rows then consult a lower bound for each
centre (after Elkan, 2003). What neither settles goes through the distance tile. Bounds are
stored net of the distance that centres have travelled, so unexpired rows are never written.
"""

from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Floats, Indices, Labels, aligned_empty
from covey.engine.compiling import kernel, subkernel
from covey.engine.nearest import least_two, row_cost, scratch_for
from covey.engine.panels import empty_panels, gather_panel
from covey.engine.threads import row_blocks, run_tasks, thread_count
from covey.engine.tiles import TILE_ROWS, squared_line, squared_tile, store_tile
from covey.engine.vectors import (
    bits,
    fma,
    lane,
    lane_count,
    lane_min,
    lane_numbers,
    lane_sum,
    lanes,
    load,
    lowest_bit,
    minimum,
    prefetch,
    splat,
    sqrt,
    store,
    where,
)

_CHUNK = 2048  # rows filtered at a time
_ELKAN_COLUMNS = 32
_ELKAN_CLUSTERS = 8
_ELKAN_BYTES = 2**28  # allowed even where the data are smaller


class Moves(NamedTuple):
    """Rows that changed cluster, and where from; valid in each `(start, stop)` of `spans`."""

    rows: Labels
    sources: Labels
    spans: Indices
    total: int


class Assigner:
    """Keeps `labels` at each row's nearest centre, ties to the lowest, as the centres move."""

    def __init__(self, X: Floats, centres: Floats, n_threads: int | None) -> None:
        n, k, width = len(X), len(centres), lane_count(X.dtype)
        self._X, self._centres, self._n_threads = X, centres, thread_count(n_threads)
        self.labels = np.zeros(n, np.int32)
        self.drifts = np.zeros(k)  # callers add to this whenever they move a centre
        self._expiry, self._wear = np.full(n, -np.inf), np.zeros(k)
        self._moved, self._sources = np.empty((2, n), np.int32)
        padded = -(-k // width) * width
        self._travel = np.zeros(padded, X.dtype)
        per_centre = _wants_bound_per_centre(X, k)
        self._lower = aligned_empty((n if per_centre else 0, padded), X.dtype)
        self._upper = np.full(len(self._lower), np.inf)
        self._rounding = float(np.finfo(X.dtype).eps) * (4 + X.shape[1] / 8)
        self._row_cost = row_cost(X, centres)
        self._busy_share = 1.0
        self._spare_scratch: list[tuple] = []

    def forget(self, rows: Indices) -> None:
        """Drop the bounds of rows whose labels the caller has changed."""
        self._expiry[rows] = -np.inf
        if len(self._upper):
            self._upper[rows] = np.inf

    def assign(self) -> Moves:
        _absorb_drifts(self.drifts, self._wear, self._travel, self._rounding)
        # Rows are independent, so blocks may follow the work that the last pass needed.
        cost = (
            self._row_cost * self._busy_share
            + 10
            + 2 * self._lower.shape[1] * bool(self._lower.size)
        )
        blocks = row_blocks(len(self._X), cost)
        results = run_tasks(self._assign_block, blocks, self._n_threads)
        self._busy_share = sum(tiled for _, _, tiled in results) / len(self._X)
        total = sum(stop - start for start, stop, _ in results)
        return Moves(self._moved, self._sources, np.array(results), total)

    def _assign_block(self, block: tuple[int, int]) -> tuple[int, int, int]:
        try:
            scratch = self._spare_scratch.pop()
        except IndexError:
            panel, distances = scratch_for(self._X, self._centres)
            listing = np.empty(_CHUNK + 1, np.intp), np.arange(len(self._centres))
            scratch = panel, distances, empty_panels(1, distances), *listing
        bounds = self._expiry, self._wear, self._lower, self._upper, self._travel, self._rounding
        moves = self._moved, self._sources
        stop, tiled = _assign(
            self._X, self._centres, *block, self.labels, *bounds, *moves, *scratch
        )
        self._spare_scratch.append(scratch)
        return block[0], stop, tiled


def _wants_bound_per_centre(X: Floats, k: int) -> bool:
    affordable = len(X) * k * X.itemsize <= max(_ELKAN_BYTES, X.nbytes)
    return X.shape[1] >= _ELKAN_COLUMNS and k >= _ELKAN_CLUSTERS and affordable


@kernel
def _absorb_drifts(drifts: Floats, wear: Floats, travel: Floats, rounding: float) -> None:
    largest = second = 0.0
    for drift in drifts:
        second = max(second, min(largest, drift))
        largest = max(largest, drift)
    for centre in range(len(drifts)):
        drift = drifts[centre]
        others = second if drift == largest else largest
        wear[centre] = (wear[centre] + (drift + others) * (1 + rounding)) * (1 + 1e-15)
        if drift:
            travel[centre] = (travel[centre] + drift) * (1 + rounding)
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
    lower: Floats,
    upper: Floats,
    travel: Floats,
    rounding: float,
    moved: Labels,
    sources: Labels,
    panel: Floats,
    distances: Floats,
    square: Floats,
    stale: Indices,
    every_centre: Indices,
) -> tuple[int, int]:
    """List moves from position `start`; return where the list ends and the rows tiled."""
    width, k, columns, zero = lanes(X), len(centres), X.shape[1], np.intp(0)
    end, tiled = start, 0
    for chunk in range(start, stop, _CHUNK):
        count = np.intp(0)
        for row in range(np.uintp(chunk), np.uintp(min(chunk + _CHUNK, stop))):
            stale[np.uintp(count)] = row
            count += expiry[row] <= wear[np.uint32(labels[row])]
        if len(lower):
            expired, count = count, np.intp(0)
            for at in range(expired):
                row, was = stale[at], labels[stale[at]]
                now, gap = _by_centre_bounds(X, centres, row, was, lower, upper, travel, rounding)
                if now < 0:
                    stale[count] = row
                    count += 1
                    continue
                labels[row], expiry[row] = now, gap + wear[now]
                moved[end], sources[end] = row, was
                end += now != was
        tiled += count
        for at in range(0, count, width):
            for ahead in range(at + width, min(at + 2 * width, count)):
                for column in range(0, min(columns, 8 * width), width):
                    prefetch(X, stale[ahead] * columns + column)
            gather_panel(X, stale, at, count, panel, zero)
            for centre in range(0, k - TILE_ROWS + 1, TILE_ROWS):
                store_tile(
                    distances, centre * width, width, squared_tile(centres, centre, panel, 0)
                )
            for centre in range(k - k % TILE_ROWS, k):
                store(distances, centre * width, squared_line(centres, centre, panel, 0))
            label, best, second = least_two(distances, k)
            near = sqrt(best) * (1 + rounding)
            store(panel, 0, sqrt(second) * (1 - rounding) - near)
            store(square, 0, label)
            filled = min(width, count - at)
            for position in range(filled):
                row, now = np.uintp(stale[at + position]), np.uint32(square[0, 0, position])
                was = labels[row]
                labels[row], expiry[row] = now, panel[0, 0, position] + wear[now]
                moved[np.uintp(end)], sources[np.uintp(end)] = row, was
                end += now != was
            if len(lower):
                for first in range(0, k, width):
                    gather_panel(distances, every_centre, first, k, square, zero)
                    spare = lane_numbers(X) >= k - first
                    for position in range(filled):
                        bound = sqrt(load(square, position * width)) * (1 - rounding)
                        bound = where(spare, np.inf, bound + load(travel, first) * (1 - 2e-7))
                        store(lower, stale[at + position] * lower.shape[1] + first, bound)
                for position in range(filled):
                    row = stale[at + position]
                    upper[row] = lane(near, position) - np.float64(travel[labels[row]])
                    lower[row, labels[row]] = np.inf
    return end, tiled


@subkernel
def _by_centre_bounds(
    X: Floats,
    centres: Floats,
    row: int,
    label: int,
    lower: Floats,
    upper: Floats,
    travel: Floats,
    rounding: float,
) -> tuple[int, float]:
    """The row's nearest centre and a bound on its lead, or -1 where the tile should decide."""
    if upper[row] == np.inf:
        return -1, 0.0
    width, padded = lanes(X), lower.shape[1]
    bounds = splat(X, np.inf)
    for first in range(0, padded, width):
        bounds = minimum(bounds, load(lower, row * padded + first) - load(travel, first))
    least = lane_min(bounds)
    lead = least - (upper[row] + travel[label])
    if lead > 0:
        return label, lead
    best = _distance(X, row, centres, np.intp(label))
    allowance = len(centres) // 4 + 1  # beyond this the tile is faster than single distances
    for first in range(0, padded if least <= best * (1 + rounding) else 0, width):
        close = load(lower, row * padded + first) - load(travel, first) <= best * (1 + rounding)
        allowance -= int(lane_sum(where(close, splat(X, 1), 0)))
    if allowance < 0:
        return -1, 0.0
    for first in range(0, padded if least <= best * (1 + rounding) else 0, width):
        close = load(lower, row * padded + first) - load(travel, first) <= best * (1 + rounding)
        found = bits(close)
        while found:
            centre = first + lowest_bit(found)
            found &= found - 1
            distance = _distance(X, row, centres, centre)
            if abs(distance - best) <= 2 * rounding * best:
                return -1, 0.0  # only the tile rounds as `predict` does
            if distance < best:
                lower[row, centre] = np.inf
                label, centre, best, distance = centre, label, distance, best
            lower[row, centre] = distance * (1 - rounding) + travel[centre] * (1 - 2e-7)
    upper[row] = best * (1 + rounding) - travel[label]
    return label, (least - best * (1 + rounding) if least > best else -np.inf)


@subkernel
def _distance(X: Floats, row: int, centres: Floats, centre: int) -> float:
    """One distance, with columns in the lanes. There must be a vector's worth of them."""
    width, columns = lanes(X), X.shape[1]
    ours, theirs = row * columns, centre * columns
    even = odd = splat(X, 0)
    column = 0
    while column + 2 * width <= columns:
        first = load(X, ours + column) - load(centres, theirs + column)
        second = load(X, ours + column + width) - load(centres, theirs + column + width)
        even, odd = fma(first, first, even), fma(second, second, odd)
        column += 2 * width
    while column < columns:
        at = min(column, columns - width)
        rest = load(X, ours + at) - load(centres, theirs + at)
        even += where(lane_numbers(X) >= column - at, rest * rest, 0)
        column += width
    return np.float64(np.sqrt(lane_sum(even + odd)))
