"""The base of estimators that work under any distance."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from covey.engine.arrays import Floats
from covey.engine.distances import Distance, takes_tables
from covey.estimator import Clusterer


class MetricClusterer(Clusterer):
    """A clusterer with the parameters `metric` and `metric_params`, and optionally `p`.

    Its `_training_rows` and `_new_rows` give prepared rows, and the first sets `distance_`.
    """

    metric: str
    metric_params: dict[str, Any] | None
    distance_: Distance

    def _training_rows(self, X: Any, *, allow_nan: bool = False) -> Floats:
        params = dict(self.metric_params or {})
        if self.metric == "minkowski" and (power := getattr(self, "p", None)) is not None:
            params.setdefault("p", power)
        given = X if takes_tables(self.metric) else super()._training_rows(X)
        self.distance_ = Distance.fit(given, self.metric, **params)
        rows = self.distance_.preparation(given)
        if takes_tables(self.metric):
            self._check_columns(X, np.empty((1, self.distance_.n_columns)), reset=True)
        return rows

    def _new_rows(self, X: Any, *, allow_nan: bool = False) -> Floats:
        if not hasattr(self, "distance_"):
            check_is_fitted(self, "distance_")
        if not takes_tables(self.distance_.metric):
            return self.distance_.preparation(super()._new_rows(X))
        if np.ndim(X) == 2:
            self._check_columns(X, np.empty((1, np.shape(X)[1])), reset=False)
        return self.distance_.prepare(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = tags.input_tags.string = takes_tables(self.metric)
        return tags
