"""CLIQUE (Agrawal, Gehrke, Gunopulos and Raghavan, 1998): dense units in subspaces."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np

from covey.engine.arrays import Floats, Indices, Labels
from covey.engine.checks import check_count, check_number, check_weights
from covey.engine.numbering import renumber
from covey.engine.threads import run_tasks
from covey.estimator import Clusterer

MAX_COLUMNS = 200
_MAX_UNITS = 4_000_000  # in one subspace
_ALMOST = 0.5  # of the threshold
_REACH = 2  # units
_CONTRAST = 2  # how many times denser than their surroundings rows must be to stand out


class Subspace(NamedTuple):
    """Some columns, and the dense units there with the number of the group that each is in."""

    columns: tuple[int, ...]
    units: Indices
    groups: Labels


class CLIQUE(Clusterer):
    """Finds clusters that are dense in only some of the columns.

    Clusters of different subspaces overlap; `subspaces_` holds them all and `members` gives their
    rows. `labels_` is a flat choice: the subspace that tells most rows apart comes first, and
    others add clusters of rows that are still unlabelled.

    Parameters
    ----------
    n_intervals : int or None
        Equal parts of each column's range. None is 10 to 20, growing with the rows.
    threshold : float or None
        A unit is dense if it holds more than this share of the rows. None is twice the share of
        a unit of two uniform columns.
    max_dimensions : int
        The most columns in a subspace.
    max_subspaces : int
        Subspaces kept of each size above one column: those whose dense units hold most rows.
    n_threads : int or None

    Attributes
    ----------
    subspaces_ : list of `Subspace`
    cluster_columns_ : for each flat cluster, the columns in which it was found
    origin_, cell_size_ : row x lies in the intervals `floor((x - origin_) / cell_size_)`
    n_intervals_, threshold_, labels_, n_clusters_
    """

    def __init__(
        self,
        *,
        n_intervals: int | None = None,
        threshold: float | None = None,
        max_dimensions: int = 4,
        max_subspaces: int = 50,
        n_threads: int | None = None,
    ) -> None:
        self.n_intervals = n_intervals
        self.threshold = threshold
        self.max_dimensions = max_dimensions
        self.max_subspaces = max_subspaces
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        rows = self._training_rows(X)
        weights = check_weights(sample_weight, len(rows))
        self._lay_grid(rows, weights > 0)
        intervals, shares = self._intervals(rows), weights / weights.sum()
        found = list(self._dense_subspaces(intervals, shares))
        self.subspaces_ = [subspace for subspace, _ in found]
        self.maps_: list[tuple[tuple[int, ...], Labels]] = []
        columns: list[tuple[int, ...]] = []
        labels = np.full(len(rows), -1, np.int32)
        for subspace, units in _in_order_of_merit(found, self.threshold_):
            cells = self._cells(intervals, subspace.columns)
            held = np.bincount(units.flat[cells] + 1, shares, units.max() + 2)[1:]
            fresh = np.bincount(units.flat[cells] + 1, shares * (labels < 0), len(held) + 1)[1:]
            if len(taken := np.flatnonzero(fresh > 0.75 * held)):
                units = renumber(units, taken)
                units[units >= 0] += len(columns)
                labels = np.where(labels < 0, units.flat[cells], labels)
                self.maps_.append((subspace.columns, units))
                columns += [subspace.columns] * len(taken)
            if shares[labels < 0].sum() <= self.threshold_:
                break
        order = self._store_labels(labels, rows, weights)
        self.maps_ = [(where, renumber(units, order)) for where, units in self.maps_]
        self.cluster_columns_ = [columns[cluster] for cluster in order]
        return self

    def predict(self, X: Any) -> Labels:
        """Each row's flat cluster, or -1."""
        intervals = self._intervals(self._new_rows(X))
        labels = np.full(intervals.shape[1], -1, np.int32)
        for columns, units in self.maps_:
            labels = np.where(labels < 0, units.flat[self._cells(intervals, columns)], labels)
        return labels

    def members(self, X: Any, subspace: Subspace) -> Labels:
        """Each row's group of dense units in one of `subspaces_`, or -1."""
        units = np.full(self._shape(subspace.columns), -1, np.int32)
        units[tuple(subspace.units.T + 1)] = subspace.groups
        return units.flat[self._cells(self._intervals(self._new_rows(X)), subspace.columns)]

    def _lay_grid(self, X: Floats, counted: np.ndarray) -> None:
        if X.shape[1] > MAX_COLUMNS:
            raise ValueError(
                f"X has {X.shape[1]} columns, and CLIQUE takes at most {MAX_COLUMNS}. Use HDBSCAN, "
                "or reduce the columns with PCA."
            )
        self.n_intervals_ = int(np.clip(1.5 * counted.sum() ** 0.3, 10, 20))
        if self.n_intervals is not None:
            self.n_intervals_ = check_count(self.n_intervals, "n_intervals", 2)
        self.threshold_ = 2 / self.n_intervals_**2
        if self.threshold is not None:
            self.threshold_ = check_number(self.threshold, "threshold", 0, 1)
        depth = min(check_count(self.max_dimensions, "max_dimensions"), X.shape[1])
        if (self.n_intervals_ + 2) ** depth > _MAX_UNITS:
            raise ValueError(
                f"{self.n_intervals_} intervals in {depth} columns make more than {_MAX_UNITS:,} "
                "units. Lower n_intervals or max_dimensions, or use STING."
            )
        low, high = np.transpose([_range(column[counted].astype(float)) for column in X.T])
        self.cell_size_ = np.where(high > low, high - low, 1) * 1.001 / self.n_intervals_
        self.origin_ = low - 0.0004 * self.cell_size_  # rounded data then avoid the walls

    def _intervals(self, X: Floats) -> np.ndarray:
        """Each column's interval for each row, from 1. The two ends hold the rows beyond."""
        intervals = np.empty(X.shape[::-1], np.int32)
        for column, values in enumerate(X.T):
            places = (values - self.origin_[column]) / self.cell_size_[column] + 1
            intervals[column] = places.clip(0, self.n_intervals_ + 1)
        return intervals

    def _shape(self, columns: tuple[int, ...]) -> tuple[int, ...]:
        return (self.n_intervals_ + 2,) * len(columns)

    def _cells(self, intervals: np.ndarray, columns: tuple[int, ...]) -> np.ndarray:
        cells = intervals[columns[0]]
        for column in columns[1:]:
            cells = cells * (self.n_intervals_ + 2) + intervals[column]
        return cells

    def _dense_subspaces(
        self, intervals: np.ndarray, shares: Floats
    ) -> Iterator[tuple[Subspace, Floats]]:
        """Apriori: a unit can be dense only if all its projections are."""
        from scipy import ndimage

        def count(columns: tuple[int, ...]) -> Floats:
            shape = self._shape(columns)
            held = np.bincount(self._cells(intervals, columns), shares, np.prod(shape))
            return held.reshape(shape)[(slice(1, -1),) * len(columns)]

        def coverage(columns: tuple[int, ...]) -> float:
            held = count(columns)
            return held.sum(where=held > bar)

        bar, limit = self.threshold_ * (1 + 1e-9), check_count(self.max_subspaces, "max_subspaces")
        candidates: list[tuple[int, ...]] = [(column,) for column in range(len(intervals))]
        for size in range(1, self.max_dimensions + 1):
            covered = np.round(run_tasks(coverage, candidates, self.n_threads), 9)
            best = np.argsort(-covered, kind="stable")[: limit if size > 1 else None]
            kept = sorted(candidates[place] for place in best if covered[place])
            for columns, held in zip(kept, run_tasks(count, kept, self.n_threads), strict=True):
                groups = ndimage.label(held > bar)[0] - 1
                yield Subspace(columns, np.argwhere(groups >= 0), groups[groups >= 0]), held
            known = set(kept)
            joined = [(*a, b[-1]) for a, b in combinations(kept, 2) if a[:-1] == b[:-1]]
            candidates = [some for some in joined if known.issuperset(combinations(some, size))]


