"""Each row's nearest centres, and whole tables of distances, from the tile."""

import numpy as np

from covey.engine.arrays import Floats, Labels, aligned_empty, signed
from covey.engine.compiling import kernel, subkernel
from covey.engine.panels import empty_panels, gather_panel
from covey.engine.threads import map_blocks
from covey.engine.tiles import SQUARED, panel_distances
from covey.engine.vectors import (
    lane,
    lane_count,
    lanes,
    load,
    maximum,
    minimum,
    splat,
    where,
)

ROW_OVERHEAD = 200  # reading a row and storing its result, in the units of `row_blocks`


def scratch_for(X: Floats, centres: Floats) -> tuple[Floats, Floats]:
    """One thread's panel of rows, and room for its distances to every centre."""
    return empty_panels(1, X), aligned_empty((len(centres), lane_count(X.dtype)), X.dtype)


def row_cost(X: Floats, centres: Floats) -> float:
    """The cost of comparing one row with every centre."""
    return (len(centres) + 16) * (X.shape[1] + 2) + ROW_OVERHEAD


def nearest_two(
    X: Floats, centres: Floats, metric: int = SQUARED, n_threads: int | None = None
) -> tuple[Labels, Floats, Floats]:
    """Each row's nearest centre (ties to the lowest), its distance, and the runner-up's."""
    centres = np.array(centres, X.dtype, order="C")
    labels, first, second = np.empty(len(X), np.int32), *np.empty((2, len(X)), X.dtype)

    def block(start: int, stop: int) -> None:
        rows, scratch = np.arange(start, stop), scratch_for(X, centres)
        _nearest_two(X, rows, centres, metric, *scratch, labels, first, second)

    map_blocks(block, len(X), row_cost(X, centres), n_threads)
    return labels, first, second


def distance_table(
    X: Floats, centres: Floats, metric: int = SQUARED, n_threads: int | None = None
) -> Floats:
    """The `(rows, centres)` matrix of distances."""
    centres = np.array(centres, X.dtype, order="C")
    table = np.empty((len(X), len(centres)), X.dtype)

    def block(start: int, stop: int) -> None:
        _fill_table(X, np.arange(start, stop), centres, metric, *scratch_for(X, centres), table)

    map_blocks(block, len(X), row_cost(X, centres) + 30 * len(centres), n_threads)
    return table


@subkernel
def least_two(distances: Floats, count: int) -> tuple:
    """Over the first `count` vectors, each lane's arg-min, least and second least value."""
    best = second = splat(distances, np.inf)
    label, centre = splat(distances, 0), splat(distances, 0)
    for position in range(count):
        distance = load(distances, position * lanes(distances))
        label = where(distance < best, centre, label)
        second = minimum(second, maximum(best, distance))
        best = minimum(best, distance)
        centre += 1
    return label, best, second


@kernel
def _nearest_two(
    X: Floats,
    rows: np.ndarray,
    centres: Floats,
    metric: int,
    panel: Floats,
    distances: Floats,
    labels: Labels,
    first: Floats,
    second: Floats,
) -> None:
    width, zero = lanes(X), signed(0)
    for at in range(0, len(rows), width):
        gather_panel(X, rows, at, len(rows), panel, zero)
        panel_distances(centres, zero, len(centres), panel, zero, metric, distances, zero, width)
        label, best, runner_up = least_two(distances, len(centres))
        for position in range(min(width, len(rows) - at)):
            row = rows[at + position]
            labels[row] = lane(label, position)
            first[row], second[row] = lane(best, position), lane(runner_up, position)


@kernel
def _fill_table(
    X: Floats,
    rows: np.ndarray,
    centres: Floats,
    metric: int,
    panel: Floats,
    distances: Floats,
    table: Floats,
) -> None:
    width, zero = lanes(X), signed(0)
    for at in range(0, len(rows), width):
        gather_panel(X, rows, at, len(rows), panel, zero)
        panel_distances(centres, zero, len(centres), panel, zero, metric, distances, zero, width)
        for position in range(min(width, len(rows) - at)):
            row = rows[at + position]
            for centre in range(len(centres)):
                table[row, centre] = distances[centre, position]
