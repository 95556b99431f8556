"""From a table of any columns to points that can be clustered, the same way every time."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from covey.engine.arrays import Floats
from covey.engine.checks import check_choice, check_count, check_number, check_weights
from covey.engine.threads import run_tasks
from covey.tables.choosing import Names, choose_columns, find_name
from covey.tables.columns import Column, as_numbers
from covey.tables.drift import SeenNumbers, changes
from covey.tables.frames import as_frame, has_names
from covey.tables.gaps import choose_donors, fill_gaps
from covey.tables.notices import MAX_PREPARED_CELLS, listed, quoted
from covey.tables.numerals import find_numerals, usual_decimal
from covey.tables.relations import MOST_COLUMNS, MOST_ROWS, related_sources, repeated_columns
from covey.tables.scaling import (
    SCALINGS,
    CategoryScale,
    NumberScale,
    Spread,
    fit_category,
    fit_number,
)

_SAMPLE_ROWS = 50_000  # from which scales are learned
_BLOCK_ROWS = 16_384
_COPY_CORRELATION = 0.9999  # a column in another unit, give or take rounding
_UNRELATED_HEIGHT = 0.25


@dataclass
class Preparation:
    """What was learned from one table about how to turn its rows into points.

    Attributes
    ----------
    columns : a `Column` for each of the table's, with its role, the reason and its treatment.
    """

    columns: list[Column]
    named: bool  # False if fitted on an array
    scales: dict[str, NumberScale | CategoryScale] = field(default_factory=dict)
    seen: dict[str, SeenNumbers] = field(default_factory=dict)
    donors: Floats | None = None
    rotation: tuple[Floats, Floats] | None = None  # the mean and the principal axes

    @classmethod
    def fit(
        cls,
        table: Any,
        weights: Any = None,
        *,
        scale: bool | str = True,
        columns: Names = None,
        ignore: Names = None,
        describe: Names = None,
        roles: Mapping[Any, str] | None = None,
        max_correlation: float | None = None,
        n_components: int | None = None,
    ) -> "Preparation":
        """Learn each column's role and scale.

        Parameters
        ----------
        table : an array, or a pandas or Polars frame.
        weights : how much each row counts. A row of weight 0 is left out.
        scale : True or "auto" evens out units, tails and outliers. False or "none" says that the
            numbers share a unit. "zscore", "minmax" and "robust" are the textbook scalings.
        columns : the only columns to cluster on. The others are still described.
        ignore : columns to leave out altogether.
        describe : columns to profile but not cluster on.
        roles : "number", "date", "category", "ordinal", "id" or "text", by column name.
        max_correlation : leave out a number column that correlates this much with an earlier
            one. By default only copies are left out.
        n_components : keep this many principal components of the prepared columns.
        """
        if isinstance(scale, bool | np.bool_):
            scale = "auto" if scale else "none"
        scaling = check_choice(scale, "scale", SCALINGS)
        frame = as_frame(table)
        if frame.is_empty():
            raise ValueError("The table has no rows (n_samples=0).")
        weights = check_weights(weights, frame.height)
        if not weights.all():
            frame, weights = frame.filter(weights > 0), weights[weights > 0]
        named = has_names(table)
        measured = not named and all(kind.is_numeric() for kind in frame.dtypes)
        chosen = choose_columns(
            frame, measured=measured, columns=columns, ignore=ignore, describe=describe, roles=roles
        )
        self = cls([column for column, _ in chosen], named)
        rng = np.random.default_rng(0)
        numbers = {
            column.name: as_numbers(column, values) for column, values in chosen if column.used
        }
        rows, weights = _sample_rows(list(numbers.values()), weights, rng)
        self.seen = {
            column.name: SeenNumbers.of(numbers[column.name])
            for column in self.used
            if column.role == "number"
        }
        sample = {name: values[rows] for name, values in numbers.items()}
        if max_correlation is not None:
            self._drop_repeats(sample, check_number(max_correlation, "max_correlation", 0, 1))
        elif scaling == "auto" and columns is None and len(rows) >= 30:
            self._drop_repeats(sample, _COPY_CORRELATION)
        self._fit_scales(sample, weights, scaling)
        if scaling == "auto":
            self._quieten_unrelated(sample, len(rows))
        self._fit_rows(sample, len(rows), n_components, rng)
        return self

    @property
    def used(self) -> list[Column]:
        """The columns that rows are clustered on."""
        return [column for column in self.columns if column.used]

    @property
    def sources(self) -> list[str]:
        """For each axis of the prepared points, the name of the column behind it."""
        if self.rotation:
            return [f"component {i + 1}" for i in range(len(self.rotation[1]))]
        return [name for name, scale in self.scales.items() for _ in range(scale.width)]

    def values(self, table: Any) -> pl.DataFrame:
        """The described columns in their own units: Float64, Datetime or String, null for a gap.

        The other methods take this in place of the table, and then need not read text again.
        """
        described = [column for column in self.columns if column.described]
        return pl.DataFrame([values for _, _, values in self._read(table, described)])

    def transform(self, table: Any, n_threads: int | None = None) -> Floats:
        """A float64 point for each row, with no gaps. A row's point depends on that row alone."""
        frame = self.frame(table)
        read = self._read(frame, self.used)
        numbers = {column.name: as_numbers(column, values) for column, _, values in read}
        return self._rotate(self._fill(*self._scale(numbers, frame.height, n_threads), n_threads))

    def unobserved(self, table: Any) -> NDArray[np.bool_]:
        """Which rows have no usable value in any column that is clustered on."""
        frame = self.frame(table)
        blank = np.full(frame.height, bool(self.used))
        for column, _, values in self._read(frame, self.used):
            blank &= np.isnan(as_numbers(column, values))
            if not blank.any():
                break
        return blank

    def drift(self, table: Any) -> list[str]:
        """A sentence for each change of unit, new category or newly empty column."""
        return [
            sentence
            for column, cells, values in self._read(table, self.used)
            if len(cells)
            for sentence in changes(column, self.seen.get(column.name), cells, values)
        ]

    def frame(self, table: Any, owner: str = "Preparation") -> pl.DataFrame:
        """The table, with the fitted names on its columns if they can only match by position."""
        frame, names = as_frame(table), [column.name for column in self.columns]
        if has_names(table) and (self.named or set(frame.columns) & set(names)):
            return frame
        if frame.width != len(names):
            raise ValueError(
                f"X has {frame.width} features, but {owner} is expecting {len(names)} features "
                "as input."
            )
        return frame.rename(dict(zip(frame.columns, names, strict=True)))

    def _read(self, table: Any, columns: list[Column]) -> list[tuple[Column, pl.Series, pl.Series]]:
        """The columns that the table has, each with its cells and values."""
        frame = self.frame(table)
        cells = frame.to_dict()
        spare = list(cells.keys() - {column.name for column in self.columns})
        found = {
            column.name: column.name if column.name in cells else find_name(column.name, spare)
            for column in columns
        }
        if lacking := [c.name for c in columns if c.used and found[c.name] is None]:
            raise ValueError(f"The model needs columns that the table lacks: {listed(lacking)}.")
        pairs = [
            (column, cells[name]) for column in columns if (name := found[column.name]) is not None
        ]
        decimal = usual_decimal(
            find_numerals(given)
            for column, given in pairs
            if column.role == "number" and given.dtype == pl.String
        )
        return [(column, given, column.read(given, decimal)) for column, given in pairs]

    def _drop_repeats(self, sample: dict[str, Floats], threshold: float) -> None:
        compared = [column for column in self.used if column.role == "number"][:MOST_COLUMNS]
        if len(compared) < 2:
            return
        step = len(sample[compared[0].name]) // MOST_ROWS + 1
        numbers = np.array([sample[column.name][::step] for column in compared])
        for later, earlier in repeated_columns(numbers, threshold).items():
            column = compared[later]
            column.used, column.treatment = False, "described, but not clustered on"
            column.reason += f"; it repeats {quoted(compared[earlier].name)}"

    def _fit_scales(self, sample: dict[str, Floats], weights: Floats, scaling: str) -> None:
        spreads = {column.name: Spread.of(sample[column.name], weights) for column in self.used}
        variance = 1 / 12 if scaling == "minmax" else 1.0
        if scaling == "none":
            plain = [spreads[c.name].moments()[1] for c in self.used if c.role == "number"]
            variance = min(float(np.mean(plain)), 1e150) ** 2 if plain else 1.0
        scale: NumberScale | CategoryScale
        for column in self.used:
            spread = spreads[column.name]
            if column.role == "category":
                scale, words = fit_category(spread, len(column.levels), variance)
            elif scaling == "none" and column.role != "number":  # it has no unit to share
                scale, words = fit_number(spread, "zscore")
                scale.spread /= variance**0.5
                words = "scaled to match the numbers"
            else:
                scale, words = fit_number(spread, scaling)
            before = {"date": "counted in days, ", "ordinal": "numbered in order, "}
            after = "; gaps filled from similar rows" if column.missing else ""
            column.treatment = before.get(column.role, "") + words + after
            self.scales[column.name] = scale

    def _quieten_unrelated(self, sample: dict[str, Floats], n_rows: int) -> None:
        """Any category cuts rows into clean groups, which mean little if nothing goes with them."""
        widths = [scale.width for scale in self.scales.values()]
        if (
            len(widths) < 2
            or sum(widths) > MOST_COLUMNS
            or "category" not in {c.role for c in self.used}
        ):
            return
        rows = np.arange(0, n_rows, n_rows // MOST_ROWS + 1)
        Z, _ = self._scale({name: values[rows] for name, values in sample.items()}, len(rows), 1)
        related = related_sources(Z.T, np.repeat(np.arange(len(widths)), widths))
        for source, (column, scale) in enumerate(zip(self.used, self.scales.values(), strict=True)):
            if isinstance(scale, CategoryScale) and source not in related:
                scale.height *= _UNRELATED_HEIGHT
                column.treatment += "; counts for less, since no other column goes with it"

    def _fit_rows(
        self,
        sample: dict[str, Floats],
        n_rows: int,
        n_components: int | None,
        rng: np.random.Generator,
    ) -> None:
        Z, gappy = self._scale(sample, n_rows, None)
        self.donors = choose_donors(Z, rng)
        if n_components is not None:
            from sklearn.decomposition import PCA

            kept = min(check_count(n_components, "n_components"), *Z.shape)
            analysis = PCA(kept, random_state=0).fit(self._fill(Z, gappy, None))
            self.rotation = analysis.mean_, np.ascontiguousarray(analysis.components_)

    def _scale(
        self, numbers: dict[str, Floats], n_rows: int, n_threads: int | None
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """Points with NaN for gaps, and which of them have any."""
        width = max(1, sum(scale.width for scale in self.scales.values()))
        if n_rows * width > MAX_PREPARED_CELLS:
            raise ValueError(
                f"{n_rows:,} rows of {width:,} prepared columns are past the limit of "
                f"{MAX_PREPARED_CELLS:,} values. Choose fewer columns or rows."
            )
        Z, gappy = np.empty((n_rows, width)), np.empty(n_rows, bool)

        def block(start: int) -> None:
            rows = slice(start, start + _BLOCK_ROWS)
            axes, at = np.zeros(Z[rows].shape[::-1]), 0
            with np.errstate(over="ignore"):
                for name, scale in self.scales.items():
                    scale.apply(numbers[name][rows], axes[at : at + scale.width])
                    at += scale.width
            Z[rows], gappy[rows] = axes.T, np.isnan(axes).any(axis=0)

        run_tasks(block, range(0, n_rows, _BLOCK_ROWS), n_threads)
        return Z, gappy

    def _fill(self, Z: Floats, gappy: NDArray[np.bool_], n_threads: int | None) -> Floats:
        if self.donors is not None and gappy.any():
            fill_gaps(Z, np.flatnonzero(gappy), self.donors, n_threads)
        return Z

    def _rotate(self, Z: Floats) -> Floats:
        if not self.rotation:
            return Z
        Z -= self.rotation[0]
        return np.einsum("ij,kj->ik", Z, self.rotation[1])  # unlike BLAS, the same in any batch


def _sample_rows(
    columns: list[Floats], weights: Floats, rng: np.random.Generator
) -> tuple[NDArray[np.intp], Floats]:
    """Rows that stand for the table, and their weights. Each column's extremes are among them."""
    if len(weights) <= _SAMPLE_ROWS:
        return np.arange(len(weights)), weights
    chances = np.minimum(1, weights * (_SAMPLE_ROWS / weights.sum()))
    for values in columns:
        chances[[np.nanargmin(values), np.nanargmax(values)]] = 1
    rows = np.flatnonzero(rng.random(len(weights)) < chances)
    return rows, weights[rows] / chances[rows]
