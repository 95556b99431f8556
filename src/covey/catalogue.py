"""Every method by name. Classes load on first use, so listing them is instant."""

import difflib
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Method:
    """A catalogue entry: a public estimator, and the settings that make it this method."""

    estimator: str
    family: str
    summary: str
    settings: dict[str, Any] = field(default_factory=dict)


_METHODS = {
    # Centres
    "kmeans": Method("KMeans", "centres", "Least squared error, by global search"),
    "gaussian-mixture": Method("GaussianMixture", "model", "Gaussians of any shape, by EM"),
    # Other families
    # Swarms
    # Gravitational search
    # Fuzzy
    # K-means improvements
}


def methods() -> dict[str, Method]:
    """The catalogue, keyed by the names that `make` and `--method` take."""
    return dict(_METHODS)


def make(name: str, n_clusters: int | None = None, random_state: Any = None, **params: Any) -> Any:
    """A new estimator for a method, which ignores `n_clusters` or a seed it has no use for."""
    if name not in _METHODS:
        close = difflib.get_close_matches(str(name), _METHODS, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else "`covey methods` lists them."
        raise ValueError(f"There is no method named {name!r}. {hint}")
    method = _METHODS[name]
    estimator = getattr(import_module("covey"), method.estimator)(**(method.settings | params))
    accepted = estimator.get_params(deep=False)
    common = {"n_clusters": n_clusters, "random_state": random_state}
    return estimator.set_params(
        **{key: value for key, value in common.items() if value is not None and key in accepted}
    )
