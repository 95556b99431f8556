"""Agreement between clusters and known classes."""

import math
from typing import Any

import numpy as np

from covey.engine.arrays import Indices
from covey.engine.checks import check_choice, check_weights
from covey.engine.memory import check_square
from covey.metrics.partition import encode_labels
from covey.metrics.registry import index


@index(higher_is_better=True, takes="truth")
def matched_accuracy(
    labels_true: Any, labels_pred: Any, *, matching: str = "one-to-one", sample_weight: Any = None
) -> float:
    """The share of rows in the class that their cluster is matched with.

    `matching` is the best "one-to-one" pairing, or "majority": each cluster takes its commonest
    class. Noise (-1) is right only where the truth is noise too.
    """
    from scipy.optimize import linear_sum_assignment

    check_choice(matching, "matching", ("one-to-one", "majority"))
    truth, classes = encode_labels(labels_true)
    found, clusters = encode_labels(labels_pred)
    if len(truth) != len(found):
        raise ValueError(f"There are {len(truth)} true labels, but {len(found)} predicted.")
    weights = None if sample_weight is None else check_weights(sample_weight, len(truth))
    if len(classes) * len(clusters) > len(truth):  # leave out the names that no row has
        (truth, classes), (found, clusters) = _in_use(truth, classes), _in_use(found, clusters)
    cells = len(classes) * len(clusters)
    check_square(math.isqrt(cells), "Matching clusters with classes", "adjusted_rand_score", 24)
    counts = np.bincount(found * len(classes) + truth, weights, cells).reshape(len(clusters), -1)
    right = counts[np.ix_(clusters == -1, classes == -1)].sum()
    matchable = counts[np.ix_(clusters != -1, classes != -1)]
    if matching == "majority":
        right += matchable.max(axis=1, initial=0).sum()
    else:
        right += matchable[linear_sum_assignment(matchable, maximize=True)].sum()
    return float(right / counts.sum())


@index(higher_is_better=False, takes="truth")
def error_percentage(
    labels_true: Any, labels_pred: Any, *, matching: str = "one-to-one", sample_weight: Any = None
) -> float:
    """The classification error percentage (CEP): 100 x (1 - `matched_accuracy`)."""
    right = matched_accuracy(
        labels_true, labels_pred, matching=matching, sample_weight=sample_weight
    )
    return 100 * (1 - right)


@index(higher_is_better=True, takes="truth", noise="cluster")
def adjusted_rand_score(labels_true: Any, labels_pred: Any) -> float:
    """scikit-learn's adjusted Rand index."""
    from sklearn import metrics

    return float(metrics.adjusted_rand_score(labels_true, labels_pred))


@index(higher_is_better=True, takes="truth", noise="cluster")
def normalized_mutual_info_score(labels_true: Any, labels_pred: Any, **params: Any) -> float:
    """scikit-learn's normalised mutual information."""
    from sklearn import metrics

    return float(metrics.normalized_mutual_info_score(labels_true, labels_pred, **params))


def _in_use(codes: Indices, names: Any) -> tuple[Indices, Any]:
    used = np.bincount(codes, minlength=len(names)) > 0
    return (used.cumsum() - 1)[codes], names[used]
