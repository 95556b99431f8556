"""Writing a table's rows back out with their labels, a batch at a time."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from covey.tables.columns import is_flat
from covey.tables.notices import quoted

# A spreadsheet runs text that starts like a formula, unless it is just a signed amount.
_FORMULA = r"^(?:[\t\r]|\s*[=@]|\s*[+\-].)"
_SIGNED_AMOUNT = (
    r"^\s*(?:[+\-]\s?\p{Sc}?\s?[0-9.,'’ \u00a0\u202f]+(?:[eE][+\-]?[0-9]+)?\s?[%\p{Sc}]?\s*|-+)$"
)


def with_results(cells: pl.DataFrame, results: Mapping[str, Any]) -> pl.DataFrame:
    """`cells` followed by a column for each result. One in the way becomes NAME_original."""
    renamed: dict[str, str] = {}
    for name in results.keys() & set(cells.columns):
        renamed[name] = f"{name}_original"
        copy = 1
        while renamed[name] in cells.columns:
            copy += 1
            renamed[name] = f"{name}_original_{copy}"
    added = [pl.Series(name, values, nan_to_null=True) for name, values in results.items()]
    return cells.rename(renamed).hstack(added)


def write_table(batches: Iterable[pl.DataFrame], path: Path) -> None:
    """Write batches with the same columns as Parquet or CSV, by the path's suffix."""
    if path.suffix.lower() in (".parquet", ".pq"):
        _write_parquet(iter(batches), path)
        return
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    with path.open("wb") as file:
        file.write("\ufeff".encode())  # without the mark, Excel misreads UTF-8
        for number, batch in enumerate(batches):
            if not number:
                header = _inert(pl.Series(batch.columns, dtype=pl.String))
                header.to_frame().transpose().write_csv(
                    file, include_header=False, separator=separator
                )
            for part in batch.iter_slices(100_000):
                pl.DataFrame(list(map(_inert, part))).write_csv(
                    file, include_header=False, separator=separator
                )


def _write_parquet(batches: Iterator[pl.DataFrame], path: Path) -> None:
    first, faults = next(batches), []

    def source(*_: Any) -> Iterator[pl.DataFrame]:
        yield first
        try:
            yield from batches
        except Exception as fault:  # Polars would turn it into an error of its own
            faults.append(fault)

    with path.open("wb") as file:
        register_io_source(source, schema=first.schema).sink_parquet(file)
    if faults:
        raise faults[0]


def _inert(cells: pl.Series) -> pl.Series:
    """Cells that a spreadsheet will show and not run."""
    if not is_flat(cells):
        raise ValueError(f"CSV cannot hold column {quoted(cells.name)}. Write a .parquet file.")
    if cells.dtype == pl.Duration:
        return cells.dt.to_string()
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    text = cells.cast(pl.String)
    if text.cast(pl.Float64, strict=False).is_finite().sum() == text.count():
        return text
    risky = (text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_AMOUNT)).fill_null(False)
    return ("'" + text).zip_with(risky, text).alias(cells.name) if risky.any() else text
