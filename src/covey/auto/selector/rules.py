"""The standards of evidence, and what any split must meet."""

from typing import NamedTuple

import numpy as np

from covey.auto.selector.models import Split
from covey.auto.selector.sample import Sample

# Log odds that a border is real.
CONVINCING, LIKELY, DOUBTFUL, PLAUSIBLE, POSSIBLE = 2.0, -0.5, -1.0, -2.0, -3.5
PARTED = 0.6  # the share of segments that valleys must part from their neighbours
LOPSIDED = 0.9  # one segment's share of a split that says little


class Rules(NamedTuple):
    sample: Sample
    n_clusters: int | None

    def allow(self, split: Split, *, sure: bool = True) -> bool:
        """Whether a split has the segments asked for; if `sure`, lopsided only on good evidence."""
        shares = np.bincount(split.labels) / len(split.labels)
        return (
            split.k == (self.n_clusters or max(2, split.k))
            and not self.sample.too_small(split.labels).any()
            and (shares.max() < LOPSIDED or not sure or split.odds > CONVINCING)
        )
