"""What sets a segment apart, with numbers, categories and gaps measured on one scale.

A trait is a set of values. Its strength is the share of the segment's rows that have such a value,
less that share among the other rows: for "high" and "low", the Kolmogorov-Smirnov statistic.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.auto.explanation.profiles import Facts
from covey.auto.explanation.sample import Binned, Sample

_MOST_SHOWN = 5
_FAINT = 0.15
_NEARLY_ALL = 0.95
_NEAR = 0.2  # interquartile ranges
_TWO_SIDED = 0.45  # the lesser side's part of the greater, above which neither word is fair
_VAGUE = 0.75  # "mid", "not" and "blank" say less than "high" or a category's name


@dataclass(frozen=True)
class Trait:
    column: int
    kind: str  # "high", "low", "none", "mid", "extreme", "is", "is not" or "blank"
    strength: float
    bins: Any  # indexes the column's bins that have the trait
    level: int = -1

    def rows(self, sample: Sample) -> NDArray[np.bool_]:
        """Which of the sample's rows have the trait."""
        column = sample.columns[self.column]
        chosen = np.zeros(column.histogram.shape[1], bool)
        chosen[self.bins] = True
        return chosen[column.bins]


def find_traits(sample: Sample, segment: int) -> list[Trait]:
    """The strongest trait of each column, strongest first."""
    traits = [_strongest(index, column, segment) for index, column in enumerate(sample.columns)]
    return sorted(traits, key=lambda trait: -round(trait.strength, 9))


def worth_telling(traits: list[Trait], n: int) -> list[Trait]:
    """The traits that chance would not explain in `n` rows, strongest first; at least one."""
    traits = sorted(traits, key=lambda trait: -round(trait.strength, 9))
    least = np.clip(1.36 / np.sqrt(n), _FAINT, 0.5)
    clear = [trait for trait in traits if trait.strength >= least] or traits[:1]
    return [trait for trait in clear if trait.strength > 0]


def most_telling(traits: list[Trait], named: list[Trait]) -> list[Trait]:
    """The few traits on a segment's card, which include those in its name."""
    chosen = {trait.column for trait in named}
    chosen |= set([t.column for t in traits if t.column not in chosen][: _MOST_SHOWN - len(named)])
    return [trait for trait in traits if trait.column in chosen]


def _strongest(index: int, column: Binned, segment: int) -> Trait:
    histogram = column.histogram
    sizes, rest = histogram.sum(1), histogram.sum(0) - histogram[segment]
    own, other = histogram[segment] / sizes[segment], rest / max(rest.sum(), 1e-300)
    excess = own - other if len(sizes) > 1 else np.zeros_like(own)

    def trait(kind: str, strength: float, bins: slice | np.ndarray, level: int = -1) -> Trait:
        return Trait(index, kind, float(strength), bins, level)

    options = [trait("blank", _VAGUE * excess[-1], slice(-1, None))]
    if not own[:-1].any() or other[:-1].sum() < 1e-9:
        return options[0]
    if column.variable.kind == "category":
        most, least = int(excess[:-1].argmax()), int(excess[:-1].argmin())
        options += [
            trait("is", excess[most], slice(most, most + 1), most),
            trait("is not", -_VAGUE * excess[least], np.arange(len(own)) != least, least),
        ]
        return max(options, key=lambda option: option.strength)

    seen, others_seen = own[:-1].sum(), other[:-1].sum()
    lead = np.cumsum(other[:-1] / others_seen - own[:-1] / seen) * seen
    above, below = int(lead.argmax()) + 1, int(lead.argmin()) + 1
    high, low = lead.max(), -lead.min()
    if min(high, low) <= _TWO_SIDED * max(high, low):
        zero = column.lows[0] == column.highs[0] == 0 and own[0] >= _NEARLY_ALL
        lesser = ("none" if zero else "low", low, slice(below))
        one_sided = ("high", high, slice(above, -1)) if high > low else lesser
        options.append(trait(*one_sided))
    elif above < below:
        options.append(trait("mid", _VAGUE * (high + low), slice(above, below)))
    else:
        options.append(trait("extreme", _VAGUE * (high + low), np.r_[:below, above : len(lead)]))
    return max(options, key=lambda option: option.strength)


def reconciled(trait: Trait, profile: Facts, segment: int, share: float) -> Trait:
    """Never say "high" beside a figure that is no higher than the overall one."""
    if trait.kind not in ("high", "low"):
        return trait
    own, overall = profile["segments"][segment], profile["overall"]
    agrees = (own["typical"] > overall["typical"]) == (trait.kind == "high")
    # Most of the rows set the overall figure, so they are bound to be close to it.
    margin = _NEAR * (1 - share) * (overall["p75"] - overall["p25"])
    if agrees and abs(own["typical"] - overall["typical"]) >= margin:
        return trait
    return replace(trait, kind="mid", strength=_VAGUE * trait.strength)
