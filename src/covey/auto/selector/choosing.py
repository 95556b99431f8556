"""Weigh the candidates. A split of free shape needs gaps; a compact one needs to fit."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from sklearn.metrics import adjusted_rand_score

from covey.auto.selector.centres import CentreSplits
from covey.auto.selector.density import LEAST_ROWS, DensitySplits, Landscape
from covey.auto.selector.mixtures import MixtureSplits, misfit, outline
from covey.auto.selector.models import Split
from covey.auto.selector.sample import FEW_COLUMNS, Sample
from covey.engine.arrays import Floats, Labels
from covey.engine.distinct import distinct_rows
from covey.selection.path import cluster_means
from covey.selection.references import copula_gaps
from covey.selection.stability import cross_table

# Log odds that a border is real.
CONVINCING, _LIKELY, _PLAUSIBLE, _POSSIBLE = 2.0, -0.5, -2.0, -3.5
PARTED = 0.6  # of the segments, by valleys
_LOPSIDED = 0.9  # one segment's share of a split that says little
_MOST_MISFIT, _MOST_FLATNESS, _LEAST_PURITY = 0.2, 0.815, 0.7
_DECISIVE = 10.0  # a difference in BIC
_TRUE_GAP = 0.003  # the share of neighbours' links that cross
_SAME = 0.97  # adjusted Rand index
_MOST_SHAPES = 256  # past this, k-means alone is tried
_MOST_SEGMENTS, _LEAST_GAIN = 13, 0.022


class Contest:
    """Tries each kind of split that suits the sample. `winner` is the one to use."""

    def __init__(self, sample: Sample, n_clusters: int | None) -> None:
        self.sample, self.given = sample, n_clusters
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

    @cached_property
    def winner(self) -> Split:
        if self.density is None:
            return self._compact(self.given or self._compact_count(0))
        shaped = self._note(self.by_density)
        if self.density.X.shape[1] <= FEW_COLUMNS:
            return self._among_few_columns(self.density, shaped)
        return self._among_many_columns(self.density, shaped)

    @cached_property
    def by_density(self) -> Split:
        assert self.density
        density, landscape = self.density, self.density.landscape
        if self.given:
            return density.at(landscape.level_of(self.given))
        split = density.at(landscape.likeliest(_LIKELY))
        return split if self._usable(split) else density.at(landscape.likeliest(_PLAUSIBLE))

    def _among_few_columns(self, density: DensitySplits, shaped: Split) -> Split:
        """Shapes can be seen, so density leads, unless the rows are overlapping bells."""
        if self.given or self._usable(shaped):
            tree = self._note(density.by_tree(self.given or shaped.k))
            sturdier = tree.odds > max(shaped.odds, 0) + CONVINCING or not self._usable(shaped)
            shaped = tree if sturdier and tree.odds > _POSSIBLE and self._usable(tree) else shaped
        whole = density.X.shape[1] == self.sample.X.shape[1]
        bells = self._overlapping_bells(density, shaped) if whole else None
        if bells:
            return self._simplest(bells)
        if not self._usable(shaped):
            return self._compact(self.given or self._compact_count(shaped.k))
        centres = self._note(self.centres.at(shaped.k))
        mixture = self.mixtures.near(shaped) if whole else None
        if mixture and self._smooths(density, self._note(mixture), shaped):
            return self._simplest(mixture)
        return centres if np.array_equal(*map(_canonical, (centres, shaped))) else shaped

    def _among_many_columns(self, density: DensitySplits, shaped: Split) -> Split:
        """Density is vague, so it wins only by true gaps that compact segments cannot follow."""
        compact = self._compact(self.given or self._compact_count(shaped.k))
        landscape = density.landscape
        sure = shaped if self.given else density.at(landscape.likeliest(2 * CONVINCING))
        if not self._usable(sure) or landscape.crossing_share(sure.labels) > _TRUE_GAP:
            return compact
        means = cluster_means(self.sample.X, self.sample.weights, sure.labels)[0]
        bent = _share_within(self.centres.nearest_of(means).labels, sure.labels) < _LOPSIDED
        crossed = _share_within(compact.labels, sure.labels) < _SAME
        return self._note(sure) if bent or crossed else compact

    def _overlapping_bells(self, density: DensitySplits, shaped: Split) -> Split | None:
        """A mixture that tells apart clusters which are too close for the density to."""
        landscape, known = density.landscape, shaped.k if self._usable(shaped) else 1
        if self.given and known > 1 and shaped.odds > 2 * CONVINCING:
            return None
        rival = self.mixtures.near(shaped if known > 1 else self.centres.at(1))
        bar = self.mixtures.bic(rival.model.estimator) - _DECISIVE if rival else np.inf
        for split, most_misfit in self._bell_candidates(landscape, known):
            if not split or not self._usable(split, sure=False):
                continue
            flatness, purity = outline(model := split.model.estimator, self.centres.X)
            if (
                self.mixtures.bic(model) < bar
                and flatness < _MOST_FLATNESS
                and purity > _LEAST_PURITY
                and misfit(model, landscape.X, landscape.around) < most_misfit
            ):
                return self._note(split)
        return None

    def _bell_candidates(
        self, landscape: Landscape, known: int
    ) -> Iterator[tuple[Split | None, float]]:
        """Mixtures, each with the misfit it may have: less, if likelihood is its only support."""
        if self.given:
            yield self.mixtures.likeliest(self.given, self.given), _MOST_MISFIT
            yield self.mixtures.near(self.centres.at(self.given)), _MOST_MISFIT
            return
        rows = len(self.centres.X)
        most = min(len(landscape.likeliest(_POSSIBLE).sizes) + 4, rows // 15, known + 30)
        if known < most:
            scores = self.centres.valley_scores(known, most)
            best = max(scores, key=scores.__getitem__)
            if best > known and scores[best] > PARTED * best:
                yield self.mixtures.near(self.centres.at(best)), _MOST_MISFIT
        if known < (most := min(known + 6, rows // 30)):
            yield self.mixtures.likeliest(max(1, known - 2), most), 4 / np.sqrt(len(landscape.X))

    def _smooths(self, density: DensitySplits, mixture: Split, shaped: Split) -> bool:
        """Whether the mixture draws the same clusters, and is a good enough model to draw them."""
        landscape = density.landscape
        crossings = [landscape.crossing_share(split.labels) for split in (mixture, shaped)]
        return (
            crossings[0] <= 3 * crossings[1]
            and _share_within(shaped.labels, mixture.labels) > 0.85
            and misfit(mixture.model.estimator, landscape.X, landscape.around) < _MOST_MISFIT
            and self._usable(mixture, sure=False)
        )

    def _compact(self, k: int) -> Split:
        centres = self._note(self.centres.at(k))
        mixture = self.mixtures.near(centres) if self.has_density and centres.k > 1 else None
        if mixture and self._usable(self._note(mixture), sure=False):
            return self._simplest(mixture)
        return centres

    def _simplest(self, mixture: Split) -> Split:
        """K-means, if it draws the mixture's segments."""
        centres = self._note(self.centres.at(mixture.k))
        return centres if adjusted_rand_score(centres.labels, mixture.labels) > _SAME else mixture

    def _compact_count(self, seen: int) -> int:
        """The k past which segments gain little over a likeness's; or more, if valleys part them."""
        gaps = self.gaps
        steps = self.centres.steps(len(gaps))
        gaps = gaps[: len(steps)]
        if len(gaps) < 2:
            return 1
        gains = gaps - max(_LEAST_GAIN, gaps.max() / (len(gaps) - 1)) * np.arange(len(gaps))
        share = self.sample.min_size / self.sample.weights.sum()
        masses = [np.bincount(step.labels, self.centres.weights) for step in steps]
        gains[[sizes.min() < share * sizes.sum() for sizes in masses]] -= 1e3
        k = 2 + int(gains[1:].argmax())
        if not self.sample.smooth_columns.size:
            return k
        most = min(max(_MOST_SEGMENTS, int(1.25 * seen) + 2), max(2, len(self.centres.X) // 4))
        scores = self.centres.valley_scores(2, most)
        best = max(scores, key=scores.__getitem__)
        return best if best > k and scores[best] > PARTED * best and not share else k

    def _usable(self, split: Split, *, sure: bool = True) -> bool:
        """Whether a split has the segments asked for, and is lopsided only on good evidence."""
        shares = np.bincount(split.labels) / len(split.labels)
        return (
            split.k == (self.given or max(2, split.k))
            and not self.sample.too_small(split.labels).any()
            and (shares.max() < _LOPSIDED or not sure or split.odds > CONVINCING)
        )

    def _note(self, split: Split) -> Split:
        self.tried[split.method] = split
        return split


def _share_within(labels: Labels, others: Labels) -> float:
    """The share of rows that lie in the one of `others` that most of their cluster does."""
    return float(cross_table(labels, others).max(axis=1).sum() / len(labels))


def _canonical(split: Split) -> Labels:
    """For each row, the first row of its cluster."""
    return np.unique(split.labels, return_index=True)[1][split.labels]
