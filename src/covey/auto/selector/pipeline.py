"""From a prepared matrix to a `Selection`."""

from typing import Any

import numpy as np

from covey.auto.selector.models import Anchors
from covey.auto.selector.outliers import Fence
from covey.auto.selector.result import Candidate, Reference, Selection, label_rows
from covey.centres.kmeans import kmeans
from covey.engine.arrays import Floats, Indices
from covey.selection.stability import cluster_stability, resampled_overlap, reseeded


def select(
    Z: Floats,
    weights: Floats,
    n_clusters: int | None,
    rng: np.random.Generator,
    *,
    sources: Indices | None = None,
    min_size: float | None = None,
    screen: bool = True,
    n_threads: int | None = None,
) -> Selection:
    """Choose k-means segments by the sharpest bend in the error."""
    radii = np.linalg.norm(Z - np.median(Z, axis=0), axis=1)
    limit = (10 * np.quantile(radii, 0.9)) ** 2 or np.inf
    fence = Fence(np.median(Z, axis=0)[None], limit) if screen else None
    kept = weights * ~fence.excludes(Z) if fence else weights
    counts = range(1, min(len(Z), 10) + 1)
    costs = np.array([kmeans(Z, k, kept, rng).cost for k in counts]) + 1e-300
    k = n_clusters or (2 + int(np.diff(np.log(costs), 2).argmax()) if len(Z) > 2 else len(Z))
    fit = kmeans(Z, k, kept, rng, n_threads=n_threads)
    centres = fit.centres[np.unique(fit.labels)]
    k = len(centres)
    model = Anchors(centres, np.arange(k, dtype=np.int32))
    labels = label_rows(model, fence, Z, n_threads)
    stability = resampled_overlap(
        labels, lambda rows: kmeans(Z[rows], k, kept[rows], rng).labels, 5, rng, k
    )
    explained = 1 - fit.cost / costs[0]
    shuffled = 1 - kmeans(rng.permuted(Z, axis=0), k, kept, rng).cost / costs[0]
    return Selection(
        model,
        fence,
        labels,
        "k-means",
        k,
        "strong" if stability.min() > 0.9 else "weak",
        f"The least stable segment scores {stability.min():.2f}.",
        float(stability.mean()),
        stability,
        Reference("share of variation explained", explained, shuffled),
        (Candidate("k-means", k, 1.0, "More segments explain little more."),),
    )


def assess(
    estimator: Any,
    Z: Floats,
    weights: Floats,
    n_clusters: int | None,
    rng: np.random.Generator,
    *,
    sources: Indices | None = None,
    min_size: float | None = None,
    screen: bool = False,
    n_threads: int | None = None,
) -> Selection:
    """The same evidence, for one given estimator."""
    from dataclasses import replace

    plain = select(Z, weights, n_clusters, rng, screen=screen, n_threads=n_threads)
    takes_k = "n_clusters" in estimator.get_params()
    model = reseeded(estimator, rng, **({"n_clusters": plain.n_clusters} if takes_k else {})).fit(Z)
    labels = label_rows(model, plain.fence, Z, n_threads)
    stability = cluster_stability(model, Z, labels, n_resamples=3, random_state=rng)
    name = type(model).__name__
    return replace(
        plain,
        model=model,
        labels=labels,
        method=name,
        n_clusters=model.n_clusters_,
        cluster_stability=stability,
        stability=float(stability.mean()),
        candidates=(Candidate(name, model.n_clusters_, 1.0, "You asked for this method."),),
    )
