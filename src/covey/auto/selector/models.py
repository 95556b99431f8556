"""Fitted rules that give any row a segment."""

from dataclasses import dataclass

from covey.engine.arrays import Floats, Labels
from covey.engine.nearest import nearest_two


@dataclass(frozen=True)
class Anchors:
    """A row joins the segment that owns its nearest anchor: a centre, or a training row."""

    points: Floats
    owners: Labels

    def predict(self, Z: Floats, n_threads: int | None = None) -> Labels:
        return self.owners[nearest_two(Z, self.points, n_threads=n_threads)[0]]
