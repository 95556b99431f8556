"""How much a search may still do, in evaluations or by the clock."""

import math
import time
from typing import Any

from covey.engine.checks import check_count, check_number

MOST_STEPS = 1000  # of one refinement to convergence

_MOST_HELD_BACK = 200
_USUAL_EVALUATIONS = 6000  # the papers' 30 agents for 200 rounds
_MOST_WORK = 3e10  # rows x centres x columns in a default search: a second or two


def default_evaluations(n_rows: int, columns: int, k: int, matching: bool = False) -> int:
    """The usual budget, or less where the rows are very few or a pass is dear.

    A strategy that keeps `matching` its agents' clusters pays for tables of k x k as well.
    """
    affordable = _MOST_WORK / (n_rows * (k + 4) * (columns + 8) + matching * 1500 * k * k)
    return int(min(_USUAL_EVALUATIONS, max(40 * n_rows, 1000), max(affordable, 300)))


class Spent(Exception):
    """The budget is used up. It unwinds a search from wherever it has got to."""


class Budget:
    """Counts evaluations: passes of one set of centres over the rows."""

    def __init__(self, max_evaluations: Any = None, time_limit: Any = None) -> None:
        self.given = max_evaluations is not None or time_limit is not None
        self.evaluations = self.seconds = math.inf
        if max_evaluations is not None:
            self.evaluations = check_count(max_evaluations, "max_evaluations")
        if time_limit is not None:
            self.seconds = check_number(time_limit, "time_limit", above=True)
        self.used, self._allowed, self._began = 0, self.evaluations, time.perf_counter()

    def plan(self, default: int, *, finishing: bool) -> None:
        """Take `default` if no limit was given, or else hold some back for `finishing`."""
        if not self.given:
            self.evaluations = default
        elif finishing:
            self.evaluations -= int(min(self._allowed / 5, _MOST_HELD_BACK))

    @property
    def spare(self) -> int:
        """The steps that the result's refinement may take."""
        return int(min(self._allowed - self.used, MOST_STEPS))

    @property
    def progress(self) -> float:
        """From 0 at the start to 1 when either limit is reached."""
        elapsed = time.perf_counter() - self._began
        return min(1.0, max(self.used / self.evaluations, elapsed / self.seconds))

    @property
    def left(self) -> float:
        """Evaluations left. The first is granted however late it is, so there is a result."""
        late = self.used and time.perf_counter() - self._began >= self.seconds
        return 0 if late else self.evaluations - self.used

    def spend(self, count: int) -> None:
        """Pay in advance for `count` evaluations."""
        if count > self.left:
            raise Spent
        self.used += count
