"""The columns of any table, each as numbers, with NaN for its gaps."""

import numbers
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from sklearn.utils import check_array

from covey.engine.arrays import Floats


class Column(NamedTuple):
    name: Any
    values: Floats  # for a column of categories, positions in `levels`
    levels: list[Any] | None = None
    ordered: bool = False


def read_columns(X: Any) -> list[Column]:
    """The columns of a data frame, an array of any type, or a list of rows."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        if 0 in frame.shape:
            raise ValueError(f"X is empty: its shape is {frame.shape}.")
        columns = [_from_series(series) for series in frame.iter_columns()]
    else:
        # NumPy would turn the numbers in a list of mixed rows into text.
        kind = object if isinstance(X, list | tuple) else None
        table = check_array(X, dtype=kind, ensure_all_finite=False, input_name="X")
        columns = [_from_array(name, values) for name, values in enumerate(table.T)]
    for column in columns:
        if np.isinf(column.values).any():
            raise ValueError(f"Column {column.name!r} contains infinity (inf).")
    return columns


def _from_series(series: Any) -> Column:
    name, kind = series.name, series.dtype
    if kind.is_numeric() or kind == nw.Boolean:
        return Column(name, series.cast(nw.Float64).to_numpy())
    if kind in (nw.Datetime, nw.Date, nw.Duration):
        return _from_array(name, series.to_numpy())
    if kind in (nw.Categorical, nw.Enum):
        ordered = kind == nw.Enum
        levels = list(map(_plain, kind.categories)) if ordered else []
        return _categories(name, series.to_list(), levels)._replace(ordered=ordered)
    return _from_objects(name, series.to_list())


def _from_array(name: Any, values: Any) -> Column:
    if values.dtype.kind in "biuf":
        return Column(name, values.astype(np.float64))
    if values.dtype.kind in "mM":
        micros = values.astype(f"{values.dtype.kind}8[us]").astype(np.float64)
        return Column(name, np.where(np.isnat(values), np.nan, micros))
    return _from_objects(name, values.tolist())


def _from_objects(name: Any, cells: list[Any]) -> Column:
    column = _categories(name, cells, [])
    if any(isinstance(level, str) for level in column.levels or ()):
        return column
    return Column(name, by_level(column, column.levels or []))


def _categories(name: Any, cells: list[Any], levels: list[Any]) -> Column:
    """`levels`, followed by the other distinct cells in order of appearance."""
    try:
        distinct = dict.fromkeys(cells)
    except TypeError:
        raise TypeError(
            f"Each cell of the argument must be a string or a number; column {name!r} has others."
        ) from None
    positions = {level: position for position, level in enumerate(levels)}
    for cell in distinct:
        level = _plain(cell)
        distinct[cell] = np.nan if level is None else positions.setdefault(level, len(positions))
    values = np.fromiter(map(distinct.__getitem__, cells), np.float64, len(cells))
    return Column(name, values, list(positions))


def _plain(cell: Any) -> float | str | None:
    """A cell as a number or text, or None if it is any library's mark for a gap."""
    if cell is None or type(cell).__name__ in ("NAType", "NaTType") or cell != cell:
        return None
    return float(cell) if isinstance(cell, numbers.Number | np.bool_) else str(cell)  # type: ignore[arg-type]


def as_categories(column: Column) -> Column:
    """The column with each distinct number as a level, in rising order."""
    if column.levels is not None:
        return column
    levels = np.unique(column.values[~np.isnan(column.values)])
    positions = np.where(np.isnan(column.values), np.nan, np.searchsorted(levels, column.values))
    return Column(column.name, positions, levels.tolist(), ordered=True)


def by_level(column: Column, numbers_of_levels: Any) -> Floats:
    """For each cell of a column of categories, the number given for its level."""
    positions = np.nan_to_num(column.values, nan=-1).astype(np.intp)
    return np.append(np.asarray(numbers_of_levels, np.float64), np.nan)[positions]
