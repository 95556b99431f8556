"""Pictures of fitted models. Each draws on `ax`, or on a new figure, and returns the axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from PIL.ImageColor import getrgb

from covey.engine.arrays import Floats
from covey.report.page import colour

_MOST_BARS = 5000  # more than any figure has pixels across


def dendrogram(model: Any, *, leaves: int = 40, ax: Axes | None = None) -> Axes:
    """The top of the tree of `Agglomerative`, `DIANA`, `Genie` or `BIRCH`.

    At most `leaves` branches are drawn. One that stands for several rows shows their count.
    """
    linkage = _fitted(model, "linkage_", "Agglomerative, DIANA, Genie or BIRCH")
    labels = getattr(model, "subcluster_labels_", None)
    unit, labels = ("Rows", model.labels_) if labels is None else ("Subclusters", labels)
    n, children = len(linkage) + 1, linkage[:, :2].astype(int).tolist()
    clusters = labels.tolist()
    for left, right in children:
        clusters.append(clusters[left] if clusters[left] == clusters[right] else -1)
    first_drawn = max(n, 2 * n - max(leaves, 2))
    tips, waiting = [], [2 * n - 2]
    while waiting:
        if (node := waiting.pop()) < first_drawn:
            tips.append(node)
        else:
            waiting += children[node - n][::-1]
    tops = {node: (float(place), 0.0) for place, node in enumerate(tips)}
    lines, owners = [], []
    for node in range(first_drawn, 2 * n - 1):
        pair, height = children[node - n], linkage[node - n, 2]
        middle = (tops[pair[0]][0] + tops[pair[1]][0]) / 2
        lines += [[tops[child], (tops[child][0], height), (middle, height)] for child in pair]
        owners += [clusters[child] for child in pair]
        tops[node] = middle, height
    ax = _axes(ax, f"{unit} (counts in brackets)", "Height")
    ax.add_collection(LineCollection(lines, colors=_colours(np.array(owners, int)).tolist()))
    names = [str(node) if node < n else f"({linkage[node - n, 3]:,.0f})" for node in tips]
    ax.set_xticks(range(len(tips)), names, rotation=90, fontsize="small")
    ax.autoscale_view()
    ax.set_ylim(bottom=0)
    return ax


def reachability(model: Any, *, ax: Axes | None = None) -> Axes:
    """`OPTICS`'s reachability plot, in which each valley is a cluster."""
    order = _fitted(model, "ordering_", "OPTICS")
    heights, labels = model.reachability_[order], model.labels_[order]
    top = 1.05 * (heights[np.isfinite(heights)].max(initial=0) or 1)
    # Where a bar stands for many rows it takes their highest, so that no wall is lost.
    starts = np.arange(0, len(order), len(order) // _MOST_BARS + 1)
    heights, edges = np.maximum.reduceat(heights, starts).clip(0, top), np.r_[starts, len(order)]
    ax = _axes(ax, "Rows, in the order visited", "Reachability distance")
    for label in np.unique(labels[starts]):
        own = np.where(labels[starts] == label, heights, 0)
        ax.stairs(own, edges, fill=True, color=_rgb(label), linewidth=0)
    if (eps := getattr(model, "eps_", None)) is not None and eps < top:
        ax.axhline(eps, color="black", linestyle="--", linewidth=0.8)
    ax.set(xlim=(0, len(order)), ylim=(0, top))
    return ax


def decision_graph(model: Any, *, ax: Axes | None = None) -> Axes:
    """`DensityPeaks`'s decision graph, in which the centres stand out at the top."""
    separation = _fitted(model, "separation_", "DensityPeaks")
    density, centres = model.density_, model.center_indices_
    ax = _axes(ax, "Density", "Distance to the nearest denser row")
    colours = _colours(model.labels_)
    ax.scatter(density, separation, 8, colours, alpha=0.6, linewidths=0, rasterized=True)
    ax.scatter(density[centres], separation[centres], 80, colours[centres], edgecolors="black")
    for row in centres:
        place = density[row], separation[row]
        ax.annotate(
            str(model.labels_[row]),
            place,
            (-8, 0),
            textcoords="offset points",
            ha="right",
            va="center",
        )
    return ax


def u_matrix(model: Any, *, ax: Axes | None = None) -> Axes:
    """`SOM`'s U-matrix: dark ridges part the clusters, and dots show where the rows fall."""
    gaps = _fitted(model, "u_matrix_", "SOM")
    ax = _axes(ax, "Map column", "Map row")
    ax.figure.colorbar(
        ax.imshow(gaps, cmap="Greys"), ax=ax, label="Mean distance to neighbouring units"
    )
    down, across = np.nonzero(model.hits_)
    areas = model.hits_[down, across] / model.hits_.max() * (170 / max(gaps.shape)) ** 2
    colours = _colours(model.unit_labels_[down, across])
    ax.scatter(across, down, areas, colours, edgecolors="white", linewidths=0.4)
    ax.locator_params(integer=True)
    return ax


def ant_grid(model: Any, *, labels: Any = None, ax: Axes | None = None) -> Axes:
    """Where the ants of `LumerFaieta` or `KMBLF` left the rows. The grid's edges wrap round.

    Rows are coloured by cluster, or by other `labels`, one for each training row.
    """
    grid = _fitted(model, "grid_", "LumerFaieta or KMBLF")
    if labels is not None and np.shape(labels) != model.labels_.shape:
        raise ValueError(f"labels must have one value for each of {len(model.labels_)} rows.")
    groups = model.labels_ if labels is None else np.unique(labels, return_inverse=True)[1]
    image = np.ones((*grid.shape, 3))
    image[grid >= 0] = _colours(groups[grid[grid >= 0]])
    ax = _axes(ax, "", "")
    ax.imshow(image, interpolation="nearest")
    ax.set(xticks=[], yticks=[])
    return ax


def _fitted(model: Any, attribute: str, suitable: str) -> Any:
    if (value := getattr(model, attribute, None)) is None:
        raise ValueError(
            f"This {type(model).__name__} has no {attribute}. The plot needs a fitted {suitable}."
        )
    return value


def _axes(ax: Axes | None, across: str, up: str) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.set(xlabel=across, ylabel=up)
    return ax


def _colours(labels: np.ndarray) -> Floats:
    used, places = np.unique(labels, return_inverse=True)
    return np.array([_rgb(label) for label in used]).reshape(-1, 3)[places]


def _rgb(label: int) -> tuple[float, ...]:
    """The colour that reports give the cluster. Matplotlib cannot read all their forms."""
    return tuple(value / 255 for value in getrgb(colour(int(label))))
