"""Splits of any shape: along valleys in density, or across long edges of the spanning tree."""

from functools import cached_property

import numpy as np

from covey.auto.selector.borders import fitted_network, log_odds
from covey.auto.selector.merging import Level, levels
from covey.auto.selector.models import DENSITY, TREE, Anchors, Refit, Split
from covey.auto.selector.patches import first_patches, joined, neighbourhoods
from covey.auto.selector.sample import Sample
from covey.engine.arrays import Floats, Indices, Labels
from covey.engine.distinct import distinct_rows
from covey.engine.merges import cut_linkage, linkage_of
from covey.engine.spanning_tree import spanning_tree
from covey.hierarchy.gini import genie_order

LEAST_ROWS = 40
_MOST_SAY = 4.0  # of one merge, in where the sequence is cut


class Landscape:
    """The sequence of merges of some rows. Equal rows count once."""

    def __init__(self, X: Floats, least_rows: float, k: int, n_threads: int | None) -> None:
        firsts, _, self.inverse = distinct_rows(X, np.ones(len(X)))
        self.X, least_rows = X[firsts], least_rows * len(firsts) / len(X)
        self.around = neighbourhoods(self.X, n_threads)
        self.members, self.patches, self.borders = first_patches(self.X, self.around)
        self.levels = list(levels(self.patches, self.borders, _judge, k, least_rows))

    def labels(self, level: Level) -> Labels:
        return level.owners[self.members][self.inverse].astype(np.int32)

    def level_of(self, k: int) -> Level:
        """The finest level with at most `k` clusters."""
        return next(level for level in self.levels if len(level.sizes) <= k)

    def likeliest(self, bar: float) -> Level:
        """The level below which merges have odds under `bar`, and above which over, on balance."""
        votes = np.clip([level.weakest - bar for level in self.levels[:-1]], -_MOST_SAY, _MOST_SAY)
        return self.levels[int(np.r_[0, np.cumsum(votes)].argmin())]

    def weakest_border(self, labels: Labels) -> float:
        """The log odds of the least convincing border of any labelling, to the nearest patch."""
        counts = np.zeros((len(self.patches.sizes), labels.max() + 1))
        np.add.at(counts, (self.members[self.inverse], labels), 1)
        found, into = np.unique(counts.argmax(axis=1), return_inverse=True)
        if len(found) <= labels.max():
            return -np.inf
        return next(levels(*joined(self.patches, self.borders, into), _judge)).weakest

    def crossing_share(self, labels: Labels) -> float:
        """The share of links between close neighbours that `labels` cuts."""
        own = np.empty(len(self.X), np.int32)
        own[self.inverse] = labels
        return float(np.mean(own[self.around.neighbours[:, :6]] != own[:, None]))


def _judge(measurements: Floats, *_: Indices) -> Floats:
    return log_odds(measurements, fitted_network())


class DensitySplits:
    """The density and spanning-tree candidates, on the sample's smooth columns."""

    def __init__(self, sample: Sample, k: int | None) -> None:
        self.sample, self.X = sample, np.take(sample.untied, sample.smooth_columns, axis=1)
        self.least_share = max(
            sample.least_rows / len(self.X), sample.min_size / sample.weights.sum()
        )
        self.landscape = self._landscape(self.X, k or 0)

    def at(self, level: Level) -> Split:
        k = len(level.sizes)

        def refit(rows: Indices) -> Labels:
            landscape = self._landscape(self.X[rows], k)
            return landscape.labels(landscape.level_of(k))

        return self._split(DENSITY, self.landscape.labels(level), refit, level.weakest)

    def by_tree(self, k: int) -> Split:
        """Genie's split, which cuts the longest edges that leave clusters of comparable size."""
        labels = cut_linkage(self._linkage, k)
        odds = self.landscape.weakest_border(labels)
        return self._split(
            TREE, labels, lambda rows: cut_linkage(self._genie(self.X[rows]), k), odds
        )

    @cached_property
    def _linkage(self) -> Floats:
        return self._genie(self.X)

    def _genie(self, X: Floats) -> Floats:
        tree = spanning_tree(X, n_threads=self.sample.n_threads)
        order = genie_order(tree, np.ones(len(X)))
        return linkage_of(tree.ends[order], tree.lengths[order])

    def _landscape(self, X: Floats, k: int) -> Landscape:
        return Landscape(X, self.least_share * len(X), k, self.sample.n_threads)

    def _split(self, method: str, labels: Labels, refit: Refit, odds: float) -> Split:
        columns = self.sample.smooth_columns
        whole = len(columns) == self.sample.X.shape[1]
        model = Anchors(np.take(self.sample.X, columns, axis=1), labels, None if whole else columns)
        return Split(method, labels, model, refit, odds)
