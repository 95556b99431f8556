"""Kernels that compare sparse rows with clusters' sums, and move rows between them.

Centres are never formed: a row's product with a mean is its product with the sum, over the mass.
So an iteration costs nothing for the columns that a row lacks, and a move updates the model at once.
"""

from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Floats, Indices, Labels
from covey.engine.compiling import kernel, subkernel
from covey.engine.vectors import (
    bits,
    fma,
    lane_min,
    lane_numbers,
    lanes,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where,
)


class SparseRows(NamedTuple):
    starts: Indices
    columns: Labels
    values: Floats
    norms: Floats  # squared
    weights: Floats


class SparseSums(NamedTuple):
    """Clusters run along the last axis, which is padded with empty ones to whole vectors."""

    sums: Floats  # (columns, clusters)
    squares: Floats  # each sum's squared length
    masses: Floats
    counts: Indices  # of rows with weight


@subkernel
def _row_losses(
    rows: SparseRows, row: int, own: int, sums: SparseSums, spherical: bool, losses: Floats
) -> None:
    """Fill `losses` with the row's squared or cosine distance to each centre.

    Given its `own` cluster (not -1), they allow for how the centres would follow the row, as in
    Hartigan's method: each is the row's true share of the cost if it were in that cluster.
    """
    table, size, width = sums.sums, len(losses), lanes(losses)
    last = size - width
    step, norm = rows.weights[row] if own >= 0 else 0.0, rows.norms[row]
    for a in range(0, size, 4 * width):
        # Four vectors of clusters at a time; past the end, the last is simply repeated.
        b, c, d = min(a + width, last), min(a + 2 * width, last), min(a + 3 * width, last)
        dots_a = dots_b = dots_c = dots_d = splat(losses, 0)
        for entry in range(np.uintp(rows.starts[row]), np.uintp(rows.starts[row + 1])):
            line, value = rows.columns[entry] * size, rows.values[entry]
            dots_a = fma(load(table, line + a), value, dots_a)
            dots_b = fma(load(table, line + b), value, dots_b)
            dots_c = fma(load(table, line + c), value, dots_c)
            dots_d = fma(load(table, line + d), value, dots_d)
        for at, dots in ((a, dots_a), (b, dots_b), (c, dots_c), (d, dots_d)):
            store(losses, at, dots)
    for at in range(0, size, width):
        dot, square, mass = load(losses, at), load(sums.squares, at), load(sums.masses, at)
        shift = where(lane_numbers(losses) == own - at, splat(losses, -step), step)
        if spherical:
            gain = fma(shift, norm, 2 * dot)
            lengths = sqrt(square) + sqrt(maximum(fma(shift, gain, square), 0))
            loss = 1 - gain / maximum(lengths, 1e-150)
        else:
            loss = (fma(square, 1 / mass, -2 * dot) + norm * mass) / (mass + shift)
        store(losses, at, where(mass > 0, maximum(loss, 0), np.inf))


@subkernel
def _least_two(losses: Floats) -> tuple[int, float, float]:
    width, least = lanes(losses), splat(losses, np.inf)
    for at in range(0, len(losses), width):
        least = minimum(load(losses, at), least)
    first, nearest, least = lane_min(least), -1, splat(losses, np.inf)
    for at in range(0, len(losses), width):
        values = load(losses, at)
        found = bits(values == first)
        if nearest < 0 and found:
            nearest = at + lowest_bit(found)
        least = minimum(where(lane_numbers(losses) == nearest - at, np.inf, values), least)
    return nearest, first, lane_min(least)


@kernel
def compare_rows(
    rows: SparseRows,
    listed: Indices,
    owners: Labels,
    sums: SparseSums,
    spherical: bool,
    losses: Floats,
    labels: Labels,
    least: Floats,
) -> None:
    """Each listed row's best cluster, and its `least` two losses, or all if there is room."""
    for row in listed:
        _row_losses(rows, row, owners[row] if len(owners) else -1, sums, spherical, losses)
        labels[row], least[row, 0], least[row, 1] = _least_two(losses)
        for cluster in range(least.shape[1] - 2):
            least[row, 2 + cluster] = losses[cluster]


@kernel
def move_rows(
    rows: SparseRows,
    listed: Indices,
    targets: Labels,
    sums: SparseSums,
    spherical: bool,
    losses: Floats,
    labels: Labels,
) -> int:
    """Move the listed rows to `targets`; with none, one by one to where they now cost least."""
    moved = 0
    for row in listed:
        source = np.intp(labels[row])
        if len(targets):
            target = np.intp(targets[row])
        else:
            _row_losses(rows, row, source, sums, spherical, losses)
            target, least, _ = _least_two(losses)
            if sums.counts[source] == 1 or not least < losses[source] - 1e-12 * rows.norms[row]:
                continue
        labels[row] = target
        moved += 1
        for cluster, sign in ((source, -1), (target, 1)):
            if cluster < 0:
                continue
            weight, growth = sign * rows.weights[row], 0.0
            for at in range(rows.starts[row], rows.starts[row + 1]):
                before, step = sums.sums[rows.columns[at], cluster], weight * rows.values[at]
                sums.sums[rows.columns[at], cluster] = before + step
                growth += step * (2 * before + step)
            sums.counts[cluster] += sign
            sums.squares[cluster] = max(sums.squares[cluster] + growth, 0)
            sums.masses[cluster] = (sums.masses[cluster] + weight) * (sums.counts[cluster] > 0)
    return moved
