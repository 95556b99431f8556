"""What a search for centres returns."""

from typing import NamedTuple

from covey.engine.arrays import Floats, Labels


class Solution(NamedTuple):
    """Centres, each row's nearest one, and the cost of exactly that state."""

    centres: Floats
    labels: Labels
    cost: float
    n_iter: int
