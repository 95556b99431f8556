"""Ants that sort items into heaps on a toroidal grid (Deneubourg and others, 1991; Lumer and
Faieta, 1994)."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from covey.engine.arrays import Floats, Indices, Labels
from covey.engine.compiling import reordering_kernel, subkernel

EMPTY = -1

_CELLS_PER_ITEM = 10
_LEAST_HEAP = 3


class Habits(NamedTuple):
    """How ants judge a place. `scale` is the distance at which items stop being alike."""

    deneubourg: bool
    reach: int
    scale: float
    pick: float
    drop: float


def sort_items(
    items: Floats, habits: Habits, n_ants: int, memory: int, attempts: int, rng: np.random.Generator
) -> Indices:
    """The grid after `attempts` to lift or drop. Items still being carried are not on it."""
    side = max(math.ceil(math.sqrt(_CELLS_PER_ITEM * len(items))), 2 * habits.reach + 1)
    cells = rng.permutation(side * side)[: len(items)]
    grid = np.full((side, side), EMPTY)
    grid.flat[cells] = np.arange(len(items))
    # Each ant's load, the number of its drops, and the last items that it dropped.
    ants = np.full((n_ants, 2 + memory), EMPTY)
    batch = max(1, min(2**16, 2**22 // items.shape[1]) // n_ants) * n_ants
    for done in range(0, attempts, batch):
        _work(items, habits, grid, cells, ants, rng.random((min(batch, attempts - done), 3)))
    return grid


def find_heaps(grid: Indices, n_items: int) -> Labels:
    """Each item's heap: at least three items that touch, even at corners. Free items get -1."""
    shifts = (0, 1), (1, -1), (1, 0), (1, 1)
    pairs = np.hstack([[grid.ravel(), np.roll(grid, shift, (0, 1)).ravel()] for shift in shifts])
    pairs = pairs[:, (pairs != EMPTY).all(axis=0)]
    touching = sparse.coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (n_items, n_items))
    groups = connected_components(touching, directed=False)[1]
    large = np.bincount(groups) >= _LEAST_HEAP
    return np.where(large, large.cumsum() - 1, -1).astype(np.int32)[groups]


@subkernel
def pick_chance(likeness: float, habits: Habits) -> float:
    return (habits.pick / (habits.pick + likeness)) ** 2


@subkernel
def drop_chance(likeness: float, habits: Habits) -> float:
    if habits.deneubourg:
        return (likeness / (habits.drop + likeness)) ** 2
    return 2 * likeness if likeness < habits.drop else 1.0


@reordering_kernel
def _work(
    items: Floats, habits: Habits, grid: Indices, cells: Indices, ants: Indices, draws: Floats
) -> None:
    """Ants take turns, one attempt for each row of `draws`. `cells` is each item's place."""
    side, reach, memory = len(grid), habits.reach, ants.shape[1] - 2
    window = 2 * reach + 1
    for turn in range(len(draws)):
        ant, where = turn % len(ants), draws[turn, 0]
        loaded = ants[ant, 0] != EMPTY
        item = ants[ant, 0] if loaded else int(where * len(items))
        cell = int(where * side * side) if loaded else cells[item]
        if cell == EMPTY:
            continue
        row, column = cell // side, cell % side
        least = np.inf
        for slot in range(2, 2 + memory if loaded and draws[turn, 1] < 0.5 else 0):
            other = ants[ant, slot]
            if other != EMPTY and cells[other] != EMPTY:
                squares = 0.0
                for at in range(items.shape[1]):
                    squares += (items[item, at] - items[other, at]) ** 2
                if squares < least:
                    least, offset = squares, int(where * window * window)
                    row = (cells[other] // side + offset // window - reach) % side
                    column = (cells[other] % side + offset % window - reach) % side
        if loaded and grid[row, column] != EMPTY:
            continue

        likeness = 0.0
        for down in range(row - reach, row + reach + 1):
            for across in range(column - reach, column + reach + 1):
                # Negative positions wrap round by themselves.
                other = grid[down - side * (down >= side), across - side * (across >= side)]
                if other != EMPTY and other != item:
                    squares = 0.0
                    for at in range(items.shape[1]):
                        squares += (items[item, at] - items[other, at]) ** 2
                    alike = 1 - math.sqrt(squares) / habits.scale
                    likeness += 1.0 * (alike > 0) if habits.deneubourg else alike
        likeness = max(likeness, 0.0) / (window * window)

        if loaded and draws[turn, 2] < drop_chance(likeness, habits):
            grid[row, column], cells[item], ants[ant, 0] = item, row * side + column, EMPTY
            ants[ant, 1] += 1
            if memory:
                ants[ant, 2 + ants[ant, 1] % memory] = item
        elif not loaded and draws[turn, 2] < pick_chance(likeness, habits):
            grid[row, column], cells[item], ants[ant, 0] = EMPTY, EMPTY, item
