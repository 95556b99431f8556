"""What a row costs under each objective, and how hard it pulls on each centre.

The soft objectives have one form. With E a row's losses to the centres, let ratio = min(E) / E,
closeness = ratio^exponent and total = Σ closeness. The row's membership is closeness / total, its
pull is closeness * ratio * factor, and its cost is min(E) * total * factor. Only the factor
differs. Ratios are at most 1, so nothing overflows, whatever the exponent.
"""

import numpy as np

from covey.centres.products import PULL_COLUMNS, SHARE_ROWS, add_pulls
from covey.engine.arrays import Floats
from covey.engine.compiling import kernel, subkernel
from covey.engine.exponential import expm1, power
from covey.engine.nearest import least_two
from covey.engine.tiles import panel_distances
from covey.engine.vectors import (
    fma,
    lane,
    lane_sum,
    lanes,
    load,
    minimum,
    splat,
    sqrt,
    store,
    where,
)

NEAREST, ROOT_OF_NEAREST, FUZZY, LAPLACIAN, HARMONIC = range(5)

# A rule is (kind, metric code, exponent, scale). The scale is the Laplacian's width, or the
# squared distance within which a row counts as lying on its centre.
Rule = tuple[int, int, float, float]

# The rows of a kernel's `work` array, each with a vector for every centre.
DISTANCES, LOSSES, CLOSENESS, PULLS, WORK_ROWS = range(5)
MASS, SPREAD, RESTING, TALLIES = range(4)

_SCATTER_FROM = 24  # with this many centres, adding each row to its own beats the dense product


@subkernel
def panel_loss(panels: Floats, panel: int, centres: Floats, rule: Rule, work: Floats) -> tuple:
    """The cost of each row of a panel, and its nearest centre. It fills `work`."""
    kind, metric, exponent, scale = rule
    k, width, zero = len(centres), lanes(work), np.intp(0)
    size = k * width
    panel_distances(centres, zero, k, panels, panel, metric, work, zero, width)
    label, least, _ = least_two(work, k)
    if kind <= ROOT_OF_NEAREST:
        cost, pull = least, splat(work, 1)
        if kind == ROOT_OF_NEAREST:
            cost = sqrt(least)
            pull = where(least > scale, 1 / cost, 0)
        for centre in range(k):
            store(work, PULLS * size + centre * width, where(label == centre, pull, 0))
        return cost, label

    losses = zero
    if kind == LAPLACIAN:
        losses, least = LOSSES * size, splat(work, np.inf)
        for at in range(0, size, width):
            loss = expm1(load(work, at) * (-1 / scale)) * -scale
            store(work, losses + at, loss)
            least = minimum(least, loss)
    total = splat(work, 0)
    for at in range(0, size, width):
        loss = load(work, losses + at)
        ratio = where(loss > least, least / loss, 1)
        closeness = power(ratio, exponent)
        total += closeness
        store(work, CLOSENESS * size + at, closeness)
        store(work, PULLS * size + at, closeness * ratio)
    if kind == HARMONIC:
        factor = k / (total * total)
        if exponent > 1:
            factor *= power(least, exponent - 1)
    else:
        factor = power(1 / total, 1 + 1 / exponent)
    for at in range(0, size, width):
        pull = load(work, PULLS * size + at) * factor
        if kind == LAPLACIAN:
            pull *= (scale - load(work, losses + at)) * (1 / scale)
        store(work, PULLS * size + at, pull)
    return least * total * factor, label


@kernel
def add_costs(
    panels: Floats, weights: Floats, population: Floats, rule: Rule, work: Floats, costs: Floats
) -> None:
    """Add the cost of the rows under each set of centres in `population`."""
    for agent in range(len(population)):
        centres, total = population[agent], splat(work, 0)
        for panel in range(len(panels)):
            cost, _ = panel_loss(panels, panel, centres, rule, work)
            total = fma(cost, load(weights, panel * lanes(work)), total)
        costs[agent] += lane_sum(total)


@kernel
def add_summaries(
    panels: Floats,
    weights: Floats,
    population: Floats,
    rule: Rule,
    work: Floats,
    shares: Floats,
    costs: Floats,
    tallies: Floats,
    pulls: Floats,
) -> None:
    """Add costs, tallies (a vector of each kind for each centre) and pulls, for each agent.

    `shares` holds the weighted pulls of a run of panels, short enough to stay in the cache.
    """
    (k, run, width), columns = shares.shape, panels.shape[1]
    size, scatter = k * width, rule[0] <= ROOT_OF_NEAREST and k >= _SCATTER_FROM
    for agent in range(len(population)):
        centres, total, base = population[agent], splat(work, 0), agent * TALLIES * size
        for first in range(0, len(panels), run):
            count = min(run, len(panels) - first)
            for place in range(count):
                weight = load(weights, (first + place) * width)
                cost, label = panel_loss(panels, first + place, centres, rule, work)
                total = fma(cost, weight, total)
                for centre in range(k):
                    at = centre * width
                    share = load(work, PULLS * size + at) * weight
                    store(shares, (centre * run + place) * width, share)
                    _tally(tallies, base + MASS * size + at, share)
                    _tally(tallies, base + SPREAD * size + at, share * load(work, at))
                    if rule[0] == ROOT_OF_NEAREST:
                        resting = where((label == centre) & (share == 0), weight, 0)
                        _tally(tallies, base + RESTING * size + at, resting)
                for row in range(width if scatter else 0):
                    centre = np.intp(lane(label, row))
                    for column in range(columns):
                        residual = panels[first + place, column, row] - centres[centre, column]
                        pulls[agent, centre, column] += shares[centre, place, row] * residual
            for column in range(0, 0 if scatter else columns, PULL_COLUMNS):
                for centre in range(0, k, SHARE_ROWS):
                    add_pulls(
                        shares, centre, panels, first, count, column, population, agent, pulls
                    )
        costs[agent] += lane_sum(total)


@subkernel
def _tally(tallies: Floats, at: int, amount: Floats) -> None:
    store(tallies, at, load(tallies, at) + amount)


@kernel
def fill_shares(
    panels: Floats, centres: Floats, rule: Rule, work: Floats, which: int, out: Floats
) -> None:
    """Fill `out` (rows, centres) with the rows' `PULLS`, or their `CLOSENESS` scaled to sum to 1."""
    k, width = len(centres), lanes(work)
    for panel in range(-(-len(out) // width)):
        panel_loss(panels, panel, centres, rule, work)
        if which == CLOSENESS:
            total = splat(work, 0)
            for at in range(which * k, (which + 1) * k):
                total += load(work, at * width)
            for at in range(which * k, (which + 1) * k):
                store(work, at * width, load(work, at * width) / total)
        for row in range(min(width, len(out) - panel * width)):
            for centre in range(k):
                out[panel * width + row, centre] = work[which * k + centre, row]
