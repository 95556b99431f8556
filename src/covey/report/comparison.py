"""The report of a comparison of methods: ranks, tests, tables and convergence curves."""

import math
from typing import Any

import numpy as np
import polars as pl

from covey.report.page import colour, render

_MEANINGS = {
    "sse": "squared error",
    "distance": "sum of distances",
    "silhouette": "silhouette",
    "ari": "adjusted Rand index",
    "nmi": "normalised mutual information",
    "error": "error percentage",
    "fuzzy": "fuzzy c-means cost",
    "harmonic": "k-harmonic means cost",
    "medoid": "sum of distances to medoids",
    "sse without outliers": "squared error without outliers",
}
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 460, 10, 190  # a curve's frame, in pixels
_FLOOR = -3  # the power of ten, in percent, below which a gap counts as none


def comparison_report(
    results: pl.DataFrame,
    summary: pl.DataFrame,
    tests: dict[str, Any],
    curves: list[Any],
    settings: dict[str, Any],
) -> str:
    """The page, from the fields of a `Comparison`."""
    methods = results["method"].unique(maintain_order=True)
    colours = {method: colour(at) for at, method in enumerate(methods)}
    runs = results.with_row_index("run")
    sets = [
        data
        | {
            "table": summary.filter(data=data["name"])
            .sort("mean", descending=not settings["less_is_better"], nulls_last=True)
            .to_dicts(),
            "charts": _charts(runs.filter(data=data["name"]), curves),
        }
        for data in settings["data"]
    ]
    leader = next(iter(tests["ranks"]), None)
    return render(
        "comparison.html",
        title="Comparison of clustering methods",
        settings=settings,
        tests=tests,
        sets=sets,
        colours=colours,
        meanings=_MEANINGS,
        leader=leader,
        beaten=[p["second"] for p in tests["pairs"] if p["first"] == leader and p["differs"]],
        objectives=results["objective"].drop_nulls().unique().len(),
        failures=results.drop_nulls("failure")
        .group_by("data", "method", "failure", maintain_order=True)
        .len()
        .rows(),
    )


def _charts(runs: pl.DataFrame, curves: list[Any]) -> list[dict[str, Any]]:
    """One chart for each objective, since the costs of different ones cannot be compared."""
    charts = []
    searches = runs.drop_nulls("objective").partition_by("objective", as_dict=True)
    for (objective,), group in searches.items():
        # A method with no history, such as k-means, is a level line where the objective is shared.
        levels = runs.filter(pl.col("method") == "kmeans", objective == "sse").drop_nulls("sse")
        least = min([*group["cost"], *levels["sse"]])
        if not 0 < least < math.inf:
            continue
        begin = min(curves[run][0][0] for run in group["run"])
        steps = np.geomspace(begin, max(*group["evaluations"], 2 * begin), 80).round()
        gaps = {
            method: np.median([_at(curves[run], steps) for run in own["run"]], axis=0) / least - 1
            for (method,), own in group.partition_by("method", as_dict=True).items()
        }
        if len(levels):
            gaps["kmeans"] = np.full(len(steps), np.median(levels["sse"]) / least - 1)
        charts.append({"objective": objective, **_drawn(steps, gaps)})
    return charts


def _at(curve: Any, steps: np.ndarray) -> np.ndarray:
    """The least cost after each number of evaluations; NaN before the first is known."""
    return np.append(np.nan, curve[1])[np.searchsorted(curve[0], steps, side="right")]


def _drawn(steps: np.ndarray, gaps: dict[Any, np.ndarray]) -> dict[str, Any]:
    """Lines and ticks, on logarithmic axes."""
    heights = {name: np.log10(np.maximum(100 * gap, 10.0**_FLOOR)) for name, gap in gaps.items()}
    top = max(math.ceil(np.nanmax([*heights.values()])), 0)
    ends = np.log10(steps[[0, -1]])

    def x(power: Any) -> Any:
        return np.interp(power, ends, (_LEFT, _RIGHT)).round(1)

    def y(power: Any) -> Any:
        return np.interp(power, (_FLOOR, top), (_BOTTOM, _TOP)).round(1)

    return {
        "lines": {
            name: " ".join(
                f"{a},{b}" for a, b in zip(x(np.log10(steps)), y(own), strict=True) if b == b
            )
            for name, own in heights.items()
        },
        "across": [(x(p), f"{10**p:,}") for p in range(math.ceil(ends[0]), int(ends[1]) + 1)],
        "up": [(y(p), f"{'≤' * (p == _FLOOR)}{10.0**p:g}%") for p in range(_FLOOR, top + 1)],
        "frame": (_LEFT, _RIGHT, _BOTTOM),
    }
