"""The base of estimators that cut a tree of merges."""

from covey.engine.arrays import Floats, Indices
from covey.engine.merges import cut_linkage, linkage_of
from covey.estimator import warn_of_few_distinct_rows
from covey.neighbour_estimator import NeighbourClusterer, Training


class TreeClusterer(NeighbourClusterer):
    """Has `linkage_` in SciPy's format, and the same tree under scikit-learn's names."""

    linkage_: Floats

    @property
    def children_(self) -> Indices:
        return self.linkage_[:, :2].astype(int)

    @property
    def distances_(self) -> Floats:
        return self.linkage_[:, 2]

    @property
    def n_leaves_(self) -> int:
        return len(self.linkage_) + 1

    def _store_cut(self, training: Training, ends: Indices, heights: Floats, k: int) -> None:
        warn_of_few_distinct_rows(len(training.points), k)
        self.linkage_ = training.linkage(ends, heights)
        labels = cut_linkage(linkage_of(ends, heights), min(k, len(training.points)))
        self._store_point_labels(training, labels)
