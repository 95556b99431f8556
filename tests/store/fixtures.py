"""Model files that every later release must open: `python -m tests.store.fixtures` makes them.

Run it once for each new version of the format, and never over the files of a released one.
"""

from pathlib import Path

import numpy as np
import polars as pl

import covey
from covey.store.archive import VERSION

FOLDER = Path(__file__).parent


def points():
    """Three groups of 30, 20 and 10 rows, by arithmetic that no library update can change."""
    group, step = np.repeat([0, 1, 2], [30, 20, 10]), np.arange(60)
    scatter = np.c_[np.cos(2.4 * step), np.sin(2.4 * step)] * np.sqrt(step % 10 + 1)[:, None] / 3
    return np.array([[0, 0], [10, 0], [0, 10]])[group] + scatter, group


def table():
    X, group = points()
    columns = {
        "id": [f"{i:04}" for i in range(60)],
        "spend": [f"${1000 + 100 * x:,.2f}" for x in X[:, 0]],
        "score": [None, *X[1:, 1]],
        "plan": [("basic", "plus", "team")[i] for i in group],
        "size": [("small", "medium", "large")[i] for i in group],
        "joined": [f"202{i}-01-{row % 9 + 10}" for row, i in enumerate(group)],
    }
    return pl.DataFrame(columns)


INPUTS = {"kmeans": lambda: points()[0], "autocluster": table}

if __name__ == "__main__":
    for name, kind in (("kmeans", covey.KMeans), ("autocluster", covey.AutoCluster)):
        model = kind(3, random_state=0).fit(INPUTS[name]())
        covey.save(model, FOLDER / f"version-{VERSION}-{name}.covey")
    others = FOLDER / f"version-{VERSION}"
    others.mkdir(exist_ok=True)
    # One file for each class, since each has fields of its own.
    for name in {method.estimator: name for name, method in covey.methods().items()}.values():
        covey.save(covey.make(name, 3, 0).fit(points()[0]), others / f"{name}.covey")
