"""Choose the method and the number of segments for a prepared matrix."""

from covey.auto.selector.pipeline import assess, select
from covey.auto.selector.result import Selection

__all__ = ["Selection", "assess", "select"]
