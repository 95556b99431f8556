"""Sums of Chebyshev distances. Their minimum has no formula, so a quasi-Newton method finds it."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from covey.centres.blocks import LANES, Block, Rows
from covey.centres.losses import PULLS, Rule, panel_loss
from covey.centres.objectives import Fuzzy, work_for
from covey.centres.refinement import Refined, merge, refine
from covey.engine.arrays import Floats
from covey.engine.compiling import kernel
from covey.engine.tiles import CHEBYSHEV
from covey.engine.vectors import fma, lane_sum, lanes, load, splat, store, where


class Slope(NamedTuple):
    cost: float
    gradient: Floats


@dataclass(frozen=True)
class Chebyshev(Fuzzy):
    """Σ u^m |x - c|∞ (Bobrowski and Bezdek, 1991)."""

    metric = CHEBYSHEV

    def slope(self, block: Block, centres: Floats) -> Slope:
        gradient, work = np.zeros((*centres.shape, LANES)), work_for(len(centres))
        cost = _add_gradient(*block[:2], centres, self.rule(centres), work, gradient)
        return Slope(cost, gradient.sum(-1))

    def refined(self, rows: Rows, start: Floats, max_iter: int, tol: float) -> Refined:
        from scipy.optimize import minimize

        start = refine(self, rows, start, max_iter=0).state  # refills empty clusters
        cost, mass, spread, *_ = self.evaluate(rows, start)
        if cost == 0:
            return Refined(start, cost, 1, True)
        # In these units the curvature is about 1, wherever the data lie and whatever their scale.
        units = (np.sqrt(cost) * np.sqrt(spread) / np.where(mass > 0, mass, np.inf))[:, None]

        def centres(steps: Floats) -> Floats:
            return start + steps.reshape(start.shape) * units

        def cost_and_gradient(steps: Floats) -> tuple[float, Floats]:
            slope = merge(rows.map(partial(self.slope, centres=centres(steps))))
            return slope.cost / cost, (slope.gradient * units / cost).ravel()

        options = {"maxiter": max_iter, "ftol": tol**2, "gtol": 0, "maxcor": 30}
        found = minimize(
            cost_and_gradient, np.zeros(start.size), method="L-BFGS-B", jac=True, options=options
        )
        best = refine(self, rows, centres(found.x), max_iter=0)
        return best._replace(n_iter=max(found.nit, 1), converged=found.nit < max_iter)


@kernel
def _add_gradient(
    panels: Floats, weights: Floats, centres: Floats, rule: Rule, work: Floats, gradient: Floats
) -> float:
    """Each row pulls a centre along the first column in which they differ most."""
    (k, columns), width, total = centres.shape, lanes(work), splat(work, 0)
    for panel in range(len(panels)):
        weight = load(weights, panel * width)
        total = fma(panel_loss(panels, panel, centres, rule, work)[0], weight, total)
        for centre in range(k):
            distance = load(work, centre * width)
            pull = where(distance > 0, load(work, (PULLS * k + centre) * width) * weight, 0)
            for column in range(columns):
                gap = centres[centre, column] - load(panels, (panel * columns + column) * width)
                taken, at = (
                    where(abs(gap) == distance, pull, 0),
                    (centre * columns + column) * width,
                )
                store(gradient, at, load(gradient, at) + where(gap < 0, 0 - taken, taken))
                pull -= taken
    return lane_sum(total)
