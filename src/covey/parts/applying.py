"""A fitted model's methods, applied part by part to a Dask collection or a memory map."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from covey.engine.checks import is_dask
from covey.parts.base import Part, Parts, array_parts

_BY_CLUSTER = ("predict_proba", "transform")


def parts_of(X: Any, sample_weight: Any = None, n_threads: int | None = None) -> Parts:
    if not is_dask(X):
        return array_parts(X, sample_weight, n_threads)
    from covey.parts.on_dask import dask_parts

    return dask_parts(X, sample_weight)


def portable(model: Any) -> Any:
    """The model as it is now, without the lazy results that tie it to its training rows."""
    check_is_fitted(model, "n_clusters_")
    snapshot = copy.copy(model)
    snapshot.__dict__ = {name: value for name, value in vars(model).items() if not is_dask(value)}
    return snapshot


def row_by_row(model: Any, name: str, X: Any, **options: Any) -> Any:
    """What the method `name` gives for each row: lazily on Dask input, and otherwise at once."""
    model = portable(model)
    like = _no_results(model, name, X)
    function = partial(_results, partial(getattr(model, name), **options), like)
    if is_dask(X):
        from covey.parts.on_dask import lazy_rows

        if not hasattr(X, "columns") and X.ndim == 2 and X.shape[1] != model.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(model).__name__} is expecting "
                f"{model.n_features_in_} features as input."
            )
        return lazy_rows(function, X, like)
    results, start = np.empty((len(X), *like.shape[1:]), like.dtype), 0
    for found in array_parts(X, None, model.n_threads).stream(function):
        results[start : start + len(found)] = found
        start += len(found)
    return results


def _no_results(model: Any, name: str, X: Any) -> np.ndarray:
    if name not in _BY_CLUSTER:
        return np.empty(0, float if name == "score_samples" else np.int32)
    centres = getattr(model, "cluster_centers_", None)
    dtypes = [getattr(X, "dtype", float), getattr(centres, "dtype", float)]
    narrow = name == "transform" and all(dtype == np.float32 for dtype in dtypes)
    width = getattr(model, "_n_features_out", model.n_clusters_)
    return np.empty((0, width), np.float32 if narrow else float)


def _results(method: Callable[[Any], Any], like: np.ndarray, part: Part) -> np.ndarray:
    return np.asarray(method(part.rows), like.dtype) if len(part.rows) else like


def summed(model: Any, name: str, X: Any, sample_weight: Any) -> Any:
    """The total of a method whose result is a sum over rows, or a tuple of such sums."""
    method = getattr(portable(model), name)
    totals = parts_of(X, sample_weight, model.n_threads).map(partial(_total, method))
    if not (found := [total for total in totals if total is not None]):
        raise ValueError("X has no rows, or every sample_weight is zero.")
    return np.sum(found, axis=0).tolist()


def _total(method: Callable[..., Any], part: Part) -> Any:
    weights = part.checked_weights()
    return method(part.rows, sample_weight=weights) if weights.any() else None
