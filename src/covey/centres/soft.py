"""Numbering for models in which every row belongs partly to every cluster."""

import numpy as np

from covey.engine.arrays import Floats, Indices, Labels
from covey.engine.numbering import size_order


def soft_order(labels: Labels, k: int, X: Floats, weights: Floats) -> Indices:
    """All `k` clusters by falling size. Those that win no row still count, and come last."""
    order = size_order(labels, X, weights)
    return order if len(order) == k else np.r_[order, np.setdiff1d(np.arange(k), order)]
