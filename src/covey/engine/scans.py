"""One indexed row against every leaf, for methods that must take the rows one at a time."""

from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Floats, aligned_empty
from covey.engine.compiling import subkernel
from covey.engine.distances.codes import Code, any_panel_distances, is_plain
from covey.engine.panels import pack
from covey.engine.tree import Index


class Scan(NamedTuple):
    """Pass these to a kernel one by one: it then compiles only the route that it needs."""

    points: Floats  # the rows, leaf by leaf
    queries: Floats  # for `leaf_distances`: `points`, or room for one row of a table
    panels: Floats | None
    code: Code


def scan_of(index: Index, X: Floats) -> Scan:
    if is_plain(index.code):
        points = X.take(index.order, axis=0).astype(np.float64, copy=False)
        return Scan(points, points, None, index.code)
    table = aligned_empty((1, index.tree.rows.size), np.float64)
    table.fill(np.inf)
    panels = pack(index.scanned.astype(np.float64, copy=False))
    return Scan(X.astype(np.float64, copy=False), table, panels, index.code)


@subkernel
def as_query(place: int, points: Floats, queries: Floats, panels: Floats | None, code: Code) -> int:
    """The row of `queries` that stands for `points[place]`. Ignore its spare lanes."""
    if panels is None:
        return place
    width = panels.shape[2]
    for panel in range(len(panels)):
        any_panel_distances(
            points, place, place + 1, panels, panel, code, queries, panel * width, width
        )
    return 0
