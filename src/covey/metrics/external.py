"""Agreement between clusters and known classes."""

from typing import Any

import numpy as np
from scipy import sparse

from covey.engine.checks import check_choice, check_weights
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
    check_choice(matching, "matching", ("one-to-one", "majority"))
    truth, classes = encode_labels(labels_true)
    found, clusters = encode_labels(labels_pred)
    if len(truth) != len(found):
        raise ValueError(f"There are {len(truth)} true labels, but {len(found)} predicted.")
    weights = check_weights(sample_weight, len(truth))
    weights /= weights.mean()
    true_noise, found_noise = (classes == -1)[truth], (clusters == -1)[found]
    matchable = np.where(true_noise | found_noise, 0, weights)
    counts = sparse.csr_array((matchable, (found.astype(np.int32), truth.astype(np.int32))))
    right = counts.max(axis=1).sum() if matching == "majority" else _best_pairing(counts)
    return float((right + weights[true_noise & found_noise].sum()) / weights.sum())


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


def _best_pairing(counts: Any) -> float:
    """The largest total of counts with no two in one row or column, with no dense table."""
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    # Each row also gets a column of its own, worth 1 less than a count of 0, to stay unpaired in.
    counts.data += 1
    choices = sparse.hstack([counts, sparse.eye_array(counts.shape[0])], format="csr")
    rows, columns = min_weight_full_bipartite_matching(choices, maximize=True)
    return float(choices[rows, columns].sum() - len(rows))
