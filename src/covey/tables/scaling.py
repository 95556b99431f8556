"""Putting numbers, steps and categories on one footing."""

from dataclasses import dataclass, field

import numpy as np

from covey.engine.arrays import Floats

SCALINGS = ("auto", "zscore", "minmax", "robust", "none")
MOST_LEVELS = 30  # categories of one column that get an axis each; rarer ones share the origin

_CATEGORY_VARIANCE = 0.75  # of a number's; a category's gaps are an artefact of coding it
_LONG_TAIL = 1.25  # skewness
_WIDEST_RANGE = 5.0  # spreads; or a column that is nearly always 0 would outweigh the rest
_FENCE = 4.0  # spreads from the middle, past which values are drawn in


@dataclass
class NumberScale:
    """Maps a column's numbers to one axis: shift, bend a long tail, divide, draw in extremes."""

    origin: float = 0.0
    knee: float = 0.0  # past this distance from the origin, growth is logarithmic; 0 for never
    middle: float = 0.0
    spread: float = 1.0
    low: float = -np.inf
    high: float = np.inf
    width: int = 1

    def apply(self, values: Floats, out: Floats) -> None:
        axis = out[0]
        np.subtract(values, self.origin, out=axis)
        if self.knee:
            np.arcsinh(axis / self.knee, out=axis)
            axis -= self.middle
        axis /= self.spread
        beyond = np.flatnonzero((axis < self.low) | (axis > self.high))
        if len(beyond):
            edge = np.clip(axis[beyond], self.low, self.high)
            axis[beyond] = edge + np.arcsinh(np.clip(axis[beyond] - edge, -1e300, 1e300))


@dataclass
class CategoryScale:
    """Maps a column's level numbers to an axis each, or to one axis if there are two."""

    width: int
    height: float

    def apply(self, values: Floats, out: Floats) -> None:
        np.multiply(values == np.arange(self.width)[:, None], self.height, out=out)
        out[:, np.isnan(values)] = np.nan


@dataclass
class Spread:
    """Sorted values and their shares of the weight."""

    values: Floats
    shares: Floats
    below: Floats = field(init=False)

    def __post_init__(self) -> None:
        self.shares = self.shares / self.shares.sum()
        self.below = np.cumsum(self.shares)

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> "Spread":
        seen = np.flatnonzero(~np.isnan(values))
        order = seen[np.argsort(values[seen])]
        return cls(values[order], weights[order])

    def quantiles(self, *shares: float) -> Floats:
        places = np.searchsorted(self.below, np.array(shares) - 1e-12)
        return self.values[np.minimum(places, len(self.values) - 1)]

    def moments(self) -> tuple[float, float, float]:
        """The mean, standard deviation and skewness."""
        mean = float((self.shares * self.values).sum())
        size = np.abs(self.values - mean).max()
        if not size:
            return mean, 0.0, 0.0
        steps = (self.values - mean) / size  # so that powers neither overflow nor vanish
        squares = self.shares * steps * steps
        variance = squares.sum()
        return mean, float(size * variance**0.5), float((squares * steps).sum() / variance**1.5)

    def two_groups(self) -> float:
        """The share of the variance that the best cut into two explains."""
        mean, deviation, _ = self.moments()
        pull = np.cumsum(self.shares * (self.values - mean) / deviation)
        return float((pull**2 / np.maximum(self.below * (1 - self.below), 1e-9)).max())

    def where(self, kept: Floats) -> "Spread":
        return Spread(self.values[kept], self.shares[kept])


def fit_number(spread: Spread, scaling: str) -> tuple[NumberScale, str]:
    """A column's scale, and what it does in words."""
    if scaling == "none":
        return NumberScale(), "left in its own unit"
    if scaling == "auto":
        return _fit_auto(spread)
    mean, deviation, _ = spread.moments()
    least, lower, median, upper, most = map(float, spread.quantiles(0, 0.25, 0.5, 0.75, 1))
    origin, size, words = {
        "zscore": (mean, deviation, "scaled to mean 0 and standard deviation 1"),
        "minmax": (least, most - least, "scaled to run from 0 to 1"),
        "robust": (median, upper - lower or deviation, "scaled by its median and quartiles"),
    }[scaling]
    return NumberScale(origin, spread=size or 1.0), words


def _fit_auto(spread: Spread) -> tuple[NumberScale, str]:
    body = _without_strays(spread)
    mean, deviation, skew = body.moments()
    scale, words = NumberScale(mean), "scaled"
    # A small group of its own also skews a column, and must keep its distance.
    if abs(skew) > _LONG_TAIL and len(np.unique(body.values)) > 10 and body.two_groups() < 0.8:
        scale.origin = float(body.quantiles(0.5)[0])
        away = Spread.of(np.abs(body.values - scale.origin), body.shares)
        scale.knee = 1.5 * float(away.where(away.values > 0).quantiles(0.5)[0])
        bent = np.arcsinh((spread.values - scale.origin) / scale.knee)
        body = _without_strays(Spread(bent, spread.shares))
        scale.middle, deviation, _ = body.moments()
        words = "long tail compressed, then scaled"
    least, most = body.values[[0, -1]]
    scale.spread = float(max(deviation, (most - least) / _WIDEST_RANGE)) or 1.0
    centre = scale.middle if scale.knee else scale.origin
    scale.low = float(min(-_FENCE, (least - centre) / scale.spread))
    scale.high = float(max(_FENCE, (most - centre) / scale.spread))
    return scale, words


def _without_strays(spread: Spread) -> Spread:
    """Leave out the few values that lie far beyond all the others."""
    tail = min(max(0.01, 1.5 / len(spread.values)), 0.2)
    low, high = spread.quantiles(tail, 1 - tail)
    reach = (high - low) / 2
    if not reach:
        return spread
    return spread.where((spread.values >= low - reach) & (spread.values <= high + reach))


def fit_category(spread: Spread, n_levels: int, variance: float) -> tuple[CategoryScale, str]:
    """The scale of a column of level numbers, beside numbers that have `variance`."""
    # With this height, a mismatch counts the same in every column, and two even levels have
    # the stated variance. A rare level is not magnified, as standardising would do.
    height = 2 * (_CATEGORY_VARIANCE * variance) ** 0.5
    if n_levels == 2:
        return CategoryScale(1, height), "coded as one of two values"
    words = "coded by category"
    if n_levels > MOST_LEVELS:
        words += f", with all but the {MOST_LEVELS} commonest together"
    return CategoryScale(min(n_levels, MOST_LEVELS), height / 2**0.5), words
