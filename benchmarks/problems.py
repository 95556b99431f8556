"""Seeded clustering problems with known answers. In the labels, -1 is noise."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from sklearn.preprocessing import normalize

from benchmarks.figures import (
    along,
    bell,
    between,
    circle,
    directions,
    random_path,
    solid,
    spaced_out,
    turned,
)

TAILS = ["normal"] * 4 + ["heavy", "peaked", "skewed", "flat"]
PACES = ["random", "random", "even", "changing"]


def _stack(parts):
    return np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def _count(rng, most, room):
    return int(between(rng, 2, max(3, min(most, room))))


def _sizes(rng, n, k, unevenness=1.0):
    shares = unevenness ** rng.random(k)
    return np.maximum(n * shares / shares.sum(), 25).astype(int)


def _centres(rng, radii, columns, slack):
    """Centres of balls that do not overlap, each within `slack` of touching an earlier one."""
    centres = np.zeros((1, columns))
    while (new := len(centres)) < len(radii):
        host = rng.integers(new)
        reach = (radii[host] + radii[new]) * between(rng, 1.001, slack)
        centre = centres[host] + reach * directions(rng, 1, columns)
        if (np.linalg.norm(centres - centre, axis=1) >= radii[:new] + radii[new]).all():
            centres = np.r_[centres, centre]
    return centres


def _pack(rng, parts, gap):
    """Slide each part towards the others until it is `gap` neighbour distances from them."""
    placed, cores, spacings = [], [], []
    for part in parts:
        radii = KDTree(part).query(part, [min(6, len(part))])[0][:, 0]
        core = part[radii <= 2 * np.median(radii)]
        shift = np.zeros(part.shape[1])
        if placed:
            others = np.vstack(cores)
            tree, probes = KDTree(others), core[:400]
            wanted = gap * rng.uniform(1, 1.5) * max(np.median(radii), np.median(spacings))
            shift = rng.uniform(others.min(axis=0), others.max(axis=0))
            heading = directions(rng, 1, len(shift))[0]
            if tree.query(probes + shift)[0].min() < wanted:
                shift = shift - 2 * (np.ptp(others) + np.ptp(part) + wanted) * heading
                for _ in range(14):
                    step = tree.query(probes + shift)[0].min() - wanted
                    shift = shift + min(step, np.ptp(others) + np.ptp(part)) * heading
        placed.append(part + shift)
        cores.append(core + shift)
        spacings.append(np.median(radii))
    return placed


def blobs(rng, n):
    """Up to 50 round blobs of one size, from touching to far apart."""
    k, columns = _count(rng, 51, n / 30), rng.choice([2, 2, 2, 3])
    centres = _centres(rng, np.full(k, between(rng, 1.45, 4)), columns, between(rng, 1.1, 2))
    tails, stretch = rng.choice(TAILS), rng.choice([1, 1, 2.5])
    return _stack([c + bell(rng, n // k, columns, stretch, tails) for c in centres])


def unequal_blobs(rng, n):
    """Blobs that differ in size, spread, shape and tails."""
    k, columns = _count(rng, 16, n / 40), rng.choice([2, 2, 2, 3])
    spreads, stretch = between(rng, 1.5, 6) ** rng.random(k), between(rng, 1, 5)
    centres = _centres(rng, spreads * between(rng, 2, 4), columns, between(rng, 1.1, 3))
    sizes, tails = _sizes(rng, n, k, between(rng, 1, 30)), rng.choice(TAILS, rng.choice([1, 3]))
    return _stack(
        [
            centre + spread * bell(rng, size, columns, stretch, rng.choice(tails))
            for centre, spread, size in zip(centres, spreads, sizes, strict=True)
        ]
    )


def overlapping(rng, n):
    """Gaussians that cross, lie inside each other or merely lean on each other."""
    k, kind = _count(rng, 9, n / 60), rng.choice(["cross", "star", "nest", "lean"])
    sizes = _sizes(rng, n, k, 2)
    if kind == "nest":
        spread = between(rng, 4, 10)
        inner = [rng.normal(size=2) * spread * 0.7 + bell(rng, m, 2, 1.5) for m in sizes[1:3]]
        return _stack([spread * bell(rng, sizes[0]), *inner])
    if kind == "lean":
        centres = _centres(rng, np.full(k, rng.uniform(1.5, 2.2)), 2, 1.3)
        return _stack([c + bell(rng, m, 2, 5) for c, m in zip(centres, sizes, strict=True)])
    centres = _centres(rng, np.full(k, rng.uniform(0.3, 1.5)), 2, 1.5)
    angles = np.pi * (rng.permutation(k) + rng.uniform(0, 0.4, k)) / k
    if kind == "star":
        angles = 2 * np.pi * (np.arange(k) + rng.uniform(0, 0.4, k)) / k
        centres = rng.uniform(1.5, 3) * np.c_[np.cos(angles), np.sin(angles)]
    axes = np.array([[np.cos(angles), np.sin(angles)], [-np.sin(angles), np.cos(angles)]])
    scales = [1, between(rng, 0.04, 0.25)]
    return _stack(
        [centres[j] + rng.normal(size=(sizes[j], 2)) * scales @ axes[:, :, j] for j in range(k)]
    )


def shapes(rng, n):
    """Solids, strokes and blobs side by side, of equal or unequal density."""
    k, soft, pace = _count(rng, 10, n / 60), rng.random() < 0.4, rng.choice(PACES)
    parts, contrast = [], rng.choice([1, 1, 2, 3])
    for size in _sizes(rng, n, k, between(rng, 1, 8)):
        kind = rng.choice(["solid", "stroke", "bell"], p=[0.35, 0.5, 0.15])
        if kind == "stroke":
            part = along(
                rng, random_path(rng), size, between(rng, 0.02, 0.25), soft=soft, pace=pace
            )
        else:
            part = solid(rng, size) if kind == "solid" else bell(rng, size, 2, 2)
        spacing = np.median(KDTree(part).query(part, [6])[0])
        part = part / spacing * contrast ** rng.random()
        parts.append(turned(rng, part) if rng.random() < 0.6 else part)
    return _stack(_pack(rng, sorted(parts, key=np.ptp, reverse=True), between(rng, 1.3, 8)))


def islands(rng, n):
    """Winding, interlocking regions of even density: the high ground of a random landscape."""
    while True:
        smoothing = between(rng, 4, 12) * max(1, 1500 / n) ** 0.3
        land = ndimage.gaussian_filter(rng.normal(size=(100, 140)), smoothing)
        land = np.abs(land) if rng.random() < 0.5 else land
        high = ndimage.binary_opening(land > np.quantile(land, rng.uniform(0.3, 0.6)), iterations=3)
        regions = ndimage.label(high)[0]
        areas = np.bincount(regions.ravel())
        areas[0] = 0
        regions[areas[regions] * n < 40 * areas.sum()] = 0
        if len(np.unique(regions)) > 2:
            break
    cells, crowd = np.argwhere(regions), rng.choice([1, 1, 6])
    density = (rng.choice([1, 4]) ** rng.random(len(areas)))[regions[regions > 0]]
    cells = cells[rng.choice(len(cells), n * crowd, p=density / density.sum())]
    X, labels = cells + rng.random(cells.shape), regions[tuple(cells.T)]
    if crowd > 1:
        kept, X = spaced_out(rng, X, n, lattice=rng.random() < 0.3)
        labels = labels[kept]
    return X, np.unique(labels, return_inverse=True)[1]


def rings(rng, n):
    """Nested rings or shells, perhaps round a core; or interlocked rings in space."""
    k, soft, pace = _count(rng, 6, n / 70), rng.random() < 0.6, rng.choice(PACES)
    kind, width = rng.choice(["flat"] * 4 + ["shells"] * 2 + ["links"]), between(rng, 0.04, 0.33)
    sizes = _sizes(rng, n, k, 2)
    if kind == "links":
        link = np.c_[circle(), np.zeros(100)]
        paths = [link[:, [0, 1 + j % 2, 2 - j % 2]] + [1.3 * j, 0, 0] for j in range(k)]
        parts = [along(rng, p, m, width / 2, soft=soft) for p, m in zip(paths, sizes, strict=True)]
        return _stack(parts)
    radii = np.arange(k) + (rng.uniform(0.5, 2) if rng.random() < 0.5 else 0.0)
    if kind == "shells":
        radii = radii[:3] ** 1.5
        squash = [1, 1, rng.uniform(1, 2)]  # gathers the rows towards two poles
        parts = [
            radius * normalize(rng.normal(size=(size, 3)) * squash) + width / 3 * bell(rng, size, 3)
            for radius, size in zip(radii, sizes, strict=False)
        ]
        return _stack(parts)
    turn = rng.choice([1, 1, 1, rng.uniform(0.6, 0.95)])
    if rng.random() < 0.5:
        sizes = np.maximum(n * (radii + 0.5) / (radii + 0.5).sum(), 30).astype(int)
    return _stack(
        [
            along(rng, radius * circle(turn), size, width, soft=soft, pace=pace)
            if radius
            else rng.uniform(0.08, 0.2) * bell(rng, size, tails=rng.choice(TAILS))
            for radius, size in zip(radii, sizes, strict=True)
        ]
    )


def spirals(rng, n):
    """Arms that wind round each other, their rows thinning outwards or not."""
    k, pace = rng.integers(2, 5), rng.choice(PACES)
    turns = rng.uniform(0.7, min(3, 0.4 + (n / k / 100) ** 0.5))
    t = np.linspace(0, 1, 300) ** rng.uniform(0.5, 1.2)
    radii, width = rng.uniform(0.5, 1.5) + k * turns * t, between(rng, 0.01, 0.28)
    style = {"soft": rng.random() < 0.6, "pace": pace, "by_length": rng.random() < 0.5}
    arms = [radii * np.exp(2j * np.pi * (turns * t + j / k)) for j in range(k)]
    return _stack([along(rng, np.c_[a.real, a.imag], n // k, width, **style) for a in arms])


def bands(rng, n):
    """Two crescents that hook into each other, or parallel lines, waves and zigzags."""
    style = {"soft": rng.random() < 0.7, "pace": rng.choice(PACES)}
    t = np.linspace(-1, 1, 200)
    if rng.random() < 0.45:
        arc = circle(0.5) if rng.random() < 0.5 else np.c_[t, 1 - t**2]
        paths = [arc, [rng.uniform(0.8, 1.2), rng.uniform(0.1, 0.55)] - arc]
        width = between(rng, 0.06, 0.26)
    else:
        wave, gap = np.sin(rng.uniform(2, 9) * t), between(rng, 0.08, 0.8)
        wave = [0 * t, wave, np.arcsin(wave)][rng.integers(3)] * rng.uniform(0.2, 0.7) * gap
        paths = [np.c_[t, wave + gap * j] for j in range(_count(rng, 6, n / 60))]
        width = gap * between(rng, 0.04, 0.3)
    sizes = _sizes(rng, n, len(paths), rng.choice([1, 4]))
    return _stack([along(rng, p, m, width, **style) for p, m in zip(paths, sizes, strict=True)])


def touching(rng, n):
    """Solids that meet at a neck, a bridge or a narrow slit; at random, evenly or on a lattice."""
    k, crowd = _count(rng, 8, n / 60), rng.choice([1, 6, 6])
    sizes, parts = _sizes(rng, n * crowd, k, rng.choice([1, 6])), []
    for size in sizes:
        part = (
            solid(rng, size) if rng.random() < 0.8 else along(rng, circle(0.4), size, 0.4, soft=0)
        )
        part = turned(rng, part) if rng.random() < 0.6 else part
        parts.append(part / np.median(KDTree(part).query(part[:200], [6 * crowd])[0]))
    parts = _pack(rng, parts, between(rng, 0.5, 2) * crowd**0.5)
    for j in np.flatnonzero(rng.random(k - 1) < 0.4):
        gaps, nearest = KDTree(parts[j]).query(parts[j + 1])
        ends = np.array([parts[j][nearest[gaps.argmin()]], parts[j + 1][gaps.argmin()]])
        if 0 < gaps.min() < 4:
            bridge = along(rng, ends, 1 + int(2 * gaps.min() * crowd), 0.4, soft=False)
            parts[j] = np.r_[parts[j], bridge]
    X, labels = _stack(parts)
    if crowd > 1:
        kept, X = spaced_out(rng, X, n, lattice=rng.random() < 0.3)
        labels = labels[kept]
    if rng.random() < 0.25:  # density that drifts across the whole picture
        height = X @ rng.normal(size=2)
        kept = rng.random(len(X)) < 0.3 + 0.7 * (height - height.min()) / np.ptp(height)
        X, labels = X[kept], labels[kept]
    return X, labels


def enclosed(rng, n):
    """Dense figures in a sparse field, or blobs in a ring or frame that they nearly touch."""
    k = 1 + _count(rng, 4, n / 60) - rng.integers(2)
    sizes, angles = _sizes(rng, n, k, 2), 2 * np.pi * np.arange(k - 1) / (k - 1)
    size = rng.uniform(0.7, 1) * (0.5 if k == 2 else 0.36)
    places = np.c_[np.cos(angles), np.sin(angles)] * (0.1 if k == 2 else 0.48)
    if rng.random() < 0.5:
        path, width = 1.1 * circle(rng.uniform(0.75, 1.2)), between(rng, 0.03, 0.14)
        inner = [p + size / 2.1 * bell(rng, m) for p, m in zip(places, sizes[1:], strict=True)]
        return _stack(
            [along(rng, path, sizes[0], width, soft=True, pace=rng.choice(PACES)), *inner]
        )
    inner = [p + size * solid(rng, m) for p, m in zip(places, sizes[1:], strict=True)]
    field = rng.uniform(-1.1, 1.1, (max(40, int(sizes[0] * rng.uniform(0.3, 1))), 2))
    gaps = KDTree(np.vstack(inner)).query(field)[0]
    return _stack([field[gaps > rng.uniform(0.8, 3) * size / sizes[1] ** 0.5], *inner])


def many_columns(rng, n):
    """Stretched, skewed and bent clusters in 4 to 40 columns."""
    k, columns = _count(rng, 13, n / 35), int(between(rng, 4, 41))
    rank, tails = rng.integers(2, min(columns, 10) + 1), rng.choice(TAILS)
    centres = _centres(rng, np.full(k, between(rng, 1.7, 4)), rank, 1.5)
    centres, parts = np.pad(centres, [(0, 0), (0, columns - rank)]), []
    stretch, bend, blur = between(rng, 1, 5), rng.choice([0, 0.1, 0.25]), between(rng, 0.1, 0.8)
    for centre, size in zip(centres, _sizes(rng, n, k, between(rng, 1, 8)), strict=True):
        part = np.pad(bell(rng, size, rank, stretch, tails), [(0, 0), (0, columns - rank)])
        part += bend * (part[:, :2] ** 2 - 1) @ directions(rng, 2, columns)
        part = turned(rng, part) if rng.random() < 0.5 else part
        parts.append(centre + rng.uniform(0.7, 1.3) * (part + blur * rng.normal(size=part.shape)))
    return _stack(parts)


def structureless(rng, n):
    """One cluster."""
    columns = rng.choice([2, 2, 2, 3, 5, 10, 20])
    if rng.random() < 0.4:
        return _stack([solid(rng, n, columns)])
    return _stack([bell(rng, n, columns, between(rng, 1, 6), rng.choice(TAILS))])


PLANAR = [blobs, unequal_blobs, overlapping, shapes, islands, rings, spirals, bands, touching]
PLANAR += [enclosed]
FAMILIES = [*PLANAR, shapes, blobs, overlapping, many_columns, many_columns, structureless]


def _cluttered(rng, X, labels):
    """Add scattered noise, perhaps with a thin trail across everything; or a few far clumps."""
    low, high, columns = X.min(axis=0), X.max(axis=0), X.shape[1]
    if rng.random() < 0.15:
        far = rng.uniform(0.6, 1.2)
        places = (low + high) / 2 + directions(rng, 4, columns) * np.linalg.norm(high - low) * far
        size = rng.integers(3, 9)
        clumps, numbers = _stack([p + np.ptp(X) / 80 * bell(rng, size, columns) for p in places])
        return np.r_[X, clumps], np.r_[labels, labels.max() + 1 + numbers]
    margin, count = (high - low) * rng.uniform(0, 0.15), int(len(X) * between(rng, 0.02, 0.25))
    noise = rng.uniform(low - margin, high + margin, (count, columns))
    if columns == 2 and len(X) > 1500 and rng.random() < 0.4:
        t = np.linspace(0, 1, 100)
        trail = low + (high - low) * np.c_[t, 0.5 + rng.uniform(0, 0.4) * np.sin(9 * t)]
        noise = np.r_[noise, along(rng, trail, len(X) // 40, np.ptp(X) / 200, soft=True)]
    return np.r_[X, noise], np.r_[labels, np.full(len(noise), -1)]


def problem(seed):
    """The name of a family, the rows, and their labels."""
    rng = np.random.default_rng(seed)
    family = FAMILIES[seed % len(FAMILIES)]
    n = int(between(rng, 110, 8000))
    X, labels = family(rng, n)
    if rng.random() < (0.4 if n > 1000 else 0.2) and family is not structureless:
        X, labels = _cluttered(rng, X, labels)
    if rng.random() < 0.1:  # recorded to few digits
        step = np.median(KDTree(X).query(X[:200], [2])[0]) * rng.uniform(0.3, 1)
        X = np.round(X / step) * step
    order = rng.permutation(np.unique(X, axis=0, return_index=True)[1])
    return family.__name__, np.ascontiguousarray(X[order]), labels[order]
