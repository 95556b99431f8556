"""Which seeding, and which outlier score, to use when."""

from functools import partial

import numpy as np
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import covey
from benchmarks.harness import load_set, overlapping_blobs, print_table, timed
from covey import outliers
from covey.seeding import SEEDINGS, seed

DRAWS = 20
REAL_SETS = {"iris": 10, "glass": 10, "liver": 20, "image-segmentation": 20, "pendigit": 20}


def grid_of_blobs(side, draw, remote=()):
    """Blobs of 75 rows, 8 standard deviations apart, and then the `remote` rows."""
    centres = 8.0 * np.indices((side, side)).reshape(2, -1).T
    truth = np.arange(side * side).repeat(75)
    X = centres[truth] + np.random.default_rng(draw).normal(size=(len(truth), 2))
    return np.vstack([X, *remote]), truth


def seeding_quality(data):
    makers = {name: partial(covey.KMeans, init=name, effort="lloyd") for name in SEEDINGS}
    makers |= {"KMSGOSD": covey.KMSGOSD, "KMeans, default effort": covey.KMeans}
    grids = [(3, ()), (7, ()), (2, [(30, 30), (-25, 4), (4, -25)])]
    real = [(load_set(f"{data}/mssc", name)[0], k) for name, k in REAL_SETS.items()]

    def recovered(make, side, remote):
        draws = (grid_of_blobs(side, draw, remote) for draw in range(DRAWS))
        return sum(
            adjusted_rand_score(y, make(side**2, random_state=s).fit_predict(X)[: len(y)]) > 0.99
            for s, (X, y) in enumerate(draws)
        )

    errors = np.array(
        [
            [[make(k, random_state=s).fit(X).inertia_ for s in range(5)] for X, k in real]
            for make in makers.values()
        ]
    )
    excesses = 100 * (errors.mean(axis=2) / errors.min(axis=(0, 2)) - 1).mean(axis=1)
    print_table(
        f"One Lloyd run from each seeding: draws recovered of {DRAWS}, and excess error",
        ["Start", "9 blobs", "49 blobs", "4 blobs, 3 outliers", "Real sets (%)"],
        (
            (name, *(recovered(make, *grid) for grid in grids), round(excess, 1))
            for (name, make), excess in zip(makers.items(), excesses, strict=True)
        ),
    )


def seeding_speed(data):
    sets = [overlapping_blobs(n, 10, 50)[0] for n in (10**4, 10**5, 10**6)]

    def rows():
        for name in SEEDINGS:
            rng = np.random.default_rng(0)
            times = [timed(partial(seed, name, X, 50, np.ones(len(X)), rng), 0)[0] for X in sets]
            yield name, *times, "60 s met" if times[-1] < 60 else "60 s MISSED"

    header = ["Seeding", "10,000 rows", "100,000", "1,000,000", "Target"]
    print_table("Seconds to choose 50 seeds in 10 columns", header, rows())


def planted_outliers(rng):
    """Usual rows and outliers, for each kind of outlier."""
    blobs = grid_of_blobs(3, rng)[0]
    scattered = rng.uniform(-10, 26, (200, 2))
    scattered = scattered[covey.metrics.pairwise_distances(scattered, blobs).min(axis=1) > 1.5]
    angles = rng.uniform(0, 2 * np.pi, 10)
    uneven = np.r_[rng.normal(0, 0.1, (500, 2)), rng.normal(20, 4, (500, 2))]
    return {
        "Scattered": (blobs, scattered[:20]),
        "Beside a tight cluster": (uneven, 0.8 * np.c_[np.cos(angles), np.sin(angles)]),
        "A far group of 25": (blobs, rng.normal(40, 0.5, (25, 2))),
        "100 columns": (rng.normal(size=(980, 100)), 1.2 * rng.normal(size=(20, 100))),
    }


def outlier_quality(data):
    draws = [planted_outliers(np.random.default_rng(draw)) for draw in range(10)]

    def area(score, usual, unusual):
        truth = np.repeat([0, 1], [len(usual), len(unusual)])
        return roc_auc_score(truth, score(np.r_[usual, unusual]))

    def rows():
        for name in ("lof", "knn_distance", "db_outliers", "antihub", "antihub2"):
            score = getattr(outliers, name)
            areas = [[area(score, *parts) for parts in draw.values()] for draw in draws]
            yield name, *(f"{mean:.2f}" for mean in np.mean(areas, axis=0))

    print_table("Outlier scores: mean ROC area over 10 draws", ["Score", *draws[0]], rows())


TABLES = [seeding_quality, seeding_speed, outlier_quality]
