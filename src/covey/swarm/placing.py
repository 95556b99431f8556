"""Kernels that place a whole population's centres among the rows."""

from typing import Any

import numpy as np

from covey.engine.arrays import Floats, Indices, Labels
from covey.engine.compiling import kernel
from covey.engine.nearest import least_two
from covey.engine.tiles import (
    SQUARED,
    TILE_ROWS,
    panel_distances,
    squared_line,
    squared_tile,
    store_tile,
)
from covey.engine.vectors import (
    bits,
    fma,
    lane,
    lane_min,
    lane_sum,
    lanes,
    load,
    lowest_bit,
    minimum,
    splat,
    sqrt,
    store,
)

# A literal passed to a subkernel would compile it again, so whole numbers go through this.
_whole: Any = np.intp


@kernel
def admit(
    candidates: Floats,
    spans: Floats,
    panels: Floats,
    visits: Indices,
    work: Floats,
    points: Floats,
    population: Floats,
) -> bool:
    """Clip agents into `points` and scale them into `population`; false if any holds NaN.

    A centre that no row is nearest to moves to the worst-fitted row of another cluster. The
    look for its rows ends when every centre has one, and panels that held such a row move up in
    `visits`, so it seldom goes far. `work` has a vector for each centre, and two values more.
    """
    agents, k, columns = population.shape
    width, zero, metric = lanes(panels), _whole(0), _whole(SQUARED)
    worst, worst_row = k * width, k * width + k
    for agent in range(agents):
        centres = population[agent]
        for centre in range(k):
            work[worst + centre] = -1
            for column in range(columns):
                value = candidates[agent, centre * columns + column]
                if value != value:
                    return False
                value = min(max(value, 0.0), 1.0)
                points[agent, centre * columns + column] = value
                centres[centre, column] = value * spans[column]
        unseen, visit = k, zero
        while unseen and visit < len(visits):
            panel, unseen_before = visits[visit], unseen
            panel_distances(centres, zero, k, panels, panel, metric, work, zero, width)
            labels, least, _ = least_two(work, k)
            for row in range(width):
                centre, distance = _whole(lane(labels, row)), lane(least, row)
                if distance > work[worst + centre]:
                    unseen -= work[worst + centre] < 0
                    work[worst + centre], work[worst_row + centre] = distance, panel * width + row
            if unseen < unseen_before:
                visits[visit], visits[visit // 2] = visits[visit // 2], panel
            visit += 1
        for centre in range(k if unseen else 0):
            giver = zero
            for other in range(k if work[worst + centre] < 0 else 0):
                giver = other if work[worst + other] > work[worst + giver] else giver
            if work[worst + centre] < 0 < work[worst + giver]:
                row, work[worst + giver] = _whole(work[worst_row + giver]), 0
                for column in range(columns):
                    value = centres[centre, column] = panels[row // width, column, row % width]
                    points[agent, centre * columns + column] = value / spans[column]
    return True


@kernel
def snap(panels: Floats, population: Floats, work: Floats, barred: Floats, chosen: Indices) -> None:
    """Give each centre in turn the nearest row that no earlier centre of its agent took.

    `work` has a vector for each centre, and one value more. `barred` is infinite for spare lanes
    and otherwise 0, before and after.
    """
    k, width, zero, metric = population.shape[1], lanes(panels), _whole(0), _whole(SQUARED)
    for agent in range(len(population)):
        centres, first, stop = population[agent], zero, k
        while first < k:  # all centres at once; then again for any whose row was taken
            for centre in range(first, stop):
                work[k * width + centre] = np.inf
            for panel in range(len(panels)):
                panel_distances(centres, first, stop, panels, panel, metric, work, zero, width)
                for centre in range(first, stop):
                    gaps = load(work, (centre - first) * width) + load(barred, panel * width)
                    if bits(gaps < work[k * width + centre]):
                        least = work[k * width + centre] = lane_min(gaps)
                        chosen[agent, centre] = panel * width + lowest_bit(bits(gaps == least))
            while first < k and not barred[chosen[agent, first]]:
                barred[chosen[agent, first]] = np.inf
                first += 1
            stop = first + 1
        for centre in range(k):
            barred[chosen[agent, centre]] = 0


@kernel
def fill_labels(panels: Floats, population: Floats, work: Floats, labels: Labels) -> None:
    """Each agent's nearest centre, for as many of the first rows as `labels` has columns."""
    k, width, zero, metric = population.shape[1], lanes(panels), _whole(0), _whole(SQUARED)
    for agent in range(len(population)):
        centres = population[agent]
        for first in range(0, labels.shape[1], width):
            panel_distances(centres, zero, k, panels, first // width, metric, work, zero, width)
            nearest, _, _ = least_two(work, k)
            for row in range(min(width, labels.shape[1] - first)):
                labels[agent, first + row] = lane(nearest, row)


@kernel
def nearest_costs(
    panels: Floats, weights: Floats, centres: Floats, rooted: bool, work: Floats, costs: Floats
) -> None:
    """Each agent's sum of squared (or `rooted`) distances from the rows to its nearest centre.

    `centres` holds the agents' centres one after another. Eight agents share each panel, so that
    tiles are full whatever k is. `work` has a vector for each of the eight, and for their centres.
    """
    width, k = lanes(panels), len(centres) // len(costs)
    table = TILE_ROWS * width
    for first in range(0, len(costs), TILE_ROWS):
        agents = min(TILE_ROWS, len(costs) - first)
        start, count = first * k, agents * k
        tiled = count - count % TILE_ROWS
        for agent in range(agents):
            store(work, agent * width, splat(work, 0))
        for panel in range(len(panels)):
            for at in range(0, tiled, TILE_ROWS):
                tile = squared_tile(centres, start + at, panels, panel)
                store_tile(work, table + at * width, width, tile)
            for at in range(tiled, count):
                store(work, table + at * width, squared_line(centres, start + at, panels, panel))
            weight = load(weights, panel * width)
            for agent in range(agents):
                least = load(work, table + agent * k * width)
                for at in range(agent * k + 1, agent * k + k):
                    least = minimum(least, load(work, table + at * width))
                if rooted:
                    least = sqrt(least)
                store(work, agent * width, fma(least, weight, load(work, agent * width)))
        for agent in range(agents):
            costs[first + agent] = lane_sum(load(work, agent * width))
