"""The experiments of the Laplacian FCM paper: uniform data, Iris, Wine, and Bupa with noise."""

import itertools
import warnings

import numpy as np
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from benchmarks.harness import load_set, print_table
from covey import FuzzyCMeans, LaplacianFCM, metrics

DRAWS = 10
INDICES = ["noise_robust_index", "pcaes", "xie_beni", "partition_coefficient", "partition_entropy"]


def with_noise(X, count, margin, seed):
    """`X`, then uniform rows in its bounding box widened by `margin` ranges on each side."""
    reach = margin * np.ptp(X, axis=0)
    box = X.min(0) - reach, X.max(0) + reach
    return np.r_[X, np.random.default_rng(seed).uniform(*box, (count, X.shape[1]))]


def uniform_data(data):
    X = np.random.default_rng(0).random((300, 2))

    def rows():
        for k in (2, 3, 4, 7):
            fits = [FuzzyCMeans(k, init="random", random_state=seed).fit(X) for seed in range(20)]
            pairs = itertools.combinations([fit.labels_ for fit in fits], 2)
            agreement = [adjusted_rand_score(*pair) for pair in pairs]
            optima = len({round(fit.objective_, 4) for fit in fits})
            yield k, metrics.partition_coefficient(fits[0].membership_), optima, min(agreement)

    header = ["k", "Partition coefficient", "Distinct optima", "Least ARI between starts"]
    print_table("FCM on 300 uniform rows in a square, from 20 random starts", header, rows())


def accuracy(data):
    def correct(model, X, truth):
        return len(truth) * metrics.matched_accuracy(truth, model.fit(X).labels_[: len(truth)])

    def rows():
        (iris, species), (wine, cultivars) = load_iris(return_X_y=True), load_wine(return_X_y=True)
        for name, draws, truth in (
            ("Iris", [iris], species),
            ("Iris, standardised", [scale(iris)], species),
            ("Wine", [wine], cultivars),
            ("Wine, standardised", [scale(wine)], cultivars),
            ("Iris + 30 noise rows", [with_noise(iris, 30, 2, s) for s in range(DRAWS)], species),
        ):
            models = [
                method(3, random_state=0, **settings)
                for settings in (
                    {"effort": "lloyd", "max_iter": 20, "tol": 0.01},
                    {"effort": "balanced"},
                )
                for method in (FuzzyCMeans, LaplacianFCM)
            ]
            means = [np.mean([correct(model, X, truth) for X in draws]) for model in models]
            yield name, len(truth), *(f"{mean:g}" for mean in np.round(means, 1))

    header = [
        "Data",
        "Rows",
        "FCM, 20 steps",
        "Laplacian, 20 steps",
        "FCM, searched",
        "Laplacian, searched",
    ]
    print_table("Rows matched to their class, with k = 3 and m = 2", header, rows())


def choices(X):
    """The k from 2 to 8 that each index prefers for FCM."""
    with warnings.catch_warnings(action="ignore"):
        fits = [FuzzyCMeans(k, random_state=0).fit(X) for k in range(2, 9)]
    for name in INDICES:
        index = metrics.INDICES[name]
        if name.startswith("partition"):
            values = [index(fit.membership_) for fit in fits]
        else:
            values = [index(X, fit.membership_, fit.cluster_centers_) for fit in fits]
        yield 2 + int(np.argmax(values) if index.higher_is_better else np.argmin(values))


def number_of_clusters(data):
    bupa = load_set(data, "uci13/bupa")[0]
    corners = np.repeat([(0, 0), (8, 0), (0, 8), (8, 8)], 75, axis=0)
    blobs = corners + np.random.default_rng(0).normal(size=corners.shape)

    def rows():
        yield "Bupa", *choices(bupa)
        for name, X, margin, k in (("Bupa", bupa, 0, 2), ("Four blobs", blobs, 0.5, 4)):
            chosen = np.array([[*choices(with_noise(X, 100, margin, s))] for s in range(DRAWS)])
            yield (
                f"{name} + 100 noise rows: k = {k}",
                *(f"{n}/{DRAWS}" for n in (chosen == k).sum(0)),
            )
        yield "Iris", *choices(load_iris().data)
        yield "Wine, standardised", *choices(scale(load_wine().data))
        yield "Uniform square", *choices(np.random.default_rng(0).random((300, 2)))

    print_table("The k that each index chooses", ["Data", *INDICES], rows())


TABLES = [uniform_data, accuracy, number_of_clusters]
