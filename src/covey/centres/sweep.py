"""One pass of incremental refinement over rows packed in panels.

For each panel and centre, `slack` is a lower bound on how much farther that centre is than the
rows' own. A pass computes distances only where movement has used the slack up, so a change to a
few centres costs little more than the rows they can reach. Rows move by Hartigan's rule (1975),
which counts the shift of both means and so escapes many of Lloyd's fixed points.
"""

from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Floats, Indices, unsigned
from covey.engine.compiling import subkernel
from covey.engine.tiles import squared_line
from covey.engine.vectors import (
    bits,
    fma,
    lane,
    lane_max,
    lane_min,
    lane_sum,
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

# A partition is held in a few tables, so that kernels take few arguments and undoing is a copy.
LABEL, ERROR, DISTANCE, OWN_MASS = range(4)  # of `Partition.members`: a vector each, per panel
DRIFT, MASS, LIGHTNESS = range(3)  # of `Partition.motion`: one value per centre, padded
COST, MARGIN, MARGIN_PER_LIGHTNESS = range(3)  # of `Partition.summaries`: one value per panel
TOTAL_MASS, COUNT, TOUCHED = -3, -2, -1  # of `Partition.sums`: after each cluster's column sums

NO_MASS = 1e-30
LINE_OVERHEAD = 16  # what one panel's distances to one centre cost, in columns, beyond its own


class Partition(NamedTuple):
    centres: Floats  # (k, columns), as they stood when the pass began
    members: Floats  # (panels, 4, lanes)
    slack: Floats  # (panels, k padded to whole vectors)
    motion: Floats  # (3, k padded)
    summaries: Floats  # (3, panels), float64
    sums: Floats  # (k, columns + 3), float64 and always current


@subkernel
def sweep(
    rows: Floats,
    panels: Floats,
    weights: Floats,
    state: Partition,
    by_hartigan: bool,
    listed: Indices,
    lines: Floats,
) -> tuple[float, int, int]:
    """Move rows, then centres. Returns the cost at the old centres, the moves and the work."""
    centres, members, slack, motion, summaries, sums = state
    width, padded, columns = lanes(panels), slack.shape[1], panels.shape[1]
    cost, moves, n_lines = 0.0, 0, 0
    for panel in range(len(panels)):
        here, bounds, count = panel * 4 * width, panel * padded, 0
        base, per_lightness = summaries[MARGIN, panel], summaries[MARGIN_PER_LIGHTNESS, panel]
        for first in range(0, padded, width):
            drift = load(motion, DRIFT * padded + first)
            left = load(slack, bounds + first) - drift
            store(slack, bounds + first, left)
            margin = fma(load(motion, LIGHTNESS * padded + first), per_lightness, base)
            found = bits((left <= margin) & (drift > 0))
            while found:
                listed[unsigned(count)] = first + lowest_bit(found)
                found, count = found & (found - 1), count + 1
        if count == 0:
            cost += summaries[COST, panel]
            continue

        # The rows' own centres have no slack, so any that moved are listed.
        label, error = load(members, here + LABEL * width), load(members, here + ERROR * width)
        own_mass, weight = load(members, here + OWN_MASS * width), load(weights, panel * width)
        refreshed = 0
        for at in range(unsigned(count)):
            centre = unsigned(listed[at])
            line = squared_line(centres, centre, panels, panel)
            store(lines, at * width, line)
            theirs = label == np.int32(centre)
            error, own_mass = (
                where(theirs, line, error),
                where(theirs, motion[MASS, centre], own_mass),
            )
            refreshed |= bits(theirs)
        distance = sqrt(error)
        # What a row's leaving would save, per unit of its weight; nothing if it is alone.
        saving = where(own_mass > weight, error * own_mass / (own_mass - weight), 0)
        if refreshed:
            rise = lane_max(maximum(distance - load(members, here + DISTANCE * width), 0))
            reach = sqrt(saving)
            summaries[MARGIN, panel] = base = lane_max(maximum(reach - distance, 0))
            summaries[MARGIN_PER_LIGHTNESS, panel] = per_lightness = lane_max(reach * weight) / 2
            store(members, here + DISTANCE * width, distance)
            store(members, here + OWN_MASS * width, own_mass)
            for at in range(unsigned(count)):
                slack[panel, unsigned(listed[at])] = np.inf
            for first in range(0, padded, width):
                left = load(slack, bounds + first) - rise
                store(slack, bounds + first, left)
                margin = fma(load(motion, LIGHTNESS * padded + first), per_lightness, base)
                found = bits(left <= margin)
                while found:
                    centre = unsigned(first + lowest_bit(found))
                    listed[unsigned(count)] = centre
                    store(lines, count * width, squared_line(centres, centre, panels, panel))
                    found, count = found & (found - 1), count + 1
        n_lines += count + 2

        staying, added = (saving, weight) if by_hartigan else (error, splat(panels, 0))
        best, target, target_error = staying, label, error
        for at in range(unsigned(count)):
            centre, line = unsigned(listed[at]), load(lines, at * width)
            slack[panel, centre] = lane_min(sqrt(line) - distance)
            mass = motion[MASS, centre]
            joining = where(label == np.int32(centre), np.inf, line * (mass / (added + mass)))
            better = joining < best
            best, target = minimum(joining, best), where(better, np.int32(centre), target)
            target_error = where(better, line, target_error)

        store(members, here + ERROR * width, error)
        found = bits((best < staying) & (weight > 0))
        while found:
            position, found = lowest_bit(found), found & (found - 1)
            row, to = unsigned(panel * width + position), unsigned(lane(target, position))
            source = unsigned(members[panel, LABEL, position])
            load_of_row = np.float64(weights[row])
            if by_hartigan:  # earlier moves have shifted the means, so decide on current sums
                leaving = joining_cost = 0.0
                mass_from, mass_to = sums[source, TOTAL_MASS], max(sums[to, TOTAL_MASS], NO_MASS)
                for column in range(columns):
                    leaving += (rows[row, column] * mass_from - sums[source, column]) ** 2
                    joining_cost += (rows[row, column] * mass_to - sums[to, column]) ** 2
                leaving *= mass_to * (mass_to + load_of_row) * (1 - 1e-9)
                joining_cost *= mass_from * (mass_from - load_of_row)
                if sums[source, COUNT] == 1 or joining_cost >= leaving:
                    continue
            for column in range(columns):
                sums[source, column] -= load_of_row * rows[row, column]
                sums[to, column] += load_of_row * rows[row, column]
            for cluster, sign in ((source, -1), (to, 1)):
                sums[cluster, TOTAL_MASS] += sign * load_of_row
                sums[cluster, COUNT] += sign
                sums[cluster, TOUCHED] = 1
            members[panel, LABEL, position], slack[panel, to] = to, -1e-30
            members[panel, ERROR, position] = lane(target_error, position)
            moves += 1
        summaries[COST, panel] = lane_sum(weight * (error if by_hartigan else target_error))
        cost += summaries[COST, panel]

    for centre in range(len(centres)):
        shift = 0.0
        if sums[centre, TOUCHED]:
            if sums[centre, COUNT] == 0:
                for column in range(columns + 1):
                    sums[centre, column] = 0
            mass = max(sums[centre, TOTAL_MASS], NO_MASS)
            for column in range(columns if sums[centre, COUNT] else 0):
                mean = sums[centre, column] / mass
                shift += (mean - centres[centre, column]) ** 2
                centres[centre, column] = mean
            shift, sums[centre, TOUCHED] = max(np.sqrt(shift), 1e-30), 0
            motion[MASS, centre], motion[LIGHTNESS, centre] = mass, 1 / mass
        motion[DRIFT, centre] = shift
    work = (n_lines + 3 * moves) * (columns + LINE_OVERHEAD) + 4 * slack.size // width + 500
    return cost, moves, work
