"""The report on a table's segments, from the plain data of `AutoCluster.explain`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from covey.report.page import percent, render

Facts = dict[str, Any]

_MOST_COMPARED = 40  # columns in the side-by-side table
_MOST_LEVELS = 4  # of one column there
_MAP = {"left": 78, "top": 14, "width": 620, "height": 380}
# Hennig (2007) reads a mean Jaccard overlap of 0.75 as stable, and 0.5 or less as dissolved.
_STABILITY_WORDS = ((0.85, "very stable"), (0.75, "stable"), (0.6, "shaky"), (0, "unstable"))


def segment_report(facts: Facts, title: str) -> str:
    """One self-contained HTML page."""
    profiles = facts["profiles"]
    telling = sorted(profiles, key=_interest, reverse=True)[:_MOST_COMPARED]
    telling.sort(key=lambda profile: not profile["clustered"])
    return render(
        "segments.html",
        **{"identifier": None} | facts,
        title=title,
        profile_of={profile["column"]: profile for profile in profiles},
        compared=[(profile, list(_lines(profile))) for profile in telling],
        drawing=_drawing(facts["map"]),
        stability_word=_stability_word,
        ruler=_ruler,
    )


def notebook_summary(facts: Facts) -> str:
    """The verdict and a line for each segment, as a fragment that takes the notebook's style."""
    return render("notebook.html", **facts, stability_word=_stability_word)


def _stability_word(stability: float | None) -> str:
    if stability is None:
        return "not measured"
    return next(word for least, word in _STABILITY_WORDS if round(stability, 2) >= least)


def _interest(profile: Facts) -> float:
    """How much the segments differ in a column, or in how often it is blank."""
    missing = [summary["missing"] for summary in profile["segments"]]
    contrast = max(abs(summary["contrast"]) for summary in profile["segments"])
    return max(contrast, max(missing) - min(missing))


def _lines(profile: Facts) -> Iterator[tuple[str, list[tuple[str, float]]]]:
    """A column's lines in the side-by-side table: a label, then each cell's text and contrast."""
    summaries = [*profile["segments"], profile["overall"]]

    def share_cells(shares: list[float]) -> list[tuple[str, float]]:
        return [(percent(share), 1.5 * (share - shares[-1])) for share in shares]

    if profile["kind"] == "category":
        shares = {
            level: [s["shares"][level] for s in summaries] for level in summaries[0]["shares"]
        }
        levels = list(shares)[-1:] if len(shares) == 2 else list(shares)  # one implies the other
        varied = sorted(levels, key=lambda level: min(shares[level]) - max(shares[level]))
        for level in sorted(varied[:_MOST_LEVELS], key=levels.index):
            yield f"is {level}", share_cells(shares[level])
    else:
        label = "median" if profile["statistic"] == "median" else "average"
        yield label, [(s["text"] or "–", s["contrast"]) for s in summaries]
    if max(summary["missing"] for summary in summaries) >= 0.01:
        yield "blank", share_cells([summary["missing"] for summary in summaries])


def _ruler(own: Facts, overall: Facts) -> dict[str, float]:
    """Where a segment's middle half and everyone's lie, in percent of a shared strip."""
    marks = {
        "from": own["p25"],
        "at": own["typical"],
        "to": own["p75"],
        "all_from": overall["p25"],
        "all_at": overall["typical"],
        "all_to": overall["p75"],
    }
    low, high = min(overall["p5"], *marks.values()), max(overall["p95"], *marks.values())
    return {key: round(4 + 92 * (v - low) / (high - low or 1), 1) for key, v in marks.items()}


def _drawing(flat: Facts) -> Facts:
    """The map in SVG coordinates: each cluster's dots, and a place for its number."""

    def across(share: float) -> float:
        return round(_MAP["left"] + _MAP["width"] * (0.04 + 0.92 * share), 1)

    def down(share: float) -> float:
        return round(_MAP["top"] + _MAP["height"] * (0.96 - 0.92 * share), 1)

    dots = defaultdict(list)
    for x, y, cluster in zip(flat["x"], flat["y"], flat["cluster"], strict=True):
        dots[cluster].append((across(x), down(y)))
    groups = [
        {"cluster": cluster, "dots": dots[cluster], "label": _middle_dot(dots[cluster])}
        for cluster in sorted(dots)
    ]
    radius = 3.6 if len(flat["x"]) < 500 else 2.5
    return {"groups": groups, "radius": radius, "across": across, "down": down, **_MAP}


def _middle_dot(dots: list[tuple[float, float]]) -> tuple[float, float]:
    """The dot nearest the median, which unlike the median itself lies on a ring or a curve."""
    x, y = (sorted(axis)[len(dots) // 2] for axis in zip(*dots, strict=True))
    return min(dots, key=lambda dot: (dot[0] - x) ** 2 + (dot[1] - y) ** 2)
