"""Ranks, and tests of whether they differ, as Demšar (2006) advises."""

from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from scipy import stats

from covey.engine.arrays import Floats

# Whether less is better. The first two fall as clusters are added, and depend on the unit.
SCORES = {
    "sse": True,
    "distance": True,
    "silhouette": False,
    "ari": False,
    "nmi": False,
    "error": True,
}
SUMS = ("sse", "distance")
LEVEL = 0.05

_ENOUGH_DATA_SETS = 6  # with fewer, no signed-rank test can reach the level


def summarise(results: pl.DataFrame, score: str) -> pl.DataFrame:
    """For each data set and method: the best, mean and spread of `score`, and the other means."""
    value = pl.col(score)
    best, worst = (value.min(), value.max()) if SCORES[score] else (value.max(), value.min())
    return results.group_by("data", "method", maintain_order=True).agg(
        pl.len().alias("runs"),
        pl.col("failure").count().alias("failures"),
        *(best.alias("best"), value.mean().alias("mean"), value.std().alias("sd")),
        worst.alias("worst"),
        pl.col("n_clusters", *SCORES, "noise", "seconds", "evaluations").mean(),
    )


def rank(results: pl.DataFrame, score: str, asked: dict[str, int]) -> dict[str, Any]:
    """Mean ranks, Friedman's test, and Holm-corrected Wilcoxon tests of every pair.

    Methods that lack a comparable score for some run are left out, with the reason.
    """
    left_out: dict[str, str] = {}
    too_many = pl.col("n_clusters") > pl.col("data").replace_strict(asked)
    for reason, fault in {
        "it found more clusters than k, which lowers this score by itself": too_many
        & (score in SUMS),
        f"its {score} is undefined for some runs": pl.col(score).is_null(),
        "some of its runs failed": pl.col("failure").is_not_null(),
    }.items():
        left_out |= dict.fromkeys(results.filter(fault)["method"], reason)
    kept = results.filter(~pl.col("method").is_in(list(left_out)))
    methods = kept["method"].unique(maintain_order=True).to_list()
    by_data = len(asked) >= _ENOUGH_DATA_SETS
    losses = (
        _losses(kept, score, len(asked), len(methods), by_data) if methods else np.empty((0, 0))
    )
    ranks = stats.rankdata(losses, axis=1).mean(axis=0) if methods else np.empty(0)
    order = np.argsort(ranks, kind="stable")

    friedman = None
    if len(methods) > 2 and len(losses) > 1 and np.ptp(losses, axis=1).any():
        friedman = dict(
            zip(("statistic", "p"), map(float, stats.friedmanchisquare(*losses.T)), strict=True)
        )
    pairs = list(combinations(order, 2))
    gaps = [np.round(losses[:, second] - losses[:, first], 9) for first, second in pairs]
    chances = np.array([stats.wilcoxon(gap[gap != 0]).pvalue if gap.any() else 1.0 for gap in gaps])
    return {
        "blocks": len(losses),
        "block": "data sets" if by_data else "runs",
        "ranks": {methods[at]: float(ranks[at]) for at in order},
        "left_out": left_out,
        "friedman": friedman,
        "pairs": [
            {
                "first": methods[first],
                "second": methods[second],
                "wins": int((gap > 0).sum()),
                "ties": int((gap == 0).sum()),
                "losses": int((gap < 0).sum()),
                "p": float(chance),
                "p_holm": float(corrected),
                "differs": bool(corrected < LEVEL),
            }
            for (first, second), gap, chance, corrected in zip(
                pairs, gaps, chances, holm(chances), strict=True
            )
        ],
    }


def _losses(
    results: pl.DataFrame, score: str, n_sets: int, n_methods: int, by_data: bool
) -> Floats:
    """`(blocks, methods)`, less being better. Rounding errors do not break ties."""
    values = results[score].to_numpy().reshape(n_sets, n_methods, -1) * (1 if SCORES[score] else -1)
    if score in SUMS:
        least = values.min(axis=(1, 2), keepdims=True, where=values > 0, initial=np.inf)
        values = values / least
    values = values.mean(axis=2, keepdims=True) if by_data else values
    return np.round(values.swapaxes(1, 2).reshape(-1, n_methods), 8)


def holm(chances: Floats) -> Floats:
    """P-values corrected for their number by Holm's step-down rule (1979)."""
    order, corrected = np.argsort(chances), np.empty(len(chances))
    corrected[order] = np.maximum.accumulate(chances[order] * np.arange(len(chances), 0, -1))
    return np.minimum(corrected, 1)
