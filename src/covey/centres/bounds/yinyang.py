"""One bound for each row and group of nearby centres, after Ding and others' Yinyang (2015).

The rows that need a group are listed and then go through the tile together, so skipping work
costs the remaining work no speed. The tile runs in float32 whatever the data's width, on copies
moved near the origin; a call too close for that is settled in float64.
"""

import math
from typing import NamedTuple

import numpy as np

from covey.centres.bounds.assigner import Assigner
from covey.centres.ordering import neighbourly_order
from covey.engine.arrays import Floats, Indices, Labels, aligned_empty, signed, unsigned
from covey.engine.compiling import kernel, reordering_subkernel, subkernel
from covey.engine.nearest import least_two, nearest_two
from covey.engine.panels import empty_panels, gather_panel
from covey.engine.tiles import TILE_ROWS, squared_line, squared_listed_tile, store_tile
from covey.engine.vectors import (
    bits,
    lane_count,
    lane_min,
    lane_numbers,
    lanes,
    load,
    lowest_bit,
    minimum,
    splat,
    sqrt,
    store,
    where,
)

_CHUNK_BYTES = 2**19  # of rows at a time, so that they stay in cache from group to group
_BOUND_BYTES = 2**26  # allowed for bounds even where the data are smaller
_EPSILON = float(np.finfo(np.float32).eps)
_MOST_GROUPS = 64

# What is known of each row of a chunk, in `_Scratch.notes`. An own group of -1 means no doubt.
_NEAREST, _RUNNER_UP, _OWN_GROUP, _BLUR = range(4)


class _Centres(NamedTuple):
    members: Indices  # (groups, size); spare places repeat the number of centres
    group_of: Labels
    origin: Floats
    scale: float  # rough values are (exact - origin) * scale
    rough: Floats  # float32 panels, group by group
    exact: Floats  # float64 panels, in the centres' order
    drifts: Floats  # rough, like every bound
    group_drifts: Floats


class _Bounds(NamedTuple):
    labels: Labels
    lower: Floats  # (rows / lanes, groups, lanes): to any centre of a group but the row's own
    upper: Floats  # to the row's own centre, plus the blur of rounding it to float32
    rounding: float


class _Scratch(NamedTuple):
    rows: Floats  # rough copies of the chunk's rows that are in doubt
    notes: Floats
    before: Labels
    lists: Indices  # for each group, places in the chunk
    counts: Indices
    by_row: Floats  # distances from a vector's worth of rows to one group
    by_centre: Floats  # the same, transposed
    results: Floats  # each row's nearest member, its distance, and the runner-up's
    in_order: Indices
    wide_row: Floats


