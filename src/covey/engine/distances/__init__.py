"""Every distance, as a preparation of the rows and a code for the kernels."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from covey.engine.arrays import Floats, Indices
from covey.engine.checks import check_choice, check_number, check_rows
from covey.engine.distances.codes import MIXED, PRECOMPUTED, Code, pack_for
from covey.engine.distances.mixed import Mixed
from covey.engine.distances.preparations import Directions, Given, Unchanged, Whitening
from covey.engine.distances.table import raw_table
from covey.engine.tiles import CHEBYSHEV, MANHATTAN, SQUARED


class Recipe(NamedTuple):
    learn: Callable[..., Any]  # (X, **params) -> a dataclass that prepares rows when called
    code: Code
    rooted: bool = False  # the kernels give the distance's square


METRICS = {
    "euclidean": Recipe(Unchanged.fit, SQUARED, rooted=True),
    "sqeuclidean": Recipe(Unchanged.fit, SQUARED),
    "manhattan": Recipe(Unchanged.fit, MANHATTAN),
    "chebyshev": Recipe(Unchanged.fit, CHEBYSHEV),
    "minkowski": Recipe(Unchanged.fit, math.nan),  # the code is the power
    "mahalanobis": Recipe(Whitening.fit, SQUARED, rooted=True),
    "cosine": Recipe(lambda X: Directions(centred=False), SQUARED),
    "pearson": Recipe(lambda X: Directions(centred=True), SQUARED),
    "matching": Recipe(lambda X, weights=None: Mixed.fit(X, "categorical", weights=weights), MIXED),
    "jaccard": Recipe(lambda X, weights=None: Mixed.fit(X, "asymmetric", weights=weights), MIXED),
    "ordinal": Recipe(lambda X, **params: Mixed.fit(X, "ordinal", **params), MIXED),
    "gower": Recipe(Mixed.fit, MIXED),
    "precomputed": Recipe(Given.fit, PRECOMPUTED),
}
ALIASES = {
    "l2": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "correlation": "pearson",
    "hamming": "matching",
}
_PLAIN_POWERS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}


def takes_tables(metric: Any) -> bool:
    """Whether the metric accepts text and gaps."""
    recipe = METRICS.get(ALIASES.get(str(metric), str(metric)))
    return recipe is not None and recipe.code == MIXED


@dataclass(frozen=True)
class Distance:
    """A metric, with whatever it learned from the training rows (ranges, levels, whitening).

    Kernels take rows from `prepare` and the `code`, and give raw values, which order pairs as
    the distances do. `finish` turns those into distances.
    """

    metric: str
    code: Code
    rooted: bool
    n_columns: int
    preparation: Any

    @classmethod
    def fit(cls, X: Any, metric: str = "euclidean", **params: Any) -> Self:
        return cls._learn(X if takes_tables(metric) else check_rows(X), metric, params)

    @classmethod
    def fit_prepare(cls, X: Any, metric: str = "euclidean", **params: Any) -> tuple[Self, Floats]:
        """The fitted distance and the prepared training rows, checking `X` only once."""
        rows = X if takes_tables(metric) else check_rows(X)
        distance = cls._learn(rows, metric, params)
        return distance, distance.preparation(rows)

    @classmethod
    def _learn(cls, rows: Any, metric: str, params: dict[str, Any]) -> Self:
        metric = check_choice(metric, "metric", [*METRICS, *ALIASES])
        metric, power = ALIASES.get(metric, metric), 2.0
        if metric == "minkowski":
            power = params.pop("p", power)
            power = power if power == math.inf else check_number(power, "p", 1, 1e6)
            metric = _PLAIN_POWERS.get(power, metric)
        learn, code, rooted = METRICS[metric]
        if params:
            try:
                inspect.signature(learn).bind(rows, **params)
            except TypeError as error:
                raise ValueError(f"The {metric} metric {error}.") from None
        preparation = learn(rows, **params)
        n_columns = len(preparation.scales) if code == MIXED else rows.shape[1]
        return cls(metric, power if metric == "minkowski" else code, rooted, n_columns, preparation)

    def prepare(self, X: Any) -> Floats:
        """Checked rows for the kernels. They may be `X` itself, so never write to them."""
        if self.code != MIXED:
            X = check_rows(X)
            if X.shape[1] != self.n_columns:
                raise ValueError(f"X has {X.shape[1]} features, but {self.n_columns} were fitted.")
        return self.preparation(X)

    def finish(self, raw: Any) -> Any:
        """Distances from raw values."""
        return np.sqrt(raw) if self.rooted else raw

    def to_raw(self, distance: Any) -> Any:
        """The raw value of a distance, such as a radius."""
        return distance * distance if self.rooted else distance

    def table(
        self, A: Floats, B: Floats, rows: Indices | None = None, n_threads: int | None = None
    ) -> Floats:
        """Distances from the prepared rows `A` to the prepared rows `B`, or to `B[rows]`."""
        if self.code == PRECOMPUTED:
            return A.copy() if rows is None else A[:, rows]
        count = len(B if rows is None else rows)
        table = raw_table(A, pack_for(self.code, B, rows), count, self.code, n_threads)
        return np.sqrt(table, out=table) if self.rooted else table

    def subset(self, prepared: Floats, rows: Indices) -> Floats:
        """Some of the training rows, as a training set of their own."""
        return prepared[np.ix_(rows, rows)] if self.code == PRECOMPUTED else prepared[rows]

    def unobserved(self, prepared: Floats) -> NDArray[np.bool_]:
        """Which prepared rows have nothing to compare: every cell is missing."""
        if self.code != MIXED:
            return np.zeros(len(prepared), bool)
        return np.logical_not(prepared[:, 1::2].any(axis=1))
