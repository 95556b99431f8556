"""The kernel that compares sparse rows with clusters' sums, and moves rows between them.

Centres are never formed: a row's product with a mean is its product with the sum, over the mass.
So a row's missing columns cost nothing, and a move updates the model at once.
"""

from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Floats, Indices, Labels
from covey.engine.compiling import kernel
from covey.engine.vectors import (
    fma,
    lane_min,
    lane_numbers,
    lanes,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where,
)

MEASURE, JUDGE, MOVE, IMPROVE = range(4)  # `MOVE` goes to `targets`, `IMPROVE` to the best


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


@kernel
def sweep_rows(
    rows: SparseRows,
    listed: Indices,
    clusters: SparseSums,
    spherical: bool,
    task: int,
    labels: Labels,
    targets: Labels,
    least: Floats,
    losses: Floats,
) -> int:
    """Do a `task` for each listed row, and count those that moved.

    A row's losses are its squared or cosine distances to the centres. For `JUDGE` and `IMPROVE`
    they allow for how the centres would follow it, as in Hartigan's method. `MEASURE` and `JUDGE`
    put its best cluster in `targets`, and in `least` its least two losses, then all that fit.
    """
    (starts, columns, values, norms, weights), (sums, squares, masses, counts) = rows, clusters
    size, width, zero, moved = len(losses), lanes(losses), splat(losses, 0), 0
    last = size - width
    for row in listed:
        first, stop, norm = np.uintp(starts[row]), np.uintp(starts[row + 1]), norms[row]
        source, target = int(labels[row]) if task != MEASURE else -1, int(targets[row])
        if task != MOVE:
            if size <= 2 * width:
                dots_a = dots_b = zero
                for entry in range(first, stop):
                    line, value = columns[entry] * size, values[entry]
                    dots_a = fma(load(sums, line), value, dots_a)
                    dots_b = fma(load(sums, line + last), value, dots_b)
                store(losses, 0, dots_a)
                store(losses, last, dots_b)
            for a in range(0, size if size > 2 * width else 0, 4 * width):
                # Four vectors of clusters at a time; past the end, the last is simply repeated.
                b, c, d = min(a + width, last), min(a + 2 * width, last), min(a + 3 * width, last)
                dots_a = dots_b = dots_c = dots_d = zero
                for entry in range(first, stop):
                    line, value = columns[entry] * size, values[entry]
                    dots_a = fma(load(sums, line + a), value, dots_a)
                    dots_b = fma(load(sums, line + b), value, dots_b)
                    dots_c = fma(load(sums, line + c), value, dots_c)
                    dots_d = fma(load(sums, line + d), value, dots_d)
                store(losses, a, dots_a)
                store(losses, b, dots_b)
                store(losses, c, dots_c)
                store(losses, d, dots_d)

            step, numbers = weights[row] if source >= 0 else 0.0, lane_numbers(losses)
            best, second, label = zero + np.inf, zero + np.inf, zero
            for at in range(0, size, width):
                dots, square, mass = load(losses, at), load(squares, at), load(masses, at)
                shift = where(numbers + at == source, zero - step, step)
                if spherical:
                    gain = shift * norm + 2 * dots
                    lengths = sqrt(square) + sqrt(maximum(shift * gain + square, 0))
                    loss = 1 - gain / maximum(lengths, 1e-150)
                else:
                    loss = fma(fma(norm, mass, -2 * dots), mass, square) / (mass * (mass + shift))
                loss = where(mass > 0, maximum(loss, 0), np.inf)
                store(losses, at, loss)
                label = where(loss < best, numbers + at, label)
                best, second = minimum(loss, best), minimum(maximum(loss, best), second)
            lowest = lane_min(best)
            target = int(lane_min(where(best == lowest, label, size)))
            if task != IMPROVE:
                targets[row], least[row, 0] = target, lowest
                least[row, 1] = lane_min(where(numbers == target % width, second, best))
                for cluster in range(least.shape[1] - 2):
                    least[row, 2 + cluster] = losses[cluster]
                continue
            if counts[source] == 1 or not lowest < losses[source] - 1e-12 * norm:
                continue

        labels[row] = target
        moved += 1
        for sign in range(-1, 2, 2):
            cluster = source if sign < 0 else target
            if cluster < 0:
                continue
            weight, growth = sign * weights[row], 0.0
            for entry in range(first, stop):
                cell, change = np.uintp(columns[entry] * size + cluster), weight * values[entry]
                growth += change * (2 * sums.flat[cell] + change)
                sums.flat[cell] += change
            counts[cluster] += sign
            squares[cluster] = max(squares[cluster] + growth, 0.0)
            masses[cluster] = (masses[cluster] + weight) * (counts[cluster] > 0)
    return moved
