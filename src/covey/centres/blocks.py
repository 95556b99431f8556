"""Rows as blocks, over which a pass maps a function. Only its small results are kept."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from covey.engine.arrays import Floats
from covey.engine.panels import pack
from covey.engine.threads import row_blocks, run_tasks
from covey.engine.vectors import lane_count

Result = TypeVar("Result")

LANES = lane_count(np.float64)
PANEL_GROUP = 4  # blocks hold whole groups of panels, so that a tile may span a group


class Block(NamedTuple):
    """Float64 rows as panels. Spare lanes repeat the last row, with weight 0."""

    panels: Floats
    weights: Floats
    n_rows: int

    def rows(self) -> Floats:
        """The rows, unpacked."""
        unpacked = np.ascontiguousarray(self.panels.swapaxes(1, 2))
        return unpacked.reshape(len(self.weights), -1)[: self.n_rows]


def make_block(X: Floats, weights: Floats | None = None) -> Block:
    """A block of at least one row."""
    padded = np.zeros(len(X) + -len(X) % (LANES * PANEL_GROUP))
    padded[: len(X)] = 1 if weights is None else weights
    rows = np.minimum(np.arange(len(padded)), len(X) - 1)
    return Block(pack(np.require(X, np.float64, "CW"), rows), padded, len(X))


class Rows(Protocol):
    """Where the blocks live: in memory, on disk or on other machines."""

    def map(self, function: Callable[[Block], Result]) -> list[Result]:
        """`function(block)` for each block, in order. The function can be pickled."""


class RowsInMemory:
    """An array, packed once. `k` is about how many centres a pass compares with each row."""

    def __init__(
        self, X: Floats, weights: Floats | None, k: int, n_threads: int | None = None
    ) -> None:
        def block(span: tuple[int, int]) -> Block:
            rows = slice(*span)
            return make_block(X[rows], None if weights is None else weights[rows])

        self.n_threads = n_threads
        self.blocks = run_tasks(block, row_blocks(len(X), k * (X.shape[1] + 8)), n_threads)

    def map(self, function: Callable[[Block], Result]) -> list[Result]:
        return run_tasks(function, self.blocks, self.n_threads)
