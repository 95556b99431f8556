"""A short rule for each segment: a few conditions that together have the best F1 score."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.auto.explanation.sample import Binned, Sample
from covey.auto.explanation.variables import Notation, Values, round_numbers
from covey.engine.arrays import Floats, Indices

_MOST_CONDITIONS = 3
_MOST_LEVELS = 4  # that one condition lists
_MOST_COLUMNS = 16  # searched for one segment
_FEW_STEPS = 20
_WORTH_A_CONDITION = 0.02  # in F1
_WORTH_OR_BLANK = 0.01
_WORTH_A_DIGIT = 0.003

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Condition:
    """A column lies from `least` to `most` inclusive, or is one of `levels`."""

    column: int
    blank: bool  # whether a gap passes
    least: float = -np.inf
    most: float = np.inf
    levels: tuple[int, ...] | None = None

    def holds(self, values: Values) -> Mask:
        if self.levels is None:
            inside = (values >= self.least) & (values <= self.most)
        else:
            inside = np.isin(values, self.levels)
        return inside | np.isnan(values) if self.blank else inside

    def facts(self, notation: Notation) -> dict[str, Any]:
        variable = notation.variable
        facts = {"column": variable.name, "test": self._words(notation), "blank": self.blank}
        if self.levels is not None:
            return facts | {"levels": [variable.levels[level] for level in self.levels]}
        least, most = (end if np.isfinite(end) else None for end in (self.least, self.most))
        return facts | {"least": least, "most": most}

    def _words(self, notation: Notation) -> str:
        if self.levels == () or self.least > self.most:
            return "is blank"
        test = self._span(notation) if self.levels is None else self._choice(notation, self.levels)
        return f"{test} (or blank)" if self.blank else test

    def _span(self, notation: Notation) -> str:
        write, is_date = notation.exact, notation.variable.kind == "date"
        if self.least == self.most:
            return f"is {write(self.least)}"
        if self.least == -np.inf and self.most == np.inf:
            return "is not blank"
        if self.least > -np.inf and self.most < np.inf:
            return f"is from {write(self.least)} to {write(self.most)}"
        upper = self.least == -np.inf
        end = self.most if upper else self.least
        if is_date:
            return f"is no {'later' if upper else 'earlier'} than {write(end)}"
        beyond = math.nextafter(end, math.inf if upper else -math.inf)
        if len(repr(beyond)) < len(repr(end)):  # `end` stops just short of a round number
            return f"is {'under' if upper else 'over'} {write(beyond)}"
        return f"is at {'most' if upper else 'least'} {write(end)}"

    @staticmethod
    def _choice(notation: Notation, levels: tuple[int, ...]) -> str:
        names = notation.variable.levels
        others = [name for level, name in enumerate(names) if level not in levels]
        if not others:
            return "is not blank"
        if len(others) < len(levels):
            return "is not " + " or ".join(others)
        return "is " + " or ".join(names[level] for level in levels)


Rule = tuple[Condition, ...]


def matches(rule: Rule, cells: Sequence[Values], n_rows: int) -> Mask:
    """The rows that pass every condition."""
    passed = np.ones(n_rows, bool)
    for condition in rule:
        passed &= condition.holds(cells[condition.column])
    return passed


def find_rule(sample: Sample, segment: int, columns: Sequence[int]) -> Rule:
    """Add the best condition in turn, each time refitting the earlier ones beside it.

    `columns` are those that may be used, the most telling first.
    """
    search = _Search(sample, segment)
    rule: Rule = ()
    for _ in range(_MOST_CONDITIONS):
        free = [c for c in columns[:_MOST_COLUMNS] if all(c != old.column for old in rule)]
        if not free or search.score(rule) > 1 - _WORTH_A_CONDITION:
            break
        longer = search.extended(rule, free)
        for _ in range(2 * len(longer) if rule else 0):
            refitted = search.extended(longer[1:], [longer[0].column])
            longer = max(refitted, (*longer[1:], longer[0]), key=search.score)
        if search.score(longer) < search.score(rule) + (_WORTH_A_CONDITION if rule else 1e-9):
            break
        rule = longer
    for _ in range(len(rule)):
        rule = (*rule[1:], search.rounded(rule[0], rule[1:]))
    return rule


class _Search:
    """Scores and conditions for one segment against the rest."""

    def __init__(self, sample: Sample, segment: int) -> None:
        self.columns, self.weights = sample.columns, sample.weights
        self.cells = [column.values for column in sample.columns]
        self.own = sample.weights * (sample.labels == segment)
        self.size = self.own.sum()

    def score(self, rule: Rule) -> float:
        return self._f1(self.own, self.weights, matches(rule, self.cells, len(self.own)))

    def _f1(self, own: Floats, weights: Floats, passed: Mask) -> float:
        return float(2 * (own * passed).sum() / (self.size + (weights * passed).sum()))

    def extended(self, rule: Rule, columns: Sequence[int]) -> Rule:
        """`rule` and the best condition on any of `columns`."""
        rows = np.flatnonzero(matches(rule, self.cells, len(self.own)))
        own, weights = self.own[rows], self.weights[rows]
        options = [self._best(column, rows, own, weights) for column in columns]
        return (*rule, max(options, key=lambda option: round(option[0], 9))[1])

    def _best(
        self, index: int, rows: Indices, own: Floats, weights: Floats
    ) -> tuple[float, Condition]:
        column = self.columns[index]
        bins, width = column.bins[rows], column.histogram.shape[1]
        hits, totals = np.bincount(bins, own, width), np.bincount(bins, weights, width)
        choose = _best_levels if column.variable.kind == "category" else _best_run
        # Dinkelbach's method: a bin raises F1 exactly if its precision is above half of F1.
        score, chosen = 0.0, np.ones(width, bool)
        while True:
            gains = hits - totals * max(score / 2, 1e-9)
            trial = np.r_[choose(gains[:-1]), gains[-1] > _WORTH_OR_BLANK * self.size]
            if (better := self._f1(hits, totals, trial)) <= score:
                return score, _condition(index, column, chosen)
            score, chosen = better, trial

    def rounded(self, condition: Condition, others: Rule) -> Condition:
        """The condition with its ends dropped, or made as round as costs next to nothing."""
        column = self.columns[condition.column]
        if condition.levels is not None or condition.least >= condition.most:
            return condition
        rows = matches(others, self.cells, len(self.own))
        values, own, weights = column.values[rows], self.own[rows], self.weights[rows]
        enough = self._f1(own, weights, condition.holds(values)) - _WORTH_A_DIGIT

        def moved(end: str, options: list[float]) -> Condition:
            trials = (replace(condition, **{end: value}) for value in options)  # type: ignore[arg-type]
            good = (t for t in trials if self._f1(own, weights, t.holds(values)) >= enough)
            return next(good, condition)

        condition = moved("least", [-np.inf])
        condition = moved("most", [np.inf])
        if condition.least == column.highs[-1]:
            return replace(condition, most=condition.least)
        if condition.most == column.lows[0]:
            return replace(condition, least=condition.most)
        condition = moved("least", _nearby(column, condition, upper=False))
        return moved("most", _nearby(column, condition, upper=True))


def _nearby(column: Binned, condition: Condition, *, upper: bool) -> list[float]:
    """Thresholds that might stand in for one end of a condition, the easiest to read first."""
    end, other = (condition.most, condition.least) if upper else (condition.least, condition.most)
    # A scale of a few steps reads best in its own values.
    if not np.isfinite(end) or len(column.lows) <= _FEW_STEPS:
        return []
    if column.variable.kind == "date":
        return [float(np.ceil(end) if upper else np.floor(end))]
    marks = round_numbers(end, column.notation.decimals + 4)
    if np.isfinite(other):
        return marks
    # "Under 50" comes before "at most 50", so that it does not overlap another's "at least 50".
    if upper:
        return [value for mark in marks for value in (math.nextafter(mark, -math.inf), mark)]
    return [value for mark in marks for value in (mark, math.nextafter(mark, math.inf))]


def _best_run(gains: Floats) -> Mask:
    """The consecutive bins of greatest total gain."""
    totals = np.r_[0, np.cumsum(gains)]
    stop = np.argmax(totals - np.minimum.accumulate(totals))
    chosen = np.zeros(len(gains), bool)
    chosen[stop - np.argmin(totals[stop::-1]) : stop] = True
    return chosen


def _best_levels(gains: Floats) -> Mask:
    """The few levels of greatest total gain, or all but a few."""
    order = np.argsort(gains, kind="stable")
    few, most = np.zeros(len(gains), bool), np.ones(len(gains), bool)
    few[order[-_MOST_LEVELS:]], most[order[:_MOST_LEVELS]] = True, False
    options = [few & (gains > 0), most | (gains >= 0)]
    return max(options, key=lambda chosen: gains[chosen].sum())


def _condition(index: int, column: Binned, chosen: Mask) -> Condition:
    bins, blank = np.flatnonzero(chosen[:-1]), bool(chosen[-1])
    if column.variable.kind == "category":
        return Condition(index, blank, levels=tuple(bins.tolist()))
    if not len(bins):
        return Condition(index, blank, np.inf, -np.inf)
    return Condition(index, blank, float(column.lows[bins[0]]), float(column.highs[bins[-1]]))
