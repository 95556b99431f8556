"""The whole path from a table to its report, and from an image to its segments."""

import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import scale

import covey
from benchmarks.harness import overlapping_blobs, print_table, timed
from covey.auto.images import segment_image

# Rows, columns, and the targets in seconds and gigabytes.
SHAPES = [(10_000, 20, 5, None), (5_000, 60, 6, None), (1_000_000, 20, 30, 2)]
IMAGE_SECONDS = 5


def tables(data):
    def rows():
        for n, columns, most_seconds, most_memory in SHAPES:
            # A process of its own, so that the peak is this fit's.
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                seconds, memory = process.submit(_fit_and_report, n, columns).result()
            X = overlapping_blobs(n, columns, 6)[0]
            peer = timed(lambda X=X: _silhouette_search(X), budget=0, warm_up=False)[0]
            target = f"{most_seconds} s" + (f", {most_memory} GB" if most_memory else "")
            met = seconds < most_seconds and memory < (most_memory or np.inf)
            yield f"{n:,} x {columns}", seconds, memory, peer, peer / seconds, target, _word(met)

    title = "AutoCluster with its report, beside scikit-learn's k-means with k by silhouette"
    header = ["Table", "covey (s)", "Peak (GB)", "Peer (s)", "Speed-up", "Target", ""]
    print_table(title, header, rows())


def images(data):
    def rows(folder):
        rng, out = np.random.default_rng(0), folder / "out.png"
        photo = np.asarray(Image.open(data / "images/coffee.png").resize((4000, 3000)))
        grainy = (photo + rng.integers(-12, 13, photo.shape, np.int16)).clip(0, 255)
        Image.fromarray(grainy.astype(np.uint8)).save(folder / "photo.jpg", quality=92)
        Image.fromarray(grainy.astype(np.uint8)).save(folder / "photo.png", compress_level=1)
        for name, k in [("photo.jpg", 8), ("photo.png", 32)]:
            source = folder / name
            seconds = timed(lambda s=source, k=k: segment_image(s, k).save(out), budget=0)[0]
            error = _squared_error(source, out)
            peer = timed(lambda s=source, k=k: _quantise(s, k, out), budget=0, warm_up=False)[0]
            figures = seconds, peer, peer / seconds, error / _squared_error(source, out)
            yield name, k, *figures, f"{IMAGE_SECONDS} s", _word(seconds < IMAGE_SECONDS)

    title = "Segmenting 12 megapixels, file to file, beside scikit-learn on 100,000 sampled pixels"
    header = ["Image", "k", "covey (s)", "Peer (s)", "Speed-up", "Error / peer's", "Target", ""]
    with tempfile.TemporaryDirectory() as folder:
        print_table(title, header, rows(Path(folder)))


def _fit_and_report(n, columns):
    def run(X):
        return covey.AutoCluster(random_state=0).fit(X).report(X)

    X = overlapping_blobs(n, columns, 6)[0]
    run(X[:30_000])
    seconds = timed(lambda: run(X), warm_up=False)[0]
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def _silhouette_search(X):
    """What an analyst would write. It gives labels only: no verdict, stability or report."""
    Z = scale(X)
    fits = (KMeans(k, random_state=0).fit_predict(Z) for k in range(2, 11))
    return max(fits, key=lambda fit: silhouette_score(Z, fit, sample_size=5000, random_state=0))


def _quantise(source, k, out):
    image = np.asarray(Image.open(source))
    pixels = image.reshape(-1, 3).astype(np.float32)
    model = KMeans(k, random_state=0).fit(np.random.default_rng(0).choice(pixels, 100_000))
    painted = model.cluster_centers_.round().astype(np.uint8)[model.predict(pixels)]
    Image.fromarray(painted.reshape(image.shape)).save(out, compress_level=2)


def _squared_error(source, out):
    first, second = (np.asarray(Image.open(path))[::3, ::3].astype(float) for path in (source, out))
    return np.mean((first - second) ** 2)


def _word(met):
    return "met" if met else "**missed**"


TABLES = [tables, images]
