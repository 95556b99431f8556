"""`covey predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from covey.cli import options
from covey.cli.files import TableFile, check_outputs, load_model, writing
from covey.cli.terminal import print_json, print_table, printable, progress

if TYPE_CHECKING:
    import polars as pl

_WRITTEN = (".csv", ".tsv", ".txt", ".parquet", ".pq", "")


def predict(
    model: Annotated[Path, Argument(help="A model.covey from `covey cluster` or `covey.save`.")],
    file: Annotated[Path, Argument(help="A table with the columns that the model uses.")],
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="FILE", help="CSV or Parquet.  [default: NAME-labels.csv]"),
    ] = None,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    header_row: options.HeaderRow = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Put new rows into a saved model's clusters."""
    source = TableFile(file, encoding, sheet, separator, header_row, decimal, dates)
    out = out or Path(f"{source.name}-labels{source.labels_suffix}")
    if out.suffix.lower() not in _WRITTEN:
        raise ValueError(f"Labels cannot be written as {out.suffix}. Use .csv, .tsv or .parquet.")
    check_outputs([out], [model, file])
    warned: list[str] = []
    with progress(warned, quiet=True) as step:
        step(f"Reading {file.name}")
        import numpy as np

        from covey.tables.writing import with_results, write_table

        fitted = load_model(model).set_params(n_threads=threads)
        cells = source.cells(keep_bad_rows=True)
        step(f"Placing {cells.height:,} rows")
        results = (_assign if hasattr(fitted, "assign") else _predict)(fitted, source.table(cells))
        step(f"Writing {out.name}")
        with writing(out) as (draft,):
            write_table([with_results(cells, results)], draft)
    unassigned, *sizes = np.bincount(results["cluster"] + 1, minlength=fitted.n_clusters_ + 1)
    unusual = int(np.sum(results.get("unusual", 0)))
    if as_json:
        clusters = [{"cluster": number, "rows": size} for number, size in enumerate(sizes)]
        counts = {"rows": cells.height, "unassigned": unassigned, "unusual": unusual}
        print_json(counts | {"segments": clusters, "warnings": warned, "files": {"labels": out}})
        return
    rows = [(i, f"{size:,}", f"{size / cells.height:.0%}") for i, size in enumerate(sizes)]
    print_table(("Cluster", "Rows", "Share"), rows)
    print(f"\nOf {cells.height:,} rows, {unusual:,} unusual and {unassigned:,} in no cluster (-1).")
    print(f"Wrote {printable(out)}")


def _assign(model: Any, table: "pl.DataFrame") -> dict[str, Any]:
    import polars as pl

    from covey.tables.notices import notify

    placed = model.assign(table)
    for warning in placed.warnings:
        notify(warning)
    reasons = pl.Series(placed.reason.tolist(), dtype=pl.String)
    more = {"distance": placed.distance, "unusual": placed.unusual, "reason": reasons}
    return {"cluster": placed.labels} | more


def _predict(model: Any, table: "pl.DataFrame") -> dict[str, Any]:
    """Labels from an estimator that has no preparation of its own."""
    import numpy as np
    import polars as pl
    from sklearn.utils import get_tags

    from covey.tables.choosing import resolve_names
    from covey.tables.reading import parse_cells

    if hasattr(model, "feature_names_in_"):
        table = table[resolve_names(model.feature_names_in_, table.columns)]
    table = parse_cells(table, None, None)
    if get_tags(model).input_tags.allow_nan:
        return {"cluster": model.predict(table)}
    table = table.cast(pl.Float64, strict=False)
    whole = np.isfinite(table.to_numpy()).all(axis=1)
    labels = np.full(table.height, -1)
    if not whole.any():
        raise ValueError("The model takes only numbers, and no row has one in every column.")
    rows = table.filter(whole)
    labels[whole] = model.predict(rows if hasattr(model, "feature_names_in_") else rows.to_numpy())
    return {"cluster": labels}
