"""Tables beyond memory, and Dask. `python -m benchmarks.suites.scale ROWS` runs one large table."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import overlapping_blobs, print_table, timed

K, COLUMNS, FILE_ROWS = 20, 16, 1_000_000
HEADER = ("Command", "Rows", "Seconds", "Peak MB", "Rows in their planted cluster", "Target")


def planted(number, n_rows=FILE_ROWS):
    """One file's rows, and the cluster that each came from."""
    centres = 3 * np.random.default_rng(0).standard_normal((K, COLUMNS), "f4")
    rng = np.random.default_rng(number + 1)
    truth = rng.integers(K, size=n_rows)
    return centres[truth] + rng.standard_normal((n_rows, COLUMNS), "f4"), truth


def write_folder(folder, n_rows):
    folder.mkdir()
    for number in range(n_rows // FILE_ROWS):
        frame = pl.DataFrame(planted(number)[0], [f"x{i}" for i in range(COLUMNS)], orient="row")
        frame.write_parquet(folder / f"part-{number}.parquet", compression="snappy")


def command(*arguments):
    """A command's seconds and peak MB, as its parent would see them."""
    # A small go-between, because a child's peak counts what its parent held when it forked.
    script = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    began = time.perf_counter()
    covey = [sys.executable, "-m", "covey", *map(str, arguments)]
    peak = subprocess.check_output([sys.executable, "-c", script, *covey])
    return time.perf_counter() - began, json.loads(peak) / 1024


def recovered(labels_file, n_rows):
    """The share of rows in their planted cluster, under the best one-to-one matching."""
    from scipy.optimize import linear_sum_assignment

    labels, pairs = pl.read_parquet(labels_file, columns=["cluster"])["cluster"], np.zeros((K, K))
    for number in range(n_rows // FILE_ROWS):
        truth = np.random.default_rng(number + 1).integers(K, size=FILE_ROWS)
        found = labels.slice(number * FILE_ROWS, FILE_ROWS).to_numpy()
        pairs += np.bincount(truth * K + found, minlength=K * K).reshape(K, K)
    return f"{pairs[linear_sum_assignment(pairs, maximize=True)].sum() / n_rows:.4%}"


def large_table(data=None, n_rows=20_000_000):
    def rows(root):
        table, out = root / "table", root / "out"
        write_folder(table, n_rows)
        options = "-k", K, "--method", "kmeans", "--out", out
        command("cluster", table / "part-0.parquet", "--stream", *options)  # compiles
        seconds, peak = command("cluster", table, *options)
        met = peak < 1000 and seconds < 60 * n_rows / 20e6
        target = f"under 1,000 MB, and 60 s for 20M rows: {'met' if met else 'MISSED'}"
        labels = out / "labels.parquet"
        yield "`covey cluster`", n_rows, seconds, peak, recovered(labels, n_rows), target
        seconds, peak = command("predict", out / "model.covey", table, "--out", labels)
        yield "`covey predict`", n_rows, seconds, peak, recovered(labels, n_rows), ""

    with tempfile.TemporaryDirectory() as root:
        title = f"A folder of Parquet files, {COLUMNS} float32 columns, `-k {K} --method kmeans`"
        print_table(title, HEADER, rows(Path(root)))


def against_dask_ml(data=None):
    import dask.array as da
    from dask_ml.cluster import KMeans as Peer
    from distributed import Client, LocalCluster, wait

    from covey import KMeans
    from covey.engine.nearest import nearest_two

    def row(name, X, client):
        pieces = np.split(X, 8)
        sent = zip(client.scatter(pieces), pieces, strict=True)
        parts = da.concatenate([da.from_delayed(at, one.shape, one.dtype) for at, one in sent])
        parts = client.persist(parts)
        wait(parts)
        ours, model = timed(lambda: KMeans(K, random_state=0).fit(parts))
        theirs, peer = timed(lambda: Peer(K, random_state=0).fit(parts), warm_up=False)
        errors = [nearest_two(X, one.cluster_centers_)[1].sum(dtype=float) for one in (model, peer)]
        ratio, error = theirs / ours, errors[0] / errors[1]
        met = "met" if ratio >= 5 and error <= 1 + 1e-6 else "MISSED"
        return name, len(X), ours, theirs, ratio, f"{error:.4f}", f"5x, error at most 1: {met}"

    def rows(client):
        Peer(2, max_iter=1).fit(da.from_array(planted(0, 400)[0], (50, -1)))  # imports, compiles
        yield row("separate", planted(0)[0], client)
        yield row("overlapping", overlapping_blobs(100_000, COLUMNS, K, dtype="f4")[0], client)

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        header = "Clusters", "Rows", "covey, s", "dask-ml, s", "Ratio", "Error ratio", "Target"
        print_table(f"KMeans on two Dask workers, k={K}, {COLUMNS} columns", header, rows(client))


TABLES = [large_table, against_dask_ml]

if __name__ == "__main__":
    large_table(n_rows=int(float(sys.argv[1])))
