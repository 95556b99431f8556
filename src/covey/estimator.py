"""What all estimators share: checking input, and storing numbered labels."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from covey.engine.arrays import Floats, Indices, Labels
from covey.engine.checks import check_rows
from covey.engine.numbering import renumber, size_order
from covey.engine.threads import thread_count


class Clusterer(ClusterMixin, BaseEstimator):
    """Base of covey's estimators. Each has `labels_`, `n_clusters_` and `predict`."""

    n_threads: int | None
    labels_: Labels
    n_clusters_: int

    def _training_rows(self, X: Any, *, allow_nan: bool = False) -> Floats:
        """Check the rows given to `fit`, and remember their columns."""
        rows = check_rows(X, allow_nan=allow_nan, n_threads=thread_count(self.n_threads))
        self._check_columns(X, rows, reset=True)
        return rows

    def _new_rows(self, X: Any, *, allow_nan: bool = False) -> Floats:
        """Check the rows given to a fitted model. Their float width may differ from `fit`'s."""
        if not hasattr(self, "n_clusters_"):
            check_is_fitted(self, "n_clusters_")
        rows = check_rows(X, allow_nan=allow_nan, n_threads=self.n_threads)
        self._check_columns(X, rows, reset=False)
        return rows

    def _check_columns(self, given: Any, rows: Any, *, reset: bool) -> None:
        # scikit-learn's check takes longer than predicting a row, and arrays have no names.
        unnamed = type(given) is np.ndarray and not hasattr(self, "feature_names_in_")
        if unnamed and (reset or rows.shape[1] == self.n_features_in_):
            self.n_features_in_: int = rows.shape[1]
        else:
            named = given if hasattr(given, "columns") else rows
            validate_data(self, named, reset=reset, skip_check_array=True)

    def _store_labels(
        self, labels: Labels, X: Floats | None, weights: Floats | None = None
    ) -> Indices:
        """Set `labels_` and `n_clusters_`. Index per-cluster arrays with the returned order."""
        order = size_order(labels, X, weights)
        self.labels_, self.n_clusters_ = renumber(labels, order), len(order)
        return order


def warn_of_few_distinct_rows(found: int, asked: int) -> None:
    if found < asked:
        warnings.warn(
            f"X has only {found} distinct rows, so there are {found} clusters, not {asked}.",
            ConvergenceWarning,
            stacklevel=3,
        )
