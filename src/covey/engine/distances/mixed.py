"""Gower's (1971) distance for mixed tables with gaps.

The matching, Jaccard and ordinal distances are the cases in which all columns are of one kind.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from covey.engine.arrays import Floats
from covey.engine.distances.columns import Column, as_categories, by_level, read_columns


class Scale(NamedTuple):
    """What was learned about one column."""

    kind: str  # "numeric", "categorical", "ordinal" or "asymmetric"
    weight: float
    levels: list[Any]
    least: float = 0.0
    span: float = 1.0


@dataclass(frozen=True)
class Mixed:
    """Turns a table into the rows of values and weights that the `MIXED` code takes."""

    scales: list[Scale]

    @classmethod
    def fit(
        cls,
        X: Any,
        kind: str | None = None,
        /,
        *,
        categorical: Any = (),
        ordinal: Any = (),
        asymmetric: Any = (),
        weights: Any = None,
    ) -> Self:
        """Learn each column as `kind`, or as it is listed, or else as its type suggests."""
        columns = read_columns(X)
        names = [column.name for column in columns]
        listed = {"categorical": categorical, "ordinal": ordinal, "asymmetric": asymmetric}
        kinds = {column_position(key, names): kind for kind, keys in listed.items() for key in keys}
        orders = ordinal if isinstance(ordinal, Mapping) else {}
        for key, levels in orders.items():
            at = column_position(key, names)
            columns[at] = Column(names[at], columns[at].values, list(levels), ordered=True)
        return cls(
            [
                _learn(column, kinds.get(at, kind), weight)
                for at, (column, weight) in enumerate(
                    zip(columns, _column_weights(weights, names), strict=True)
                )
            ]
        )

    def __call__(self, X: Any) -> Floats:
        columns = read_columns(X)
        if len(columns) != len(self.scales):
            raise ValueError(f"X has {len(columns)} features, but {len(self.scales)} were fitted.")
        planes = np.empty((len(columns), 2, len(columns[0].values)))
        for column, scale, (values, weights) in zip(columns, self.scales, planes, strict=True):
            values[:] = _encode(column, scale)
            missing = np.isnan(values)
            values[missing] = 0
            weights[:] = np.where(missing, 0, scale.weight)
            if scale.kind == "asymmetric":
                weights *= 2 * values - 1
        return np.ascontiguousarray(planes.reshape(2 * len(columns), -1).T)


def column_position(key: Any, names: list[Any]) -> int:
    if key in names:
        return names.index(key)
    if isinstance(key, int | np.integer) and 0 <= key < len(names):
        return int(key)
    raise ValueError(f"X has no column {key!r}.")


def _column_weights(weights: Any, names: list[Any]) -> list[float]:
    if weights is None or isinstance(weights, Mapping):
        given = {column_position(key, names): weight for key, weight in (weights or {}).items()}
        weights = [given.get(at, 1) for at in range(len(names))]
    weights = np.asarray(weights, np.float64)
    if weights.shape != (len(names),) or not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        raise ValueError("weights must be one non-negative number per column, and not all zero.")
    return (weights / weights.max()).tolist()


def _learn(column: Column, kind: str | None, weight: float) -> Scale:
    if kind is None:
        kind = "ordinal" if column.ordered else "categorical" if column.levels else "numeric"
    if kind in ("numeric", "asymmetric"):
        seen = column.values[~np.isnan(column.values)]
        if not len(seen):
            return Scale(kind, 0.0, [])
        return Scale(kind, weight, [], float(seen.min()), float(np.ptp(seen)))
    column = as_categories(column)
    levels = column.levels or []
    if column.ordered:
        return Scale(kind, weight, levels)
    if kind == "ordinal" and any(isinstance(level, str) for level in levels):
        raise ValueError(
            f"Column {column.name!r} has no order. Make it an ordered categorical, "
            f"or pass ordinal={{{column.name!r}: [its levels, lowest first]}}."
        )
    # Sorted, so that the prepared rows do not depend on the order of the table's.
    return Scale(kind, weight, sorted(levels, key=lambda level: (isinstance(level, str), level)))


def _encode(column: Column, scale: Scale) -> Floats:
    """Numbers whose gap, capped at 1, is the column's share of the distance."""
    if not scale.weight:
        return np.full(len(column.values), np.nan)
    if scale.kind in ("categorical", "ordinal"):
        column = as_categories(column)
        encode = _codes if scale.kind == "categorical" else _ranks
        return by_level(column, encode(column, scale.levels))
    if any(isinstance(level, str) for level in column.levels or ()):
        raise ValueError(f"Column {column.name!r} must hold numbers, but it holds text.")
    values = column.values if column.levels is None else by_level(column, column.levels)
    if scale.kind == "asymmetric":
        return np.abs(np.sign(values))
    return (values - scale.least) / scale.span if scale.span else np.sign(values - scale.least)


def _codes(column: Column, known: list[Any]) -> list[int]:
    codes = {level: code for code, level in enumerate(known)}
    return [codes.setdefault(level, len(codes)) for level in column.levels or ()]


def _ranks(column: Column, known: list[Any]) -> Any:
    levels, ranks = column.levels or [], np.linspace(0, 1, len(known))
    if known and not any(isinstance(level, str) for level in (*known, *levels)):
        order = np.argsort(known)
        return np.interp(levels, np.array(known)[order], ranks[order])
    rank_of = dict(zip(known, ranks, strict=True))
    if unknown := [level for level in levels if level not in rank_of]:
        raise ValueError(f"Column {column.name!r} has no rank for {unknown[0]!r}.")
    return [rank_of[level] for level in levels]
