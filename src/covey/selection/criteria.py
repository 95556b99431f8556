"""Ways to choose k. Each turns the fits for k = 1, 2, ... into a curve, and picks from it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Floats
from covey.metrics import INDICES
from covey.selection.path import Step
from covey.selection.structure import gap_statistic, principal_scores
from covey.selection.valleys import valley_depths, valley_score

_THETA = 0.5  # ET-SSE's weight


@dataclass
class Trial:
    """The rows, and the fits so far."""

    X: Floats
    weights: Floats
    rng: np.random.Generator
    n_threads: int | None
    steps: list[Step] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)  # kept, as the range may widen

    def errors(self) -> Floats:
        errors = np.array([step.errors.sum() for step in self.steps])
        return np.maximum(errors, 1e-24 * errors[0])


class Criterion(NamedTuple):
    """`judge` gives the curve and the best k. `estimator` is the one to use if none is given."""

    judge: Callable[[Trial], tuple[Floats, int]]
    estimator: str = "KMeans"
    answers_one: bool = False
    first_range: int = 30


def _best_of(
    score: Callable[[Trial, Step], float], *, higher_is_better: bool = True
) -> Callable[[Trial], tuple[Floats, int]]:
    def judge(trial: Trial) -> tuple[Floats, int]:
        trial.scores += [score(trial, step) for step in trial.steps[len(trial.scores) :]]
        curve = np.array(trial.scores)
        return curve, _peak(curve if higher_is_better else -curve)

    return judge


def _peak(curve: Floats) -> int:
    return 1 + int(np.where(np.isnan(curve), -np.inf, curve).argmax())


def _valleys(trial: Trial, step: Step) -> float:
    return valley_score(valley_depths(trial.X, trial.weights, step.labels))


def _crisp(name: str) -> Criterion:
    def score(trial: Trial, step: Step) -> float:
        if not 1 < len(step.centres) < len(trial.X):
            return np.nan
        options = {"sample_weight": trial.weights, "n_threads": trial.n_threads}
        return INDICES[name](trial.X, step.labels, **options)

    return Criterion(_best_of(score, higher_is_better=INDICES[name].higher_is_better))


def _fuzzy(name: str, *, needs_rows: bool = True) -> Criterion:
    def score(trial: Trial, step: Step) -> float:
        if not hasattr(step.model, "membership_"):
            raise ValueError(f"The {name} criterion needs a fuzzy estimator, such as FuzzyCMeans.")
        membership, centres = step.model.membership_, step.model.cluster_centers_
        if len(centres) < 2:
            return np.nan
        arguments = (trial.X, membership, centres) if needs_rows else (membership,)
        return INDICES[name](*arguments, sample_weight=trial.weights)

    judge = _best_of(score, higher_is_better=INDICES[name].higher_is_better)
    return Criterion(judge, "FuzzyCMeans")


def _bic(trial: Trial, step: Step) -> float:
    """The estimator's own, or else that of round Gaussians of one size, after X-means."""
    weights = trial.weights / trial.weights.mean()  # a sample holds only so much evidence
    if hasattr(step.model, "bic"):
        return float(step.model.bic(trial.X, sample_weight=weights))
    (n, columns), masses = trial.X.shape, np.bincount(step.labels, weights)
    error = max(step.errors.sum(), 1e-24 * trial.steps[0].errors.sum())
    variance = error / trial.weights.sum() / columns
    likelihood = masses @ np.log(masses / n) - n * columns / 2 * np.log(2 * np.pi * np.e * variance)
    return float(len(masses) * (columns + 1) * np.log(n) - 2 * likelihood)


def _sharpest_bend(values: Floats) -> tuple[Floats, int]:
    bends = np.full(len(values), np.nan)
    bends[1:-1] = np.diff(np.log(values), 2)
    exact = values[-1] <= 1e-20 * values[0]
    return bends, len(values) if exact else _peak(bends)


def _et_sse(trial: Trial) -> tuple[Floats, int]:
    """After Wang Jianren and others (2019): an elbow that stresses high-error clusters."""
    shares = [step.errors / trial.steps[0].errors.sum() + 1e-30 for step in trial.steps]
    return _sharpest_bend(np.array([np.expm1(s / _THETA).sum() + s.max() for s in shares]))


def _gap(trial: Trial) -> tuple[Floats, int]:
    """The least k within a standard error of the highest gap.

    The original rule stops at the first dip in the curve, far too early among many clusters.
    """
    observed = np.log(trial.errors() / trial.weights.sum())
    gaps, errors = gap_statistic(principal_scores(trial.X), observed, trial.rng)
    return gaps, _peak(1.0 * (gaps >= gaps.max() - errors[gaps.argmax()]))


CRITERIA = {
    "valleys": Criterion(_best_of(_valleys), answers_one=True, first_range=64),
    "silhouette": _crisp("silhouette"),
    "calinski-harabasz": _crisp("calinski_harabasz"),
    "davies-bouldin": _crisp("davies_bouldin"),
    "bwp": _crisp("bwp"),
    "ibwp": _crisp("ibwp"),
    "elbow": Criterion(lambda trial: _sharpest_bend(trial.errors())),
    "et-sse": Criterion(_et_sse),
    "gap": Criterion(_gap, answers_one=True),
    "bic": Criterion(_best_of(_bic, higher_is_better=False), "GaussianMixture", answers_one=True),
    "xie-beni": _fuzzy("xie_beni"),
    "pcaes": _fuzzy("pcaes"),
    "noise-robust": _fuzzy("noise_robust_index"),
    "partition-coefficient": _fuzzy("partition_coefficient", needs_rows=False),
    "partition-entropy": _fuzzy("partition_entropy", needs_rows=False),
}
