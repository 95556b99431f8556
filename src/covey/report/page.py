"""The shell that every report shares: one offline page, in which users' text stays text."""

import math
from functools import cache
from typing import Any

import jinja2

# Dark enough to carry a white numeral. Neighbours in the list differ in lightness as well as hue.
_COLOURS = (
    *("#2b6cb0", "#d9730d", "#2a8a6b", "#b83b5e", "#7656b5", "#8a6238"),
    *("#1596b3", "#c2569f", "#6f8a1c", "#33415c", "#b08900", "#d1493f"),
)
_GREY = "#8a919c"
_GOLDEN_ANGLE = 137.508


def render(template: str, **context: Any) -> str:
    """A template from `templates/`, filled in. One that extends `page.html` needs a `title`."""
    return _environment().get_template(template).render(context)


def colour(index: int) -> str:
    """The colour of a cluster or series. Noise (-1) is grey."""
    if index < 0:
        return _GREY
    if index < len(_COLOURS):
        return _COLOURS[index]
    return f"hsl({index * _GOLDEN_ANGLE % 360:.0f},55%,{(34, 42, 50)[index % 3]}%)"


def number(value: float | None, digits: int = 3) -> str:
    """A number for reading: `digits` significant digits, but whole numbers in full."""
    if value is None or math.isnan(value):
        return "–"
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.{digits}g}"


def percent(share: float | None) -> str:
    """A share for reading. It rounds to 0% or 100% only if it is exactly that."""
    if share is None or math.isnan(share):
        return "–"
    if 1e-9 < share < 0.01:
        return f"{share:.1%}" if share >= 0.001 else "<0.1%"
    return ">99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("covey.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, percent=percent, thousands="{:,}".format)
    environment.globals.update(colour=colour)
    return environment
