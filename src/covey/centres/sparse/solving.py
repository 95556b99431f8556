"""The search on sparse rows: Lloyd's iteration, Hartigan's moves, and the population."""

import math
import time
from typing import Any

import numpy as np

from covey.centres.exploring import BUDGETS, Budget, draw, explore
from covey.centres.population import Candidate
from covey.centres.solution import Solution
from covey.centres.sparse.comparing import SparseFrame
from covey.centres.sparse.sweeps import SparseSums
from covey.engine.arrays import Floats, Indices, Labels
from covey.engine.numbering import renumber

MAX_CENTRE_ENTRIES = 400_000_000
_SEED_ROWS, _SEED_TRIALS = 2048, 8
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
    space.by_size = start is None
    centres = None if start is None else np.asarray(start, float)
    if effort == "lloyd":
        centres = space.lloyd(X[space.seeds(rng)[0]].toarray() if centres is None else centres)
    else:
        centres = space.fresh(rng) if centres is None else centres
        centres = explore(space, centres, _BUDGETS[effort], rng, 1, deadline).centres
    labels, losses, _ = space.nearest_two(centres)
    return Solution(centres, labels, float((weights * losses).sum()), space.n_iter)


class _SparseSpace(SparseFrame):
    by_size = False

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
        self.pass_cost = 3 * len(weights) * self.row_cost(k) + 10 * k * X.shape[1]
        self.total = float((self.weights * self.rows.norms).sum())

    def fresh(self, rng: np.random.Generator) -> Floats:
        """Well-spread rows; or, if rows are too unlike to stand for others, a random partition."""
        chosen, error = self.seeds(rng)
        if error < (0.5 if self.spherical else 1) * self.total:
            return self.X[chosen].toarray()
        return self._means((rng.permutation(len(self.weights)) % self.k).astype(np.int32))

    def seeds(self, rng: np.random.Generator) -> tuple[list[int], float]:
        """Rows chosen by greedy k-means++ on a sample, and about the cost that they leave."""
        sample = self.present
        if len(sample) > max(_SEED_ROWS, 40 * self.k):
            sample = np.sort(rng.choice(sample, max(_SEED_ROWS, 40 * self.k), replace=False))
        weights, errors, chosen = self.weights[sample], np.full(len(sample), np.inf), []
        # A step's trials are clusters of one row, which then leaves again.
        sums, nowhere = self.empty_sums(_SEED_TRIALS), np.full(len(self.weights), -1, np.int32)
        labels, slots = nowhere.copy(), nowhere.copy()
        for step in range(self.k):
            odds = weights * errors if step and errors.any() else weights
            trials = np.unique(sample[draw(odds, rng, _SEED_TRIALS if step else 1)])
            slots[trials] = np.arange(len(trials))
            self.move(trials, sums, labels, slots)
            distances = self.compare(sums, listed=sample, keep=len(trials))[1][sample, 2:]
            self.move(trials, sums, labels, nowhere)
            left = np.minimum(distances, errors[:, None])
            best = np.einsum("i,ij->j", weights, left).argmin()
            chosen.append(trials[best])
            errors = left[:, best]
        return chosen, np.average(errors, weights=weights) * self.weights.sum()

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
            moved = self.move(
                np.flatnonzero((targets != labels) & (labels >= 0)), sums, labels, targets
            )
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
            moved = self.move(movers, sums, labels)
            if len(movers) < len(listed) // 8:
                self._settle_borders(least, movers, sums, labels)
            previous, cost = cost, self._cost(sums)
            enough = self.tol * cost / 2
            if not moved or previous - cost < enough or time.monotonic() > self.deadline:
                break
        if self.by_size:  # which saves labelling the rows again when the clusters are numbered
            labels = renumber(labels, np.argsort(-sums.masses[: self.k]))
        return Candidate(self._means(labels), max(cost, 0))

    def _settle_borders(
        self, least: Floats, movers: Indices, sums: SparseSums, labels: Labels
    ) -> None:
        """Further sweeps over the few rows that were close calls, where most next moves are."""
        margins = least[self.present, 1] - least[self.present, 0]
        count = min(4 * len(movers), len(margins) - 1)
        border = np.union1d(self.present[np.argpartition(margins, count)[:count]], movers)
        for _ in range(min(len(margins) // (2 * len(border) + 1), 20)):
            if self.move(border, sums, labels) <= len(movers) // 8:
                break

    def _partition(self, centres: Floats) -> tuple[Labels, SparseSums]:
        """The rows' nearest centres, with no cluster empty, and the sums of that partition."""
        labels, sums = self._gathered(self.nearest_two(centres)[0])
        self._refill(sums, labels)
        self.n_iter = 1
        return labels, sums

    def _gathered(self, targets: Labels) -> tuple[Labels, SparseSums]:
        labels, sums = np.full(len(targets), -1, np.int32), self.empty_sums(self.k)
        self.move(self.present, sums, labels, targets)
        return labels, sums

    def _refill(self, sums: SparseSums, labels: Labels) -> None:
        """Give each empty cluster the worst-fitted row that is not on a centre."""
        for cluster in np.flatnonzero(sums.counts[: self.k] == 0):
            losses = self.compare(sums)[1][:, 0]
            losses[(labels < 0) | (losses <= 1e-12 * self.rows.norms)] = 0
            if not losses.any():
                return
            worst = np.array([losses.argmax()])
            self.move(worst, sums, labels, np.full(len(labels), cluster, np.int32))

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
