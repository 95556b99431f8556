"""Weigh the candidates. A split of free shape needs gaps; a compact one needs to fit."""

from functools import cached_property

import numpy as np
from sklearn.metrics import adjusted_rand_score

from covey.auto.selector.bells import Bells
from covey.auto.selector.centres import CentreSplits
from covey.auto.selector.density import LEAST_ROWS, DensitySplits
from covey.auto.selector.mixtures import MixtureSplits
from covey.auto.selector.models import Split
from covey.auto.selector.rules import (
    CONVINCING,
    LIKELY,
    LOPSIDED,
    PARTED,
    PLAUSIBLE,
    POSSIBLE,
    Rules,
)
from covey.auto.selector.sample import FEW_COLUMNS, Sample
from covey.engine.arrays import Floats
from covey.engine.distinct import distinct_rows
from covey.selection.path import Step, cluster_means
from covey.selection.references import copula_gaps
from covey.selection.stability import share_within

_TRUE_GAP = 0.003  # the share of neighbours' links that cross
_ONE_COLUMN = 0.7  # its share of the differences between segments
_SAME = 0.97  # adjusted Rand index
_MOST_SHAPES = 256  # past this, k-means alone is tried
_MOST_SEGMENTS, _LEAST_GAIN = 13, 0.022


class Contest:
    """Tries each kind of split that suits the sample. `winner` is the one to use."""

    def __init__(self, sample: Sample, n_clusters: int | None) -> None:
        self.sample, self.given, self.rules = sample, n_clusters, Rules(sample, n_clusters)
        self.tried: dict[str, Split] = {}
        self.centres, self.density = CentreSplits(sample), None
        self.mixtures = MixtureSplits(sample, self.centres.part)
        smooth, k = np.take(sample.X, sample.smooth_columns, axis=1), n_clusters or 2
        distinct = len(distinct_rows(smooth, sample.weights).firsts) if smooth.size else 0
        self.has_density = distinct >= max(LEAST_ROWS, 5 * k) and 1 < k <= _MOST_SHAPES
        if self.has_density and smooth.shape[1] > 1:  # along one column all segments are compact
            self.density = DensitySplits(sample, n_clusters)

    @cached_property
    def gaps(self) -> Floats:
        """How much tighter k = 1, 2, ... segments are than in a structureless likeness."""
        X = self.sample.X[self.sample.plain]
        if not np.ptp(X, axis=0).any():
            return np.zeros(2)
        return copula_gaps(X, min(_MOST_SEGMENTS, max(2, len(X) // 6)), self.sample.rng)

    @property
    def chance(self) -> float:
        """How large a gap chance alone can make."""
        return 0.01 + 3 / float(np.sqrt(len(self.sample.plain) * self.sample.X.shape[1]))

    @cached_property
    def winner(self) -> Split:
        if self.density is None:
            return self._compact(self.given or self._compact_count(0))
        shaped = self._note(self.by_density)
        if self.density.X.shape[1] == self.sample.X.shape[1] <= FEW_COLUMNS:
            return self._among_few_columns(self.density, shaped)
        return self._among_many_columns(self.density, shaped)

    @cached_property
    def by_density(self) -> Split:
        assert self.density
        density, landscape = self.density, self.density.landscape
        if self.given:
            return density.at(landscape.level_of(self.given))
        split = density.at(landscape.likeliest(LIKELY))
        return split if self.rules.allow(split) else density.at(landscape.likeliest(PLAUSIBLE))

    def _among_few_columns(self, density: DensitySplits, shaped: Split) -> Split:
        """Shapes can be seen, so density leads, unless the rows are overlapping bells."""
        if self.given or self.rules.allow(shaped):
            tree = self._note(density.by_tree(self.given or shaped.k))
            shaped = tree if self._is_sturdier(tree, shaped) else shaped
        bells = Bells(self.centres, self.mixtures, density.landscape, self.rules)
        if better := bells.better_than(shaped):
            return self._simplest(self._note(better))
        if not self.rules.allow(shaped):
            return self._compact(self.given or self._compact_count(shaped.k))
        centres = self._note(self.centres.at(shaped.k))
        if mixture := self.mixtures.near(shaped):
            self._note(mixture)
        return centres if adjusted_rand_score(centres.labels, shaped.labels) == 1 else shaped

    def _is_sturdier(self, tree: Split, shaped: Split) -> bool:
        """Whether the tree's borders are clearly better; or as good, and round no mere scrap."""
        if not self.rules.allow(tree, sure=False) or not self.rules.allow(shaped):
            return self.rules.allow(tree, sure=False) and tree.odds > POSSIBLE
        least = [np.bincount(split.labels).min() for split in (tree, shaped)]
        fuller = bool(self.given) and least[0] > 2 * least[1] and tree.odds > CONVINCING
        return tree.odds > shaped.odds + (-CONVINCING if fuller else CONVINCING)

    def _among_many_columns(self, density: DensitySplits, shaped: Split) -> Split:
        """Density is vague, so it wins only by true gaps that compact segments cannot follow."""
        compact = self._compact(self.given or self._compact_count(shaped.k))
        landscape = density.landscape
        sure = shaped if self.given else density.at(landscape.likeliest(2 * CONVINCING))
        if not self.rules.allow(sure) or landscape.crossing_share(sure.labels) > _TRUE_GAP:
            return compact
        means = cluster_means(self.sample.X, self.sample.weights, sure.labels)[0]
        bent = share_within(self.centres.nearest_of(means).labels, sure.labels) < LOPSIDED
        crossed = share_within(compact.labels, sure.labels) < _SAME
        return self._note(sure) if bent or crossed else compact

    def _compact(self, k: int) -> Split:
        centres = self._note(self.centres.at(k))
        mixture = self.mixtures.near(centres) if self.has_density and centres.k > 1 else None
        if mixture and self.rules.allow(self._note(mixture), sure=False):
            return self._simplest(mixture)
        return centres

    def _simplest(self, mixture: Split) -> Split:
        """K-means, if it draws the mixture's segments."""
        centres = self._note(self.centres.at(mixture.k))
        return centres if adjusted_rand_score(centres.labels, mixture.labels) > _SAME else mixture

    def _compact_count(self, seen: int) -> int:
        """The k past which segments gain little on a likeness; more, if valleys part them."""
        gaps = self.gaps
        steps = self.centres.steps(len(gaps))
        gaps = gaps[: len(steps)]
        if len(gaps) < 2:
            return 1
        price = max(_LEAST_GAIN, self.chance / 2.5, gaps.max() / (len(gaps) - 1))
        gains = gaps - price * np.arange(len(gaps))
        if gaps[: max(3, gains.argmax() + 1)].max() < self.chance:
            # Any k is as true as another, and two slices say little.
            gains = -np.abs(np.arange(len(gaps)) - 2.1)
        gains[[self._has_small(step) for step in steps]] -= 1e3
        k = 2 + int(gains[1:].argmax())
        most = min(max(_MOST_SEGMENTS, int(1.25 * seen) + 2), max(2, len(self.centres.X) // 4))
        scores = self.centres.valley_scores(2, most)
        best = max(scores, key=scores.__getitem__)
        step = self.centres.steps(best)[-1]
        if scores[best] <= PARTED * best or self._has_small(step):
            return k
        if not self.sample.smooth_columns.size:
            # Categories have valleys between all their combinations, and each makes one alone.
            spreads = step.centres.var(axis=0)
            if best > k or spreads.max() > _ONE_COLUMN * spreads.sum():
                return k
        return k if best < k and gaps[k - 1] - gaps[best - 1] > self.chance else best

    def _has_small(self, step: Step) -> bool:
        labels = self.centres.nearest_of(step.centres).labels
        return bool(self.sample.too_small(labels).any())

    def _note(self, split: Split) -> Split:
        self.tried[split.method] = split
        return split
