"""Whole tables of raw distances under any code."""

import numpy as np

from covey.engine.arrays import Floats, aligned_empty
from covey.engine.compiling import kernel
from covey.engine.distances.codes import Code, any_panel_distances, is_plain
from covey.engine.threads import map_blocks
from covey.engine.vectors import lanes

_STRIP = 16  # rows filled together, so that writes stay in a few cache lines


def pair_cost(points: Floats, code: Code) -> float:
    """The cost of one distance, in the units of `row_blocks`."""
    return (points.shape[1] + 4) * (1 if is_plain(code) else 8 if code < 0 else 40)


def raw_table(
    points: Floats, panels: Floats, count: int, code: Code, n_threads: int | None = None
) -> Floats:
    """Raw distances from each of `points` to the first `count` rows of `panels`."""
    table = np.empty((len(points), count), points.dtype)

    def block(start: int, stop: int) -> None:
        edge = aligned_empty((_STRIP, panels.shape[2]), points.dtype)
        _fill(points, start, stop, panels, code, edge, table)

    map_blocks(block, len(points), count * (pair_cost(points, code) + 20), n_threads)
    return table


@kernel
def _fill(
    points: Floats, start: int, stop: int, panels: Floats, code: Code, edge: Floats, table: Floats
) -> None:
    width, count = lanes(points), table.shape[1]
    whole = count // width
    for top in range(start, stop, _STRIP):
        end = min(top + _STRIP, stop)
        for panel in range(whole):
            at = top * count + panel * width
            any_panel_distances(points, top, end, panels, panel, code, table, at, count)
        if whole * width < count:
            any_panel_distances(points, top, end, panels, whole, code, edge, np.intp(0), width)
            for row in range(top, end):
                for column in range(whole * width, count):
                    table[row, column] = edge[row - top, column - whole * width]
