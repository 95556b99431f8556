"""Each column's summary in each segment, in its original units."""

from typing import Any

import numpy as np

from covey.auto.explanation.sample import Binned, Sample
from covey.auto.explanation.tally import Tally
from covey.engine.arrays import Floats

Facts = dict[str, Any]

_MOST_LEVELS = 12  # listed for one column
_SKEWED = 0.2  # how far the mean is from the median, in interquartile ranges
_TIED = 0.25  # with more of the rows on one value, medians hide the differences


def plain(value: float) -> float | None:
    """A number that JSON can hold."""
    return float(value) if np.isfinite(value) else None


def profile(sample: Sample, counted: Tally, index: int) -> Facts:
    """A column's summary in each of `segments`, and `overall` in all of them together."""
    column, variable = sample.columns[index], sample.columns[index].variable
    sums = np.vstack([counted.sums[index][:-1], counted.sums[index][:-1].sum(0)])
    weights = np.r_[counted.weight[:-1], counted.weight[:-1].sum()]
    if variable.kind == "category":
        statistic, summaries = "share", _level_summaries(column, sums / weights[:, None])
    else:
        statistic, summaries = _number_summaries(sample, column, sums, weights)
    for summary, missing in zip(summaries, sums[:, -1] / weights, strict=True):
        summary["missing"] = float(missing)
    return {
        "column": variable.name,
        "kind": variable.kind,
        "clustered": variable.clustered,
        "statistic": statistic,
        "segments": summaries[:-1],
        "overall": summaries[-1],
    }


def _level_summaries(column: Binned, shares: Floats) -> list[Facts]:
    listed = np.argsort(-shares[:, :-1].max(0), kind="stable")[:_MOST_LEVELS]
    levels = column.variable.levels
    return [
        {
            "shares": {levels[level]: float(row[level]) for level in sorted(listed)},
            "contrast": float(np.abs(row - shares[-1]).max()),
        }
        for row in shares
    ]


def _number_summaries(
    sample: Sample, column: Binned, sums: Floats, weights: Floats
) -> tuple[str, list[Facts]]:
    observed = weights - sums[:, 1]
    means = sums[:, 0] / np.where(observed > 1e-12 * weights, observed, np.nan)
    groups = [*sample.members, np.arange(len(sample.labels))]
    shares = (0.05, 0.25, 0.5, 0.75, 0.95)
    quantiles = np.array([column.quantiles(shares, rows, sample.weights) for rows in groups])
    _, lower, median, upper, _ = quantiles[-1]
    bins = column.histogram[:, :-1].sum(0)
    skewed = abs(means[-1] - median) > _SKEWED * (upper - lower)
    by_median = skewed and bins.max() < _TIED * bins.sum()
    typicals = quantiles[:, 2] if by_median else means
    # From -1 to 1: how far each typical value is from the overall one, in ranks.
    middles = column.lows / 2 + column.highs / 2
    ranks = np.interp(typicals, middles, column.ranks()) if len(middles) else typicals
    contrasts = np.nan_to_num(2 * (ranks - ranks[-1])).clip(-1, 1)
    summaries = []
    for typical, mean, contrast, row in zip(typicals, means, contrasts, quantiles, strict=True):
        values = {"typical": typical, "mean": mean, "contrast": contrast} | dict(
            zip(("p5", "p25", "median", "p75", "p95"), row, strict=True)
        )
        summary: Facts = {key: plain(value) for key, value in values.items()}
        text, *ends = (column.notation.rounded(float(value)) for value in (typical, row[1], row[3]))
        summaries.append(summary | {"text": text, "middle_half": " to ".join(dict.fromkeys(ends))})
    return "median" if by_median else "mean", summaries
