"""Short, distinct names for the segments, made from their traits."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from covey.auto.explanation.profiles import Facts
from covey.auto.explanation.sample import Binned, Sample
from covey.auto.explanation.traits import Trait
from covey.engine.arrays import Floats

_NUMBER_WORDS = {"high": "high", "low": "low", "mid": "mid", "extreme": "varied"}
_DATE_WORDS = {"high": "later", "low": "earlier", "mid": "mid-period", "extreme": "varied"}
_MOSTLY = 0.7
_SLIGHT = 0.17  # with a mean rank nearer the middle, "lower" is true but "low" is not
_MOST_CONSIDERED = 12
_ASIDE = re.compile(r"(?<=\w)\s\([^()]*\)$")
_LONGEST_WORD = 32
_FOR_ITS_OWN_SAKE = 0.2  # what a trait is worth if it rules out no further rows


def name_segments(
    sample: Sample, traits: list[list[Trait]], profiles: list[Facts]
) -> tuple[list[str], list[list[Trait]]]:
    """Each segment's name, and the traits in it."""
    if len(traits) == 1:
        return ["All rows"], [[]]
    ranked = [_complementary(sample, segment, own) for segment, own in enumerate(traits)]
    used = [own[:2] for own in ranked]
    names = [_name(sample, segment, own) for segment, own in enumerate(used)]
    for segment in _clashing(names):
        used[segment] = ranked[segment]
        names[segment] = _name(sample, segment, used[segment])
    for segment in _clashing(names):
        used[segment] = ranked[segment][:2]
        names[segment] = _name(sample, segment, used[segment], profiles)
    for count, segment in enumerate(_clashing(names), 1):
        names[segment] += f" ({count})"
    return names, used


def _clashing(names: list[str]) -> list[int]:
    counts = Counter(names)
    return [segment for segment, name in enumerate(names) if counts[name] > 1]


def _complementary(sample: Sample, segment: int, traits: list[Trait]) -> list[Trait]:
    """Up to three traits, each favoured for ruling out rows that the earlier ones did not."""
    left = [t for t in traits if sample.columns[t.column].variable.clustered][:_MOST_CONSIDERED]
    has = [trait.rows(sample) for trait in left]
    own = sample.labels == segment
    inside, alike = sample.weights * own, sample.weights * ~own
    chosen: list[Trait] = []
    while left and len(chosen) < 3:
        worth = [
            trait.strength * (_FOR_ITS_OWN_SAKE + _share(inside, rows) - _share(alike, rows))
            for trait, rows in zip(left, has, strict=True)
        ]
        best = int(np.argmax(worth)) if chosen else 0
        alike = alike * has.pop(best)
        chosen.append(left.pop(best))
    return chosen


def _share(weights: Floats, rows: NDArray[np.bool_]) -> float:
    return float((weights * rows).sum() / (weights.sum() or 1))


def _name(
    sample: Sample, segment: int, traits: list[Trait], profiles: list[Facts] | None = None
) -> str:
    """The traits in words; or, given `profiles`, with numbers in place of "high" and "low"."""
    phrases = []
    # One order for every segment makes names easy to compare.
    for trait in sorted(traits, key=lambda trait: (trait.kind != "is", trait.column)):
        column = sample.columns[trait.column]
        value = profiles and profiles[trait.column]["segments"][segment].get("text")
        subject = _readable(column.variable.name)
        phrases.append(f"{subject} about {value}" if value else _phrase(column, segment, trait))
    name = ", ".join(phrases) or "no marked traits"
    first = name.partition(" ")[0]
    return name[0].upper() + name[1:] if first.islower() and len(first) > 1 else name


def _phrase(column: Binned, segment: int, trait: Trait) -> str:
    variable, subject = column.variable, _readable(column.variable.name)
    own = column.histogram[segment]
    mostly = own[trait.bins].sum() >= _MOSTLY * own.sum()
    if trait.kind == "blank":
        return f"{subject} blank" if mostly else f"{subject} often blank"
    if trait.kind == "none":
        return f"no {subject}"
    if variable.kind == "category":
        level = _shortened(variable.levels[trait.level])
        if trait.kind == "is not":
            return f"{subject} {'not' if mostly else 'less often'} {level}"
        return f"{subject}: {level}" if mostly else f"{subject} often {level}"
    if variable.kind == "date" or column.notation.is_year:
        return f"{_DATE_WORDS[trait.kind]} {subject}"
    rank = np.average(column.ranks(), weights=own[:-1])
    slight = trait.kind in ("high", "low") and abs(rank - 0.5) < _SLIGHT
    return f"{trait.kind}er {subject}" if slight else f"{_NUMBER_WORDS[trait.kind]} {subject}"


def _readable(name: str) -> str:
    """A column's name as words: CASH_ADVANCE becomes cash advance, and a unit is dropped."""
    words = _ASIDE.sub("", name).replace("_", " ").strip() or name
    shouted = words.isascii() and words.isupper() and len(words) > 4
    return _shortened(words.lower() if shouted else words)


def _shortened(text: str) -> str:
    if len(text) > _LONGEST_WORD:
        text = _ASIDE.sub("", text)
    return text if len(text) <= _LONGEST_WORD else text[: _LONGEST_WORD - 1].rstrip() + "…"
