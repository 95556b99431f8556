"""The search on sparse rows: Lloyd's iteration, Hartigan's moves, and the population."""

import math
import time
from typing import Any

import numpy as np
from scipy import sparse

from covey.centres.exploring import BUDGETS, Budget, explore
from covey.centres.population import Candidate
from covey.centres.solution import Solution
from covey.centres.sparse.comparing import NO_LABELS, SparseFrame
from covey.centres.sparse.sweeps import SparseSums, move_rows
from covey.engine.arrays import Floats, Indices, Labels
from covey.engine.threads import row_blocks

MAX_CENTRE_ENTRIES = 400_000_000
_SEED_ROWS, _SEED_TRIALS = 4096, 6
_BUDGETS = BUDGETS | {"balanced": Budget(6, 8, 60, 1e7)}


def sparse_kmeans(
    X: Any,
    k: int,
    weights: Floats,
    rng: np.random.Generator,
    *,
    effort: str = "balanced",
    start: Floats | None = None,
    max_iter: int = 300,
    tol: float = 1e-4,
    deadline: float = math.inf,
    spherical: bool = False,
    n_threads: int | None = None,
) -> Solution:
    """`kmeans` for a checked sparse matrix. If `spherical`, rows with weight have length 1."""
    if k * X.shape[1] > MAX_CENTRE_ENTRIES:
        raise ValueError(
            f"{k} centres of {X.shape[1]:,} columns exceed the limit of {MAX_CENTRE_ENTRIES:,} "
            "entries. Drop rare columns, or reduce them with TruncatedSVD."
        )
    space = _SparseSpace(X, weights, k, spherical, max_iter, tol, deadline, n_threads)
    centres = space.fresh(rng) if start is None else np.asarray(start, float)
    if effort == "lloyd":
        centres = space.lloyd(centres)
    else:
        centres = explore(space, centres, _BUDGETS[effort], rng, 1, deadline).centres
    labels, losses, _ = space.nearest_two(centres)
    return Solution(centres, labels, float((weights * losses).sum()), space.n_iter)


