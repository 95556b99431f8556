"""Timing, data loading and tables for the benchmark suites."""

import ctypes
import time
from pathlib import Path

import numpy as np
import polars as pl


def timed(function, budget=1.0, warm_up=True):
    """The least time of as many runs as fit in `budget` seconds (1 to 7), and the last result.

    The warm-up run, which compiles, is not counted.
    """
    if warm_up:
        function()
    times = []
    while not times or (sum(times) < budget and len(times) < 7):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def load_set(data, name):
    """The numeric columns of `data/name.csv.gz`, and its reference labels or None."""
    table = pl.read_csv(Path(data, f"{name}.csv.gz"), infer_schema_length=None)
    labels = table["label"].to_numpy() if "label" in table.columns else None
    return np.array(table.drop("label", strict=False).to_numpy(), float, order="C"), labels


def overlapping_blobs(n, columns, k, seed=0, dtype="f8"):
    """Unit-variance blobs of unequal size, close enough to overlap at any dimension."""
    rng = np.random.default_rng(seed)
    spread = 2.0 * k ** (1 / columns) / columns**0.4
    centres = (rng.normal(size=(k, columns)) * spread).astype(dtype)
    truth = rng.choice(k, n, p=rng.dirichlet(np.full(k, 5.0)))
    X = rng.standard_normal((n, columns), dtype)
    X += centres[truth]
    return X, truth


def print_table(title, header, rows):
    """Print a Markdown table, each row as soon as `rows` yields it."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)


def _cell(value):
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int | np.integer) else str(value)


def memory_rise(function):
    """How far resident memory peaks above its start during a call, in MB, and the result. Linux."""

    def status(field):
        return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1024

    ctypes.CDLL(None).malloc_trim(0)  # or memory freed earlier would be reused unseen
    Path("/proc/self/clear_refs").write_text("5")
    before, result = status("VmRSS"), function()
    return status("VmHWM") - before, result
