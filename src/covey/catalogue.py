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


def _swarm(
    summary: str, strategy: str, objective: str, refine: bool | str, family: str = "swarm"
) -> Method:
    settings = {"strategy": strategy, "objective": objective, "refine": refine}
    return Method("SwarmClustering", family, summary, settings)


_METHODS = {
    # Centres
    "kmeans": Method("KMeans", "centres", "Least squared error, by global search"),
    "spherical-kmeans": Method("SphericalKMeans", "centres", "K-means by cosine, for text"),
    "kmedians": Method("KMedians", "centres", "Least sum of distances, which resists outliers"),
    "kharmonic": Method("KHarmonicMeans", "centres", "Least harmonic mean of distances"),
    "kprototypes": Method("KPrototypes", "centres", "Means and modes, for mixed tables"),
    "gaussian-mixture": Method("GaussianMixture", "model", "Gaussians of any shape, by EM"),
    "kmedoids": Method("KMedoids", "centres", "Real rows as centres, under any distance"),
    "clarans": Method("CLARANS", "centres", "Medoids by random swaps"),
    "som": Method("SOM", "model", "A self-organising map, with its units grouped"),
    # Other families
    "affinity-propagation": Method("AffinityPropagation", "graph", "Rows elect exemplars; finds k"),
    "spectral": Method("Spectral", "graph", "Cuts the graph of nearest neighbours"),
    "diana": Method("DIANA", "hierarchy", "Splits the widest cluster, from the top down"),
    "birch": Method("BIRCH", "hierarchy", "Summarises rows in one pass, then merges them"),
    "cure": Method("CURE", "hierarchy", "Merges clusters by scattered representatives"),
    "sting": Method("STING", "grid", "Dense cells in a hierarchy of statistics; finds k"),
    "wavecluster": Method("WaveCluster", "grid", "Dense cells of a wavelet transform; finds k"),
    "clique": Method("CLIQUE", "grid", "Dense cells in subsets of the columns; finds k"),
    "dbscan": Method("DBSCAN", "density", "Dense regions of any shape, and noise; finds k"),
    "optics": Method("OPTICS", "density", "Valleys in a reachability plot; finds k"),
    "hdbscan": Method("HDBSCAN", "density", "Regions of any shape and density, and noise; finds k"),
    "denclue": Method("DENCLUE", "density", "Connected peaks of a kernel density; finds k"),
    "mean-shift": Method(
        "DENCLUE", "density", "One cluster per peak; finds k", {"min_density": 0, "join": False}
    ),
    "density-peaks": Method("DensityPeaks", "density", "Dense rows far from any denser one"),
    "agglomerative": Method("Agglomerative", "hierarchy", "Ward, average, complete or single link"),
    "genie": Method("Genie", "hierarchy", "Single linkage with even sizes, for any shape"),
    # Swarms
    "lumer-faieta": Method("LumerFaieta", "swarm", "Ants sort rows into many small, pure heaps"),
    "kmblf": Method("KMBLF", "swarm", "Ant heaps, merged and refined by k-means; finds k"),
    "acca": Method("ACCA", "swarm", "Ants label rows by pheromone"),
    "kmacca": Method("KMACCA", "swarm", "Ant pheromone with k-means"),
    "foa": _swarm("Fruit flies", "foa", "sse", False),
    "foa-kmeans": Method("FOAKMeans", "swarm", "Fruit flies, with k-means from the best fly"),
    "abc": _swarm("Artificial bee colony", "abc", "distance", False),
    "imabck": Method("IMABCK", "swarm", "Bee colony with k-means, outliers set aside"),
    "fish": _swarm("Fish swarm with swallowing, and fuzzy c-means", "fish", "fuzzy", True),
    "frog": _swarm("Shuffled frog leaping, then k-means", "frog", "sse", "end"),
    "bat": _swarm("Bats choose medoids, then swaps refine them", "bat", "medoid", "end"),
    "cuckoo": _swarm("Cuckoo search", "cuckoo", "distance", False),
    "pso": _swarm("Adaptive particle swarm, then k-means", "pso", "sse", "end"),
    "bacteria": _swarm("Bacterial foraging, then k-means", "bacteria", "sse", "end"),
    "grey-wolf": _swarm("Grey wolves with binomial crossover", "grey-wolf", "sse", False),
    "firefly": _swarm("Fireflies with k-means steps", "firefly", "sse", True),
    "cat": _swarm("Cat swarm with neighbourhood search", "cat", "sse", False),
    "butterfly": _swarm("Butterflies with genetic operators", "butterfly", "sse", False),
    "spider": _swarm("Social spiders with k-means steps", "spider", "sse", True),
    "chicken": _swarm("Chicken swarm, then fuzzy c-means", "chicken", "fuzzy", "end"),
    "island-genetic": Method("IslandGenetic", "swarm", "Island genetic algorithm; finds k"),
    "immune": _swarm("Immune clonal selection, then k-means", "immune", "sse", "end"),
    "annealed-pso": _swarm("Annealed particles with fuzzy c-means", "annealed-pso", "fuzzy", True),
    "evolution": _swarm("Evolution strategy, then fuzzy c-means", "evolution", "fuzzy", "end"),
    "restarted-kmeans": _swarm("K-means from random rows, many times", "restarts", "sse", "end"),
    # Gravitational search
    "gsa": _swarm("Gravitational search", "gsa", "distance", False, "gravitational"),
    "improved-gsa": Method("ImprovedGSA", "gravitational", "Hamming distances, pull to the best"),
    "ggsa": Method("GGSA", "gravitational", "Gravitational search over partitions"),
    "igsakhm": _swarm("With k-harmonic means", "igsakhm", "harmonic", False, "gravitational"),
    "gsa-km": _swarm("Started from k-means", "gsa-km", "distance", False, "gravitational"),
    "bfgsa": _swarm("With the turns of a bird flock", "bfgsa", "distance", False, "gravitational"),
    # Fuzzy
    "fcm": Method("FuzzyCMeans", "fuzzy", "Fuzzy c-means: graded memberships"),
    "laplacian-fcm": Method("LaplacianFCM", "fuzzy", "Fuzzy c-means that discounts far rows"),
    # K-means improvements
    "wlv": Method(
        "KMeans",
        "k-means improvements",
        "Lloyd from max-min seeds weighted by local variance",
        {"init": "wlv", "effort": "lloyd"},
    ),
    "kms-gosd": Method(
        "KMSGOSD",
        "k-means improvements",
        "Moves centres that are less dense than a Gaussian predicts",
    ),
    "meng-dong": Method(
        "KMeans",
        "k-means improvements",
        "Lloyd from the rows with most neighbours",
        {"init": "meng-dong", "effort": "lloyd"},
    ),
    "ik-dm": Method(
        "KMeans",
        "k-means improvements",
        "Lloyd from the most dissimilar rows",
        {"init": "ik-dm", "effort": "lloyd"},
    ),
    "wang": Method(
        "KMeans",
        "k-means improvements",
        "Lloyd from dense rows, with columns weighted by spread",
        {"init": "wang", "effort": "lloyd"},
    ),
    "ofmmk": Method(
        "KMeans",
        "k-means improvements",
        "Lloyd from max-min seeds of low outlier factor",
        {"init": "ofmmk", "effort": "lloyd"},
    ),
    "cnacs": Method(
        "CNACS",
        "k-means improvements",
        "Lloyd from density peaks, which also give k",
    ),
    "yang": Method(
        "Screened",
        "k-means improvements",
        "Screens by LOF, keeps the best-separated restart, attaches outliers",
        {"outliers": "attach", "n_init": 10, "criterion": "ray_turi"},
    ),
    "liu": Method(
        "Screened",
        "k-means improvements",
        "Screens by LOF and labels the outliers -1",
        {"n_init": 3},
    ),
    "leng": Method(
        "Screened",
        "k-means improvements",
        "Screens by DB(p, d), starts from random rows, attaches outliers",
        {"detector": "db", "outliers": "attach", "init": "random", "n_init": 10},
    ),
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