class _SparseSpace(SparseFrame):
    def __init__(
        self,
        X: Any,
        weights: Floats,
        k: int,
        spherical: bool,
        max_iter: int,
        tol: float,
        deadline: float,
        n_threads: int | None,
    ) -> None:
        # Weights of at most 1 keep squared sums from overflowing.
        super().__init__(X, weights / weights.max(), spherical, n_threads)
        self.X, self.k, self.max_iter, self.tol, self.deadline = X, k, max_iter, tol, deadline
        self.present, self.n_iter = np.flatnonzero(self.weights), 0
        self.pass_cost = len(weights) * self.row_cost(k) + 10 * k * X.shape[1]
        self.total = float((self.weights * self.rows.norms).sum())

    def fresh(self, rng: np.random.Generator) -> Floats:
        """Greedy k-means++ on a sample. Each step reads only the columns that its trials use."""
        sample = self.present
        if len(sample) > max(_SEED_ROWS, 10 * self.k):
            sample = np.sort(rng.choice(sample, max(_SEED_ROWS, 10 * self.k), replace=False))
        starts, columns, values, norms, weights = self.rows
        rows = sparse.csr_array((values, columns, starts), (len(norms), len(self.used) or 1))[
            sample
        ]
        by_column, norms, weights = rows.T.tocsr(), norms[sample], weights[sample]
        chosen, errors = [], np.full(len(sample), np.inf)
        for step in range(self.k):
            odds = weights * errors if step and errors.any() else weights
            trials = rng.choice(len(sample), _SEED_TRIALS if step else 1, p=odds / odds.sum())
            distances = norms[trials, None] + norms - 2 * (rows[trials] @ by_column).toarray()
            left = np.clip(distances, 0, errors)
            best = (left * weights).sum(1).argmin()
            chosen.append(sample[trials[best]])
            errors = left[best]
        return self.X[chosen].toarray()

    def centre_on(self, row: int) -> Floats:
        return self.X[[row]].toarray()[0]

    def nearest_two(self, centres: Floats) -> tuple[Labels, Floats, Floats]:
        labels, least = self.compare(self.sums_of(centres))
        return labels, least[:, 0], least[:, 1]

    def lloyd(self, centres: Floats) -> Floats:
        labels, sums = self._partition(centres)
        cost = math.inf
        for self.n_iter in range(2, self.max_iter + 1):  # noqa: B020
            targets = self.compare(sums)[0]
            moved = self._move(self._differing(targets, labels), targets, sums, labels)
            self._refill(sums, labels)
            previous, cost = cost, self._cost(sums)
            # About the gain at which the centres' squared shifts sum to `tol` variances.
            enough = self.tol * cost / (self.k * self.n_columns)
            if not moved or previous - cost < enough or time.monotonic() > self.deadline:
                break
        return self._means(labels)

    def improved(self, centres: Floats) -> Candidate:
        """Hartigan's moves. With many columns a row holds on to its own centre, and Lloyd sticks.

        Threads find the rows worth moving. These are then judged again, and moved, one by one.
        """
        labels, sums = self._partition(centres)
        cost, listed = self._cost(sums), self.present
        for self.n_iter in range(2, self.max_iter + 1):  # noqa: B020
            targets, least = self.compare(sums, listed=listed, owners=labels)
            movers = listed[targets[listed] != labels[listed]]
            moved = self._move(movers, NO_LABELS, sums, labels)
            if len(movers) < len(listed) // 8:
                self._settle_borders(least, movers, sums, labels)
            previous, cost = cost, self._cost(sums)
            enough = self.tol * cost / 10
            if not moved or previous - cost < enough or time.monotonic() > self.deadline:
                break
        return Candidate(self._means(labels), max(cost, 0))

    def _settle_borders(
        self, least: Floats, movers: Indices, sums: SparseSums, labels: Labels
    ) -> None:
        """Further sweeps over the few rows that were close calls, where most next moves are."""
        margins = least[self.present, 1] - least[self.present, 0]
        count = min(4 * len(movers), len(margins) - 1)
        border = np.union1d(self.present[np.argpartition(margins, count)[:count]], movers)
        for _ in range(min(len(margins) // (2 * len(border) + 1), 20)):
            if self._move(border, NO_LABELS, sums, labels) <= len(movers) // 8:
                break

    def _partition(self, centres: Floats) -> tuple[Labels, SparseSums]:
        """The rows' nearest centres, with no cluster empty, and the sums of that partition."""
        labels, sums = self._gathered(self.nearest_two(centres)[0])
        self._refill(sums, labels)
        self.n_iter = 1
        return labels, sums

    def _gathered(self, targets: Labels) -> tuple[Labels, SparseSums]:
        labels, sums = np.full(len(targets), -1, np.int32), self.empty_sums(self.k)
        self._move(self.present, targets, sums, labels)
        return labels, sums

    def _differing(self, targets: Labels, labels: Labels) -> Indices:
        return np.flatnonzero((targets != labels) & (labels >= 0))

    def _move(self, listed: Indices, targets: Labels, sums: SparseSums, labels: Labels) -> int:
        scratch = self.spherical, np.empty(len(sums.masses))
        return sum(
            move_rows(self.rows, listed[start:stop], targets, sums, *scratch, labels)
            for start, stop in row_blocks(len(listed), self.row_cost(self.k))
        )

    def _refill(self, sums: SparseSums, labels: Labels) -> None:
        """Give each empty cluster the worst-fitted row that is not on a centre."""
        for cluster in np.flatnonzero(sums.counts[: self.k] == 0):
            losses = self.compare(sums)[1][:, 0]
            losses[(labels < 0) | (losses <= 1e-12 * self.rows.norms)] = 0
            if not losses.any():
                return
            worst = np.array([losses.argmax()])
            self._move(worst, np.full(len(labels), cluster, np.int32), sums, labels)

    def _cost(self, sums: SparseSums) -> float:
        filled = sums.counts > 0
        squares = sums.squares[filled]
        explained = np.sqrt(squares) if self.spherical else squares / sums.masses[filled]
        return self.total - float(explained.sum())

    def _means(self, labels: Labels) -> Floats:
        """Centres from fresh sums, which are free of the rounding that moves leave behind."""
        sums = self._gathered(labels)[1]
        centres, empty = self.centres_of(sums, self.k), sums.counts[: self.k] == 0
        centres[empty] = centres[sums.counts.argmax()]
        return centres
