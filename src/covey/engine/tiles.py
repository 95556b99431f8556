"""The distance tile: several rows against one panel, held in registers.

Distances come from direct differences, never from |x|² - 2x·y + |y|², so they keep their digits
however far the data lie from the origin. A pair's value does not depend on its place in a tile
or on which of the two is in the panel.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from covey.engine.arrays import Floats
from covey.engine.compiling import subkernel
from covey.engine.vectors import (
    Vector,
    broadcast,
    call_llvm,
    element_pointer,
    load_from,
    pick,
    store,
    store_to,
)

TILE_ROWS = 8  # enough independent sums to keep the arithmetic units busy

# Metric codes. Each has a step, which folds one column's differences into a running value.
SQUARED, MANHATTAN, CHEBYSHEV = range(3)

Step = Callable[[Any, Any, Any, Any], Any]


def _add_square(builder: Any, total: Any, first: Any, second: Any) -> Any:
    difference = builder.fsub(first, second)
    return call_llvm(builder, "fmuladd", difference, difference, total)


def _add_gap(builder: Any, total: Any, first: Any, second: Any) -> Any:
    return builder.fadd(total, call_llvm(builder, "fabs", builder.fsub(first, second)))


def _keep_largest_gap(builder: Any, total: Any, first: Any, second: Any) -> Any:
    return pick(builder, ">", total, call_llvm(builder, "fabs", builder.fsub(first, second)))


def tile_of(step: Step, height: int) -> Any:
    """An intrinsic `(points, first, panels, panel)` for `height` rows of `points` from `first`.

    It returns a vector of distances to the panel's rows: a tuple of them if `height` exceeds 1.
    """

    @intrinsic
    def tile(typing: Any, points: Any, first: Any, panels: Any, panel: Any) -> Any:
        vector = Vector(panels.dtype)
        result = vector if height == 1 else types.UniTuple(vector, height)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            whole = args[1].type
            shape = context.make_array(points)(context, builder, args[0]).shape
            columns = builder.extract_value(shape, 1)

            def start(kind: Any, array: Any, index: Any, stride: int, span: int) -> Any:
                at = builder.mul(builder.mul(index, columns), whole(stride))
                size = builder.mul(columns, whole(span))
                return element_pointer(context, builder, kind, array, at, size)

            top = start(points, args[0], args[1], 1, height)
            rows = [builder.gep(top, [builder.mul(columns, whole(row))]) for row in range(height)]
            packed = start(panels, args[2], args[3], vector.count, vector.count)
            totals = [cgutils.alloca_once_value(builder, vector.llvm(None)) for _ in rows]
            with cgutils.for_range(builder, columns) as loop:
                at = builder.mul(loop.index, whole(vector.count))
                theirs = load_from(builder, builder.gep(packed, [at]), vector)
                for row, total in zip(rows, totals, strict=True):
                    ours = builder.load(builder.gep(row, [loop.index]))
                    ours = broadcast(builder, ours, vector.count)
                    builder.store(step(builder, builder.load(total), theirs, ours), total)
            values = [builder.load(total) for total in totals]
            return values[0] if height == 1 else context.make_tuple(builder, result, values)

        if points.layout != "C" or points.dtype != panels.dtype:
            return None
        return result(points, types.intp, panels, types.intp), emit

    return tile


squared_tile, squared_line = tile_of(_add_square, TILE_ROWS), tile_of(_add_square, 1)
_manhattan_tile, _manhattan_line = tile_of(_add_gap, TILE_ROWS), tile_of(_add_gap, 1)
_chebyshev_tile = tile_of(_keep_largest_gap, TILE_ROWS)
_chebyshev_line = tile_of(_keep_largest_gap, 1)


@subkernel
def panel_distances(
    points: Floats,
    start: int,
    stop: int,
    panels: Floats,
    panel: int,
    metric: int,
    out: Floats,
    at: int,
    stride: int,
) -> None:
    """Store the distances from each of `points[start:stop]` to one panel's rows.

    Each point gives one vector. The first goes to flat position `at` of `out`, and the others
    follow every `stride` elements.
    """
    while start + TILE_ROWS <= stop:
        if metric == SQUARED:
            tile = squared_tile(points, start, panels, panel)
        elif metric == MANHATTAN:
            tile = _manhattan_tile(points, start, panels, panel)
        else:
            tile = _chebyshev_tile(points, start, panels, panel)
        store_tile(out, at, stride, tile)
        start, at = start + TILE_ROWS, at + TILE_ROWS * stride
    while start < stop:
        if metric == SQUARED:
            line = squared_line(points, start, panels, panel)
        elif metric == MANHATTAN:
            line = _manhattan_line(points, start, panels, panel)
        else:
            line = _chebyshev_line(points, start, panels, panel)
        store(out, at, line)
        start, at = start + 1, at + stride


@intrinsic
def store_tile(typing: Any, out: Any, at: Any, stride: Any, tile: Any) -> Any:
    """Store a tile's vectors from flat position `at`, one every `stride` elements."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        array, at, stride, values = args
        for value in cgutils.unpack_tuple(builder, values):
            span = at.type(tile.dtype.count)
            store_to(builder, element_pointer(context, builder, out, array, at, span), value)
            at = builder.add(at, stride)

    return types.void(out, types.intp, types.intp, tile), emit
