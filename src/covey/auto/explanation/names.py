"""Short, distinct names for the segments, made from their traits."""

import re
from collections import Counter

import numpy as np

from covey.auto.explanation.profiles import Facts
from covey.auto.explanation.sample import Sample
from covey.auto.explanation.traits import Trait
from covey.engine.arrays import Floats

_WORDS = {
    "number": {"high": "high", "low": "low", "mid": "mid", "extreme": "very high or low"},
    "date": {"high": "later", "low": "earlier", "mid": "mid-period", "extreme": "early or late"},
}
_ASIDE = re.compile(r"(?<=\w)\s\([^()]*\)$")
_LONGEST_WORD = 32
_FOR_ITS_OWN_SAKE = 0.3  # what a trait is worth if it tells no further segments apart


def name_segments(
    sample: Sample, traits: list[list[Trait]], profiles: list[Facts]
) -> tuple[list[str], list[list[Trait]]]:
    """Each segment's name, and the traits in it."""
    if len(traits) == 1:
        return ["All rows"], [[]]
    sizes = np.bincount(sample.labels, sample.weights)
    ranked = [
        _complementary([t for t in own if sample.columns[t.column].variable.clustered], s, sizes)
        for s, own in enumerate(traits)
    ]
    used = [own[:2] for own in ranked]
    names = [_name(sample, own) for own in used]
    for segment in _clashing(names):
        used[segment] = ranked[segment]
        names[segment] = _name(sample, used[segment])
    for segment in _clashing(names):
        used[segment] = ranked[segment][:2]
        values = [profiles[t.column]["segments"][segment].get("text") for t in used[segment]]
        names[segment] = _name(sample, used[segment], values)
    for count, segment in enumerate(_clashing(names), 1):
        names[segment] += f" ({count})"
    return names, used


def _clashing(names: list[str]) -> list[int]:
    counts = Counter(names)
    return [segment for segment, name in enumerate(names) if counts[name] > 1]


def _complementary(traits: list[Trait], segment: int, sizes: Floats) -> list[Trait]:
    """Up to three traits, each favoured for telling apart what the earlier ones did not."""
    alike = np.sqrt(sizes) * (np.arange(len(sizes)) != segment)
    alike /= alike.sum()
    left, chosen = list(traits), []
    while left and len(chosen) < 3:
        apart = np.array([(t.shares[segment] - t.shares).clip(0) for t in left])
        strengths = np.array([t.strength for t in left])
        best = int(np.argmax(strengths * (_FOR_ITS_OWN_SAKE * alike.sum() + apart @ alike + 1e-3)))
        alike = alike * (1 - apart[best])
        chosen.append(left.pop(best))
    return chosen


def _name(sample: Sample, traits: list[Trait], values: list[str | None] | None = None) -> str:
    pairs = zip(traits, values or [None] * len(traits), strict=True)
    # One order for every segment makes names easy to compare.
    ordered = sorted(pairs, key=lambda pair: (pair[0].kind != "is", pair[0].column))
    name = ", ".join(_phrase(sample, *pair) for pair in ordered) or "no marked traits"
    first = name.split()[0] if name.strip() else ""
    return name[0].upper() + name[1:] if first.islower() and len(first) > 1 else name


def _phrase(sample: Sample, trait: Trait, value: str | None) -> str:
    column = sample.columns[trait.column]
    variable, subject = column.variable, _readable(column.variable.name)
    if trait.kind == "blank":
        return f"{subject} blank"
    if variable.kind != "category":
        if value:
            return f"{subject} about {value}"
        if trait.kind == "none":
            return f"no {subject}"
        kind = "date" if column.notation.is_year else variable.kind
        return f"{_WORDS[kind][trait.kind]} {subject}"
    level = _shortened(variable.levels[trait.level])
    if trait.kind == "is not":
        return f"{subject} not {level}"
    return f"{subject}: {level}"


def _readable(name: str) -> str:
    """A column's name as words: CASH_ADVANCE becomes cash advance, and a unit is dropped."""
    words = _ASIDE.sub("", name).replace("_", " ").strip() or name
    shouted = words.isascii() and words.isupper() and len(words) > 4
    return _shortened(words.lower() if shouted else words)


def _shortened(text: str) -> str:
    if len(text) > _LONGEST_WORD:
        text = _ASIDE.sub("", text)
    return text if len(text) <= _LONGEST_WORD else text[: _LONGEST_WORD - 1].rstrip() + "…"
