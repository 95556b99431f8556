"""When a Gaussian mixture should overrule a split by density.

More Gaussians fit any shape better, so likelihood alone would cut rings and squares into tiles.
Tiles give themselves away: they are flat-topped, and leave part of the density unexplained.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from covey.auto.selector.centres import CentreSplits
from covey.auto.selector.density import Landscape
from covey.auto.selector.mixtures import MixtureSplits, misfit, outline
from covey.auto.selector.models import Split
from covey.auto.selector.rules import CONVINCING, DOUBTFUL, PARTED, POSSIBLE, Rules
from covey.selection.stability import share_within

_FAIR_MISFIT, _ROUGH_MISFIT, _MOST_FLATNESS, _LEAST_PURITY = 0.2, 0.35, 0.815, 0.7
_DECISIVE = 10.0  # a difference in BIC
_MOSTLY = 0.85


@dataclass
class Bells:
    centres: CentreSplits
    mixtures: MixtureSplits
    landscape: Landscape
    rules: Rules

    def better_than(self, shaped: Split) -> Split | None:
        """A mixture that tells apart clusters which are too close for the density to."""
        known = shaped.k if self.rules.allow(shaped) else 1
        rival = self.mixtures.near(shaped if known > 1 else self.centres.at(1))
        bar = self.mixtures.bic(rival.model.estimator) - _DECISIVE if rival else np.inf
        doubtful = bool(self.rules.n_clusters) and shaped.odds < DOUBTFUL
        for split, by_valleys in self._candidates(known, shaped.odds):
            if not split:
                continue
            no_larger = split.k == known and (by_valleys or doubtful)
            if no_larger or self.mixtures.bic(split.model.estimator) < bar:
                close = known == 1 or self._cuts_little_more(split, shaped)
                if self._are_bells(split, roughly=by_valleys and close) or (
                    doubtful and self._fits_fairly(split)
                ):
                    return split
        if not rival or known == 1:
            return None
        # Even with no more clusters, a mixture that fits draws smoother borders.
        same = share_within(shaped.labels, rival.labels) > _MOSTLY
        smooths = (
            same
            and self._cuts_little_more(rival, shaped)
            and self._fits_fairly(rival)
            and outline(rival.model.estimator, self.centres.X)[0] < _MOST_FLATNESS
        )
        return rival if smooths or self._are_bells(rival, roughly=False) else None

    def _candidates(self, known: int, odds: float) -> Iterator[tuple[Split | None, bool]]:
        """Mixtures, each with whether valleys support it as well as likelihood."""
        if self.rules.n_clusters:
            centres = self.centres.at(self.rules.n_clusters)
            yield self.mixtures.near(centres), self.centres.parted(centres) > PARTED
            if known == 1 or odds < CONVINCING:
                yield self.mixtures.likeliest(self.rules.n_clusters, self.rules.n_clusters), False
            return
        rows = len(self.centres.X)
        most = min(len(self.landscape.likeliest(POSSIBLE).sizes) + 4, rows // 15, known + 30)
        if known < most:
            scores = self.centres.valley_scores(known, most)
            best = max(scores, key=scores.__getitem__)
            if best > 1 and scores[best] > PARTED * best:
                yield self.mixtures.near(self.centres.at(best)), True
        if known < (most := min(known + 6, rows // 30)):
            yield self.mixtures.likeliest(max(1, known - 2), most), False

    def _fits_fairly(self, split: Split) -> bool:
        error = misfit(split.model.estimator, self.landscape.X, self.landscape.around)
        return error < _FAIR_MISFIT and self.rules.allow(split, sure=False)

    def _are_bells(self, split: Split, *, roughly: bool) -> bool:
        """Whether the components are distinct, peaked, and all there is to the rows' density."""
        model = split.model.estimator
        flatness, purity = outline(model, self.centres.X)
        allowed = _ROUGH_MISFIT if roughly else 4 / np.sqrt(len(self.centres.X))
        return (
            self.rules.allow(split, sure=False)
            and flatness < _MOST_FLATNESS + 0.2 / np.sqrt(len(self.centres.X))
            and purity > _LEAST_PURITY
            and misfit(model, self.landscape.X, self.landscape.around) < allowed
        )

    def _cuts_little_more(self, split: Split, shaped: Split) -> bool:
        """Whether `split` parts not many more neighbours than `shaped`, which follows valleys."""
        ours, theirs = (self.landscape.crossing_share(one.labels) for one in (split, shaped))
        return ours <= 3 * theirs
