"""Zhang Xiaoqing's experiment on gravitational search: 13 UCI sets, each split 75/25.

The paper never says how clusters become classes, so both readings are run. Without labels, the
training rows are clustered and each cluster is then named after its commonest training class.
With labels, each class gets the centre that fits its own training rows best.
"""

from pathlib import Path

import numpy as np
import polars as pl
from scipy import stats
from scipy.spatial.distance import cdist

import covey
from benchmarks.harness import print_table
from covey.tables import Preparation

SETS = [
    *("balance", "cancer", "cancer-int", "credit", "dermatology", "diabetes", "ecoli"),
    *("glass", "heart", "horse", "iris", "thyroid", "wine"),
]
METHODS = [
    *("gsa", "ggsa", "igsakhm", "gsa-km", "bfgsa", "improved-gsa"),
    *("no-hamming", "kmeans", "kmedians"),  # for reference; the first is improved-gsa, Euclidean
]
SPLITS, EVALUATIONS = 5, 6000


def splits(data, name):
    """Training and test rows, scaled to [0, 1] by the training rows, with their classes."""
    table = covey.read_table(Path(data, "uci13", f"{name}.csv.gz")).drop_nulls("label")
    if name == "ecoli":  # the usual five classes; the other three have nine rows between them
        table = table.filter(pl.len().over("label") > 5)
    classes = np.unique(table["label"].to_numpy(), return_inverse=True)[1]
    table = table.drop("label", "surgical_lesion", strict=False)  # the latter is an outcome too
    for seed in range(SPLITS):
        order = np.random.default_rng(seed).permutation(len(table))
        train, test = np.split(order, [round(0.75 * len(order))])
        X = Preparation.fit(table[train], scale="minmax").transform(table)
        yield X[train], classes[train], X[test], classes[test]


def fitted(method, X, k, seed, evaluations):
    settings = {} if method in ("kmeans", "kmedians") else {"max_evaluations": evaluations}
    # With one cluster every agent labels the rows alike, so Hamming distance would be blind.
    if method == "no-hamming" or (method == "improved-gsa" and k == 1):
        method, settings["hamming"] = "improved-gsa", False
    return covey.make(method, k, seed, n_threads=1, **settings).fit(X)


def without_labels(method, X, y, seed):
    model = fitted(method, X, len(np.unique(y)), seed, EVALUATIONS)
    names = [np.bincount(y[model.labels_ == at]).argmax() for at in range(model.n_clusters_)]
    return model.cluster_centers_, np.array(names)


def with_labels(method, X, y, seed):
    """The labelled objective is a sum over classes, so each is searched with its share."""
    names = np.unique(y)
    models = [fitted(method, X[y == name], 1, seed, EVALUATIONS // len(names)) for name in names]
    return np.vstack([model.cluster_centers_ for model in models]), names


def outcome(protocol, method, split, seed):
    """The test rows' error percentage, and their mean distance to the nearest centre."""
    X, y, new_rows, new_classes = split
    centres, names = protocol(method, X, y, seed)
    distances = cdist(new_rows, centres)
    return 100 * np.mean(names[distances.argmin(1)] != new_classes), distances.min(1).mean()


def experiment(data):
    prepared = [list(splits(data, name)) for name in SETS]
    for protocol in (without_labels, with_labels):
        found = np.array(
            [
                [[outcome(protocol, m, one, seed) for seed, one in enumerate(own)] for m in METHODS]
                for own in prepared
            ]
        ).mean(axis=2)
        for at, (measure, digits) in enumerate([("error %", 1), ("mean distance to centre", 3)]):
            values = found[..., at].round(digits)
            rows = [[f"{value:.{digits}f}" for value in row] for row in [*values, values.mean(0)]]
            rows.append([f"{rank:.1f}" for rank in stats.rankdata(values, axis=1).mean(0)])
            gains = values[:, METHODS.index("gsa")] - values[:, METHODS.index("improved-gsa")]
            chance = stats.wilcoxon(gains[gains != 0]).pvalue if gains.any() else 1
            print_table(
                f"Gravitational search {protocol.__name__.replace('_', ' ')}: test {measure}",
                ["set", *METHODS],
                (
                    [name, *row]
                    for name, row in zip([*SETS, "mean", "mean rank"], rows, strict=True)
                ),
            )
            print(
                f"\nMeans of {SPLITS} splits. improved-gsa beats gsa on {(gains > 0).sum()} sets "
                f"and loses on {(gains < 0).sum()} (Wilcoxon p = {chance:.2g})."
            )


TABLES = [experiment]
