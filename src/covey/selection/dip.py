"""Hartigan and Hartigan's dip (1985): how far a sample is from having a single peak."""

from functools import lru_cache

import numpy as np
from scipy.optimize import isotonic_regression

from covey.engine.arrays import Floats, Indices

_NULL_SAMPLES, _LARGEST_NULL = 199, 500


def dip(values: Floats) -> float:
    """The distance from the sample's distribution function to the nearest unimodal one."""
    x, counts = np.unique(values, return_counts=True)
    above = np.cumsum(counts) / len(values)
    below, widest = above - counts / len(values), 1 / len(values)
    while len(x) > 1:
        floor, floor_corners = _hull(x, below, convex=True)
        roof, roof_corners = _hull(x, above, convex=False)
        gaps = roof - floor
        low, high = (corners[gaps[corners].argmax()] for corners in (floor_corners, roof_corners))
        if max(gaps[low], gaps[high]) <= widest:
            break
        if gaps[low] > gaps[high]:
            high = roof_corners[roof_corners >= low][0]
        else:
            low = floor_corners[floor_corners <= high][-1]
        # The ends of the modal interval may hold a spike, which a unimodal law is allowed.
        misfits = np.r_[(above - floor)[:low], (roof - below)[high + 1 :]]
        widest = misfits.max(initial=widest)
        if high + 1 - low == len(x):
            break
        x, below, above = (part[low : high + 1] for part in (x, below, above))
    return float(widest) / 2


def dip_test(values: Floats) -> tuple[float, float]:
    """The dip, and the chance that a uniform sample's is as large."""
    statistic, size = dip(values), min(len(values), _LARGEST_NULL)
    # The dip of a uniform sample shrinks with the square root of its size.
    exceeding = np.count_nonzero(_null_dips(size) >= statistic * np.sqrt(len(values) / size))
    return statistic, (1 + int(exceeding)) / (1 + _NULL_SAMPLES)


@lru_cache(maxsize=8)
def _null_dips(size: int) -> Floats:
    return np.array([dip(row) for row in np.random.default_rng(0).random((_NULL_SAMPLES, size))])


def _hull(x: Floats, y: Floats, *, convex: bool) -> tuple[Floats, Indices]:
    """The convex minorant (or concave majorant) at each point, and its corners."""
    steps = np.diff(x)
    corners = isotonic_regression(np.diff(y) / steps, weights=steps, increasing=convex).blocks
    return np.interp(x, x[corners], y[corners]), corners
