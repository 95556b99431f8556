"""Greedy k-means++ (Arthur and Vassilvitskii, 2007), with one tile of candidates a step."""

import numpy as np

from covey.engine.arrays import Floats, Indices, aligned_empty
from covey.engine.compiling import kernel, subkernel
from covey.engine.coreset import coreset
from covey.engine.panels import pack
from covey.engine.tiles import TILE_ROWS, squared_line, squared_tile
from covey.engine.vectors import lane_sum, lanes, load, minimum, store

_SAMPLE_ROWS = 32_768
_COST_PER_CALL = 3e9


def plusplus(
    X: Floats, k: int, weights: Floats, rng: np.random.Generator, n_threads: int | None = None
) -> Floats:
    """`k` well-spread rows; of a coreset, if `X` is large."""
    rows, weights = coreset(X, weights, max(_SAMPLE_ROWS, 10 * k), rng, n_threads)
    panels = pack(X, rows)
    return X[rows[np.resize(spread_rows(panels, lane_weights(weights, panels), k, rng), k)]]


def lane_weights(weights: Floats, panels: Floats) -> Floats:
    """One weight for each lane of `panels`, the largest being 1 and spare lanes 0."""
    padded = aligned_empty((len(panels) * panels.shape[2],), panels.dtype)
    padded[: len(weights)] = np.maximum(weights / weights.max(), 1e-9)  # or sums lose it
    padded[len(weights) :] = 0
    return padded


def spread_rows(panels: Floats, weights: Floats, k: int, rng: np.random.Generator) -> Indices:
    """Up to `k` distinct packed rows: fewer only if there are no more."""
    width = panels.shape[2]
    errors, panel_errors = weights.copy(), weights.reshape(-1, width).sum(axis=1, dtype=float)
    candidates = np.empty((TILE_ROWS, panels.shape[1]), panels.dtype)
    chosen, draws = np.full(k, -1), rng.random((k, TILE_ROWS))
    scratch = candidates, np.empty(TILE_ROWS, np.intp), np.empty((TILE_ROWS, width), panels.dtype)
    steps = max(1, int(_COST_PER_CALL / (panels.size * TILE_ROWS)))
    for first in range(0, k, steps):
        stop = min(first + steps, k)
        _add_centres(panels, weights, draws, first, stop, errors, panel_errors, *scratch, chosen)
    return chosen[chosen >= 0]


@subkernel
def draw_row(errors: Floats, panel_errors: Floats, target: float) -> int:
    """The row at which the running sum of `errors` passes `target`; never one with no error."""
    found = 0
    for panel in range(len(panel_errors)):
        if panel_errors[panel] > 0:
            found = panel
            if target < panel_errors[panel]:
                break
            target -= panel_errors[panel]
    start = found * lanes(errors)
    for row in range(start, start + lanes(errors)):
        if errors[row] > 0:
            found = row
            target -= errors[row]
            if target < 0:
                break
    return found


@kernel
def _add_centres(
    panels: Floats,
    weights: Floats,
    draws: Floats,
    first: int,
    stop: int,
    errors: Floats,
    panel_errors: Floats,
    candidates: Floats,
    candidate_rows: Indices,
    totals: Floats,
    chosen: Indices,
) -> None:
    width = lanes(panels)
    for step in range(first, stop):
        total = 0.0
        for error in panel_errors:
            total += error
        if total == 0:
            return
        for slot in range(TILE_ROWS):
            row = candidate_rows[slot] = draw_row(errors, panel_errors, draws[step, slot] * total)
            for column in range(panels.shape[1]):
                candidates[slot, column] = panels[row // width, column, row % width]
            store(totals, slot * width, load(weights, 0) * 0)
        for panel in range(len(panels) if step else 0):  # the first centre is simply drawn
            tile = squared_tile(candidates, 0, panels, panel)
            weight, error = load(weights, panel * width), load(errors, panel * width)
            for slot in range(TILE_ROWS):
                left = minimum(tile[slot] * weight, error)
                store(totals, slot * width, load(totals, slot * width) + left)
        best = 0
        for slot in range(TILE_ROWS):
            if lane_sum(load(totals, slot * width)) < lane_sum(load(totals, best * width)):
                best = slot
        chosen[step] = candidate_rows[best]
        for panel in range(len(panels)):
            left = squared_line(candidates, best, panels, panel) * load(weights, panel * width)
            if step:
                left = minimum(left, load(errors, panel * width))
            store(errors, panel * width, left)
            panel_errors[panel] = lane_sum(left)