class Yinyang(Assigner):
    def __init__(self, X: Floats, centres: Floats, n_threads: int) -> None:
        super().__init__(X, centres, n_threads)
        (n, columns), k, width = X.shape, len(centres), lane_count(np.float32)
        size = _group_size(X, k, width)
        groups = -(-k // size)
        order = neighbourly_order(centres, size) if groups > 1 else np.arange(k)
        members = np.pad(order, (0, groups * size - k), constant_values=k).reshape(groups, size)
        origin = np.sort(centres, axis=0)[k // 2]
        scale = 2.0 ** -math.frexp(np.abs(centres - origin).max() or np.abs(X[0] - origin).max())[1]
        rough, exact = (
            aligned_empty((members.size // width, columns, width), "f4"),
            empty_panels(k, np.empty((0, columns))),
        )
        rough.fill(np.inf)
        exact.fill(np.inf)
        group_of = (np.argsort(order) // size).astype(np.int32)
        drifts = np.empty(k, np.float32), np.empty(groups, np.float32)
        self._centres = _Centres(members, group_of, origin, scale, rough, exact, *drifts)
        lower = aligned_empty((-(-n // width), groups, width), np.float32)
        upper = np.full(len(lower) * width, 0, np.float32)
        self._bounds = _Bounds(self.labels, lower, upper, _EPSILON * (6 + columns / 8))
        self.idle_row_cost = 60 + 10 * groups
        self.drifts += np.inf  # so the first pass packs every centre and trusts no bound

    def forget(self, rows: Indices) -> None:
        width = self._bounds.lower.shape[2]
        self._bounds.lower[rows // width, :, rows % width] = 0

    def agree_with_predict(self) -> None:
        close_calls = np.flatnonzero(self._bounds.lower[:, 0].ravel()[: len(self.X)] == 0)
        if len(close_calls) and self.X.dtype == np.float32:
            self.labels[close_calls] = nearest_two(self.X[close_calls], self.centres)[0]

    def absorb_drifts(self) -> None:
        _repack(self.centres, self.drifts, self._centres)

    def new_scratch(self) -> tuple:
        (groups, size), (_, columns, width) = self._centres.members.shape, self._centres.rough.shape
        chunk = min(max(_CHUNK_BYTES // (4 * columns * width), 4), 128) * width
        return _Scratch(
            aligned_empty((chunk, columns), np.float32),
            aligned_empty((4, chunk), np.float32),
            np.empty(chunk, np.int32),
            np.empty((groups, chunk + width), np.intp),
            np.empty(groups, np.intp),
            aligned_empty((width, size), np.float32),
            aligned_empty((1, size, width), np.float32),
            aligned_empty((3, width), np.float32),
            np.arange(width),
            np.empty((1, columns)),
        )

    def assign_block(self, start: int, stop: int, scratch: tuple) -> tuple[int, int]:
        moves = self.moved, self.sources
        return _assign(self.X, start, stop, self._centres, self._bounds, scratch, *moves)  # type: ignore[arg-type]


def _group_size(X: Floats, k: int, width: int) -> int:
    """Whole panels: few enough groups to fit in memory, each large enough to repay its bound."""
    most_groups = min(_MOST_GROUPS, max(1, max(_BOUND_BYTES, X.nbytes // 2) // (4 * len(X))))
    worthwhile = min(96 // (X.shape[1] + 14), 4, -(-k // width))
    return max(-(-k // (width * most_groups)), worthwhile) * width


@kernel
def _repack(moved: Floats, drifts: Floats, centres: _Centres) -> None:
    members, _, origin, scale, rough, exact, own_drifts, group_drifts = centres
    for group in range(len(members)):
        group_drifts[group] = 0
        for place in range(members.shape[1]):
            centre, at = members[group, place], group * members.shape[1] + place
            if centre == len(moved):
                break
            for column in range(moved.shape[1] if drifts[centre] else 0):
                value = moved[centre, column]
                exact[centre // lanes(exact), column, centre % lanes(exact)] = value
                rough[at // lanes(rough), column, at % lanes(rough)] = (
                    value - origin[column]
                ) * scale
            own_drifts[centre], drifts[centre] = drifts[centre] * scale * (1 + 4 * _EPSILON), 0
            group_drifts[group] = max(group_drifts[group], own_drifts[centre])


@kernel
def _assign(
    X: Floats,
    start: int,
    stop: int,
    centres: _Centres,
    bounds: _Bounds,
    scratch: _Scratch,
    moved: Labels,
    sources: Labels,
) -> tuple[int, int]:
    labels, before, groups = bounds.labels, scratch.before, len(centres.members)
    end, pairs = start, 0
    for first in range(start, stop, len(before)):
        count = min(len(before), stop - first)
        pairs += _list_by_own_group(X, first, count, centres, bounds, scratch)
        # Own groups come first: that makes `upper` tight, which rules out most of the others.
        for others in (False, True):
            if others:
                pairs += _list_by_other_groups(first, count, bounds, scratch)
            _compare_listed(first, centres, bounds, scratch)
        _settle(X, first, count, centres, bounds, scratch)
        for place in range(unsigned(count)):
            moved[unsigned(end)], sources[unsigned(end)] = first + signed(place), before[place]
            end += labels[unsigned(first) + place] != before[place]
    return end, pairs // groups


@reordering_subkernel
def _list_by_own_group(
    X: Floats, first: int, count: int, centres: _Centres, bounds: _Bounds, scratch: _Scratch
) -> int:
    """Loosen the bounds by the drifts; copy and list each row that is then in doubt."""
    _, group_of, origin, scale, _, _, drifts, group_drifts = centres
    labels, lower, upper, _ = bounds
    rows, notes, before, lists, counts = scratch[:5]
    width, groups, columns, doubtful = lanes(lower), len(counts), X.shape[1], 0
    for place in range(unsigned(count)):
        row = unsigned(first) + place
        before[place] = labels[row]
        upper[row] = (upper[row] + drifts[np.uint32(labels[row])]) * np.float32(1 + 2 * _EPSILON)
    for group in range(groups):
        counts[group] = 0
    for at in range(0, count, width):
        least = splat(lower, np.inf)
        for group in range(groups):
            here = (first + at) * groups + group * width
            bound = (load(lower, here) - group_drifts[group]) * (1 - 2 * _EPSILON)
            bound = where(bound > 0, bound, 0)  # also clears whatever the memory first held
            store(lower, here, bound)
            least = minimum(least, bound)
        store(notes, _OWN_GROUP * len(before) + at, splat(notes, -1))
        found = bits(~(least > load(upper, first + at)) & (lane_numbers(lower) < count - at))
        while found:
            place, found = unsigned(at + lowest_bit(found)), found & (found - 1)
            own = np.uint32(group_of[np.uint32(before[place])])
            lists[own, unsigned(counts[own])], notes[_OWN_GROUP, place] = place, own
            counts[own] += 1
            doubtful += 1
    factor = X.dtype.type(scale)
    for place in range(unsigned(count)):
        if notes[_OWN_GROUP, place] >= 0:
            row, length = unsigned(first) + place, np.float32(0)
            for column in range(unsigned(columns)):
                rows[place, column] = value = np.float32((X[row, column] - origin[column]) * factor)
                length += value * value
            notes[_NEAREST, place], notes[_RUNNER_UP, place] = np.inf, 0
            notes[_BLUR, place], upper[row] = 4 * _EPSILON * np.sqrt(length) + 1e-17, np.inf
    return doubtful


@subkernel
def _list_by_other_groups(first: int, count: int, bounds: _Bounds, scratch: _Scratch) -> int:
    lower, upper, notes, lists, counts = (
        bounds.lower,
        bounds.upper,
        scratch.notes,
        scratch.lists,
        scratch.counts,
    )
    width, groups, total = lanes(lower), len(counts), 0
    for group in range(groups):
        listed = 0
        for at in range(0, count, width):
            own = load(notes, _OWN_GROUP * notes.shape[1] + at)
            safe = load(lower, (first + at) * groups + group * width) > load(upper, first + at)
            found = bits(~safe & (own >= 0) & ~(own == group))
            while found:
                lists[unsigned(group), unsigned(listed)] = at + lowest_bit(found)
                found, listed = found & (found - 1), listed + 1
        counts[group], total = listed, total + listed
    return total


@subkernel
def _compare_listed(first: int, centres: _Centres, bounds: _Bounds, scratch: _Scratch) -> None:
    """Measure each group against its listed rows, keeping each row's nearest centre so far."""
    members, rough = centres.members, centres.rough
    labels, lower, upper, rounding = bounds
    rows, notes, _, lists, counts, by_row, by_centre, results, in_order, _ = scratch
    width, size, zero = lanes(lower), members.shape[1], signed(0)
    spread = np.float32(1 + 3 * rounding)
    for group in range(len(counts)):
        count = counts[group]
        for spare in range(count, count + TILE_ROWS):
            lists[group, spare] = lists[group, 0]
        for at in range(0, count, width):
            filled = min(width, count - at)
            for slot in range(0, filled, TILE_ROWS):
                listed = group * lists.shape[1] + at + slot
                for place in range(0, size, width):
                    tile = squared_listed_tile(
                        rows, lists, listed, rough, (group * size + place) // width
                    )
                    store_tile(by_row, slot * size + place, size, tile)
            gather_panel(by_row, in_order, zero, filled, by_centre, zero)
            winner, best, second = least_two(by_centre, size)
            store(results, 0, winner)
            store(results, width, minimum(sqrt(best), 1e18) * (1 - rounding))
            store(results, 2 * width, minimum(sqrt(second), 1e18) * (1 - rounding))
            for slot in range(unsigned(filled)):
                place = unsigned(lists[unsigned(group), unsigned(at) + slot])
                row, distance = unsigned(first) + place, results[1, slot]
                lower[row // unsigned(width), unsigned(group), row % unsigned(width)] = distance
                if distance < notes[_NEAREST, place]:
                    notes[_NEAREST, place] = distance
                    notes[_RUNNER_UP, place] = results[2, slot]
                    labels[row] = members[unsigned(group), np.uint32(results[0, slot])]
                    upper[row] = distance * spread + notes[_BLUR, place]


@subkernel
def _settle(
    X: Floats, first: int, count: int, centres: _Centres, bounds: _Bounds, scratch: _Scratch
) -> None:
    """Complete the bounds, and decide close calls in float64."""
    group_of, exact, notes = centres.group_of, centres.exact, scratch.notes
    labels, lower, upper, _ = bounds
    width, groups = lanes(lower), lower.shape[1]
    for at in range(0, count, width):
        found = doubtful = bits(load(notes, _OWN_GROUP * notes.shape[1] + at) >= 0)
        block, least = unsigned((first + at) // width), splat(lower, np.inf)
        while found:
            position, found = lowest_bit(found), found & (found - 1)
            own = np.uint32(group_of[np.uint32(labels[unsigned(first + at + position)])])
            lower[block, own, unsigned(position)] = notes[_RUNNER_UP, unsigned(at + position)]
        for group in range(groups if doubtful else 0):
            least = minimum(least, load(lower, (first + at) * groups + group * width))
        found = doubtful & ~bits(least > load(upper, first + at))
        while found:
            position, found = lowest_bit(found), found & (found - 1)
            row, best = first + at + position, np.inf
            for column in range(X.shape[1]):
                scratch.wide_row[0, column] = X[row, column]
            for panel in range(len(exact)):
                line = squared_line(scratch.wide_row, 0, exact, panel)
                if lane_min(line) < best:
                    best = lane_min(line)
                    labels[row] = panel * lanes(exact) + lowest_bit(bits(line == best))
            for group in range(groups):
                lower[block, group, position] = 0
