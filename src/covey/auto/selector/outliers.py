"""Rows too remote from all others to have a say in the segments."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from covey.engine.arrays import Floats
from covey.engine.nearest import nearest_two


@dataclass(frozen=True)
class Fence:
    """A row is an outlier if its squared distance from every post exceeds `limit`."""

    posts: Floats
    limit: float

    def excludes(self, Z: Floats, n_threads: int | None = None) -> NDArray[np.bool_]:
        return nearest_two(Z, self.posts, n_threads=n_threads)[1] > self.limit
