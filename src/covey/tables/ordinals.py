"""Recognising categories that have an order."""

import re

# Steps are separated by commas, and words for the same step by bars.
_SCALES = [
    [step.split("|") for step in scale.split(",")]
    for scale in (
        "none,very low,low,medium|mid|med|moderate|normal|average,high,very high,critical|extreme",
        "tiny|extra small,small,medium|mid,large|big,extra large|very large|huge",
        "xxs,xs,s,m,l,xl,xxl,xxxl",
        "terrible|very poor|very bad,poor|bad,fair|ok|average,good,very good,excellent",
        "strongly disagree,disagree,somewhat disagree,neutral|neither agree nor disagree,"
        "somewhat agree,agree,strongly agree",
        "very dissatisfied,dissatisfied|unsatisfied,neutral,satisfied,very satisfied",
        "very unlikely,unlikely,neutral,likely,very likely",
        "never,rarely|seldom,sometimes|occasionally,often|frequently,usually,always",
        "never,yearly|annually,quarterly,monthly,weekly,daily",
        "none|absent,slight|mild,moderate,severe",
        "bronze,silver,gold,platinum,diamond",
        "beginner|novice,intermediate,advanced,expert",
        "none,primary,secondary|high school,tertiary|bachelor|bachelors,master|masters,"
        "phd|doctorate",
        "first,second,third,fourth,fifth",
        "很低,低,中,高,很高",
    )
]
_AMOUNT = r"\D?([0-9][0-9,]*(?:\.[0-9]+)?)(k?)"
_BAND = re.compile(
    rf"(?:(<=?|under |below |less than |up to )|(>=?|over |above |more than ))?\s?{_AMOUNT}"
    rf"(?:\s?(?:-|–|to)\s?{_AMOUNT}|\+| or more| and over)?(?: [a-z]+)?"
)


def natural_order(levels: list[str]) -> list[str] | None:
    """The levels from least to most, if they are steps of a known scale or bands like 18-24."""
    if not 3 <= len(levels) <= 30:
        return None
    words = [level.lower().replace("_", " ") for level in levels]
    for scale in _SCALES:
        steps = {word: rank for rank, step in enumerate(scale) for word in step}
        if all(word in steps for word in words):
            return [level for _, level in sorted(zip(map(steps.get, words), levels, strict=True))]
    bands = [band for word in words if (band := _BAND.fullmatch(word))]
    if len(bands) < len(words) or sum(bool(band[5]) for band in bands) < len(bands) - 2:
        return None
    if not any(band[5] for band in bands):
        return None
    return [level for _, level in sorted(zip(map(_start, bands), levels, strict=True))]


def _start(band: re.Match[str]) -> tuple[float, int]:
    thousands = band[4] or band[6]
    amount = float(band[3].replace(",", "")) * (1000 if thousands else 1)
    return amount, -1 if band[1] else 1 if band[2] else 0
