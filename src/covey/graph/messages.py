"""Affinity propagation's messages, both kinds updated in one pass over the matrix."""

from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Floats, Indices
from covey.engine.compiling import kernel
from covey.engine.threads import map_blocks
from covey.engine.vectors import (
    bits,
    fma,
    lane_max,
    lanes,
    load,
    maximum,
    minimum,
    splat,
    store,
    where,
)


class Outcome(NamedTuple):
    exemplars: Indices
    n_iter: int
    converged: bool


def pass_messages(
    similarities: Floats,
    preferences: Floats,
    damping: float,
    max_iter: int,
    convergence_iter: int,
    strict: bool,
    n_threads: int | None,
) -> Outcome:
    """Iterate until the exemplars have been the same for `convergence_iter` rounds.

    An outlier becomes an exemplar long before any other row, which can pass for convergence. If
    `strict`, rounds go on while some row is farther from every exemplar than its preference.

    `similarities` is padded to whole vectors, and holds -inf there and on the diagonal: a row's
    messages to itself follow other rules, and are kept apart.
    """
    n, columns = similarities.shape
    responsibilities, availabilities = np.zeros((2, n, columns))
    own_responsibility, own_availability, rivals = np.zeros((3, n))
    evidence, chosen, unchanged = np.zeros(columns), np.zeros(n, bool), 0

    def sweep(start: int, stop: int) -> Floats:
        support = np.zeros(columns)
        matrices = similarities, responsibilities, availabilities
        _sweep(*matrices, start, stop, damping, evidence, own_offers, rivals, support)
        return support

    for n_iter in range(1, max_iter + 1):
        own_offers = own_availability + preferences
        support = np.sum(map_blocks(sweep, n, 20 * columns, n_threads), axis=0)[:n]
        own_responsibility += (1 - damping) * (preferences - rivals - own_responsibility)
        own_availability += (1 - damping) * (support - own_availability)
        evidence[:n] = support + own_responsibility
        before, chosen = chosen, own_availability + own_responsibility > 0
        unchanged = unchanged + 1 if np.array_equal(before, chosen) else 1
        if n_iter > convergence_iter and unchanged >= convergence_iter and chosen.any():
            exemplars = np.flatnonzero(chosen)
            served = similarities[:, exemplars].max(axis=1) >= preferences
            if not strict or (served | chosen).all():
                return Outcome(exemplars, n_iter, True)
    chosen[np.argmax(own_availability + own_responsibility)] = True
    return Outcome(np.flatnonzero(chosen), max_iter, False)


@kernel
def _sweep(
    similarities: Floats,
    responsibilities: Floats,
    availabilities: Floats,
    start: int,
    stop: int,
    damping: float,
    evidence: Floats,
    own_offers: Floats,
    rivals: Floats,
    support: Floats,
) -> None:
    """Finish the last round's availabilities, and make this round's responsibilities.

    An offer is a similarity plus its availability. `rivals` gets each row's best offer from
    another row, and `support` each column's sum of positive responsibilities.
    """
    columns, width, step = similarities.shape[1], lanes(similarities), 1 - damping
    for row in range(start, stop):
        tops = seconds = splat(similarities, -np.inf)
        for column in range(0, columns, width):
            at = row * columns + column
            target = minimum(load(evidence, column) - maximum(load(responsibilities, at), 0), 0)
            availability = fma(load(availabilities, at), damping, target * step)
            store(availabilities, at, availability)
            offer = availability + load(similarities, at)
            tops, seconds = maximum(tops, offer), maximum(seconds, minimum(tops, offer))
        rival = rivals[row] = lane_max(tops)
        leaders = bits(tops == rival)
        tied = leaders & (leaders - 1)
        runner_up = rival if tied else lane_max(where(tops == rival, seconds, tops))
        best = splat(similarities, max(rival, own_offers[row]))
        second = max(runner_up, min(rival, own_offers[row]))
        for column in range(0, columns, width):
            at = row * columns + column
            similarity = load(similarities, at)
            target = similarity - where(load(availabilities, at) + similarity == best, second, best)
            responsibility = fma(load(responsibilities, at), damping, target * step)
            store(responsibilities, at, responsibility)
            store(support, column, load(support, column) + maximum(responsibility, 0))
