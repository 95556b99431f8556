"""What the kinds of bounds share: labels, drifts, blocks of rows and the list of moves."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Floats, Indices, Labels
from covey.engine.nearest import row_cost
from covey.engine.threads import row_blocks, run_tasks

_THREADED_COST = 1.6e7  # a shorter pass ends before a second thread has woken


class Moves(NamedTuple):
    """Rows that changed cluster, and where from; valid in each `(start, stop)` of `spans`."""

    rows: Labels
    sources: Labels
    spans: Indices
    total: int


class Assigner(ABC):
    """Keeps `labels` at each row's nearest centre, ties to the lowest, as the centres move."""

    idle_row_cost: float  # of finding that a row needs no distances

    def __init__(self, X: Floats, centres: Floats, n_threads: int) -> None:
        self.X, self.centres, self._n_threads = X, centres, n_threads
        self.labels = np.full(len(X), 0, np.int32)  # lazily zeroed pages would fault twice
        self.drifts = np.zeros(len(centres))  # callers add to this whenever they move a centre
        self.moved, self.sources = np.empty((2, len(X)), np.int32)
        self._full_cost, self._busy_share = row_cost(X, centres), 1.0
        self._spare_scratch: list[tuple] = []

    def assign(self) -> Moves:
        self.absorb_drifts()
        # Rows are independent, so blocks may follow the work that the last pass needed.
        n, cost = len(self.X), self._full_cost * self._busy_share + self.idle_row_cost
        blocks = row_blocks(n, cost) if n * cost > _THREADED_COST else [(0, n)]
        results = run_tasks(self._run_block, blocks, self._n_threads)
        self._busy_share = sum(busy for _, _, busy in results) / n
        total = sum(stop - start for start, stop, _ in results)
        return Moves(self.moved, self.sources, np.array(results), total)

    def _run_block(self, block: tuple[int, int]) -> tuple[int, int, int]:
        try:
            scratch = self._spare_scratch.pop()
        except IndexError:
            scratch = self.new_scratch()
        stop, busy = self.assign_block(*block, scratch)
        self._spare_scratch.append(scratch)
        return block[0], stop, busy

    def agree_with_predict(self) -> None:  # noqa: B027
        """After the last pass, round close calls as `predict` does, if passes were more exact."""

    @abstractmethod
    def forget(self, rows: Indices) -> None:
        """Drop the bounds of rows whose labels the caller has changed."""

    @abstractmethod
    def absorb_drifts(self) -> None:
        """Take `drifts` into account, and zero them."""

    @abstractmethod
    def new_scratch(self) -> tuple:
        """One thread's working arrays."""

    @abstractmethod
    def assign_block(self, start: int, stop: int, scratch: tuple) -> tuple[int, int]:
        """List moves from position `start`. Returns where they end, and the work in whole rows."""
