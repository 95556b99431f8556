"""Each cluster's running sum, kept up to date from the rows that move."""

import numpy as np

from covey.engine.arrays import Floats, Indices, Labels, unsigned
from covey.engine.compiling import kernel, reordering_kernel
from covey.engine.threads import map_blocks, run_tasks, thread_count
from covey.engine.vectors import prefetch

_THREADED_COST = 1_000_000  # cells added, above which threads pay
_UNCHANGED, _CHANGED, _LOST_DIGITS = range(3)


class ClusterSums:
    """Weighted sums in float64, measured from a member of each cluster to keep their digits."""

    def __init__(self, X: Floats, weights: Floats, k: int, n_threads: int | None) -> None:
        self._X, self._weights, self._n_threads = X, weights, thread_count(n_threads)
        self._anchors, self._sums = np.zeros((2, k, X.shape[1]))
        self.masses, self._peaks = np.zeros((2, k))
        self.counts = np.zeros(k, np.intp)  # of rows with weight

    def rebuild(self, labels: Labels) -> None:
        self.counts.fill(0)
        nothing = labels[:0]
        self._add(labels, nothing, nothing, np.array([[0, len(labels)]]), len(labels))

    def move(self, labels: Labels, rows: Labels, sources: Labels, spans: Indices, n: int) -> bool:
        """Move the `n` listed rows from `sources` to their `labels`. True if any had weight."""
        outcome = self._add(labels, rows, sources, spans, n)
        if outcome == _LOST_DIGITS:
            self.rebuild(labels)
        return outcome != _UNCHANGED

    def write_means(self, centres: Floats, drifts: Floats) -> float:
        """Move centres to their means, add the distances to `drifts`, and sum their squares."""
        return _write_means(self._anchors, self._sums, self.masses, self.counts, centres, drifts)

    def _add(self, labels: Labels, rows: Labels, sources: Labels, spans: Indices, n: int) -> int:
        state = self._anchors, self._sums, self.masses, self._peaks, self.counts
        # Threads share out the clusters, so each sum is made in row order by one of them.
        k, columns = self._sums.shape
        shares = min(self._n_threads, k) if columns >= 16 and n * columns > _THREADED_COST else 1

        def add_share(share: int) -> int:
            low, high = k * share // shares, k * (share + 1) // shares
            return _add(self._X, self._weights, labels, rows, sources, spans, low, high, *state)

        return max(run_tasks(add_share, range(shares), shares))


@kernel
def _add(
    X: Floats,
    weights: Floats,
    labels: Labels,
    rows: Labels,
    sources: Labels,
    spans: Indices,
    low: int,
    high: int,
    anchors: Floats,
    sums: Floats,
    masses: Floats,
    peaks: Floats,
    counts: Indices,
) -> int:
    """Update clusters `low:high`; with no `rows`, add every row."""
    changed = lost = False
    listed, columns = len(rows) > 0, unsigned(X.shape[1])
    for span in range(len(spans)):
        last = unsigned(spans[span, 1])
        for at in range(unsigned(spans[span, 0]), last):
            row = unsigned(rows[at]) if listed else at
            if listed and at + unsigned(8) < last:
                ahead = rows[at + unsigned(8)]
                prefetch(X, ahead * X.shape[1])
                prefetch(weights, ahead)
                prefetch(labels, ahead)
            weight, target = weights[row], np.uint32(labels[row])
            if weight == 0:
                continue
            changed = True
            if low <= target < high:
                if counts[target] == 0:
                    masses[target] = peaks[target] = 0
                    for column in range(columns):
                        anchors[target, column], sums[target, column] = X[row, column], 0
                counts[target] += 1
                masses[target] += weight
                for column in range(columns):
                    sums[target, column] += weight * (X[row, column] - anchors[target, column])
            if listed and low <= sources[at] < high:
                source = np.uint32(sources[at])
                peaks[source] = max(peaks[source], masses[source])
                counts[source] -= 1
                masses[source] -= weight
                lost |= counts[source] > 0 and masses[source] < 1e-5 * peaks[source]
                for column in range(columns):
                    sums[source, column] -= weight * (X[row, column] - anchors[source, column])
    return _LOST_DIGITS if lost else _CHANGED if changed else _UNCHANGED


@reordering_kernel
def _write_means(
    anchors: Floats, sums: Floats, masses: Floats, counts: Indices, centres: Floats, drifts: Floats
) -> float:
    shift = 0.0
    for centre in range(len(centres)):
        if counts[centre]:
            moved = 0.0
            for column in range(centres.shape[1]):
                before = np.float64(centres[centre, column])
                offset = sums[centre, column] / masses[centre]
                centres[centre, column] = anchors[centre, column] + offset
                step = centres[centre, column] - before
                moved += step * step
            drifts[centre] += np.sqrt(moved)
            shift += moved
    return shift


def squared_error(
    X: Floats,
    weights: Floats,
    centres: Floats,
    labels: Labels,
    n_threads: int | None = None,
    each: Floats | None = None,
) -> float:
    """The weighted squared distance of rows to their centres. `each` takes the unweighted ones."""
    out = np.empty(0) if each is None else each
    totals = map_blocks(
        lambda start, stop: _squared_error(X, weights, centres, labels, start, stop, out),
        len(X),
        10 * X.shape[1] + 40,
        n_threads,
    )
    return sum(totals)


@reordering_kernel
def _squared_error(
    X: Floats, weights: Floats, centres: Floats, labels: Labels, start: int, stop: int, each: Floats
) -> float:
    total = 0.0
    for row in range(unsigned(start), unsigned(stop)):
        error, label = 0.0, np.uint32(labels[row])
        for column in range(X.shape[1]):
            difference = np.float64(X[row, column] - centres[label, column])
            error += difference * difference
        total += weights[row] * error
        if len(each):
            each[row] = error
    return total