def _range(values: Floats) -> tuple[float, float]:
    """The least and greatest value, but for a few far ones that would squeeze the rest."""
    low, high = np.quantile(values, [0.01, 0.99])
    near = (values >= 2 * low - high) & (values <= 2 * high - low) if high > low else True
    return values.min(where=near, initial=high), values.max(where=near, initial=low)


def _in_order_of_merit(
    found: list[tuple[Subspace, Floats]], threshold: float
) -> list[tuple[Subspace, Labels]]:
    """Subspaces with a map of their clusters that stand out, those that separate best first."""
    ranked = []
    for subspace, held in found:
        units = _cluster_map(subspace, held, threshold)
        sizes = np.bincount(units.ravel() + 1, held.ravel())[1:]
        if len(sizes):
            core = held[tuple(subspace.units.T)].sum()
            # The share of pairs told apart. Groups whose dense units hold few rows may be shards.
            apart = (sizes.sum() ** 2 - np.square(sizes).sum()) * min(1, 1.5 * core / sizes.sum())
            gain = core * np.log(core * units.size / len(subspace.units))
            ranked.append(
                (round(apart, 1), round(gain, 9), subspace, np.pad(units, 1, constant_values=-1))
            )
    ranked.sort(key=lambda entry: entry[:2], reverse=True)
    return [entry[2:] for entry in ranked]


def _cluster_map(subspace: Subspace, held: Floats, threshold: float) -> Labels:
    """Each unit's cluster. Fringes join theirs, unless they are just more of the background."""
    from scipy import ndimage

    units, dense = np.full(held.shape, -1, np.int32), tuple(subspace.units.T)
    # A gap that is almost dense is chance, and parts nothing.
    units[dense] = ndimage.label(held > _ALMOST * threshold)[0][dense]
    sizes = np.bincount(units[dense], held[dense])
    background = held[units < 0].mean() if (units < 0).any() else 1.0
    standing = sizes > _CONTRAST * background * np.bincount(units[dense])
    units = renumber(units, np.flatnonzero(standing & (sizes > sizes.max() / 10)))
    if units.max() < 0:
        return units
    gaps, nearest = ndimage.distance_transform_edt(units < 0, return_indices=True)
    fringe, beyond = held[(gaps > 0) & (gaps <= _REACH)], held[gaps > _REACH]
    if not len(beyond) or fringe.mean() > _CONTRAST * beyond.mean():
        return np.where(gaps <= _REACH, units[tuple(nearest)], np.int32(-1))
    return units
