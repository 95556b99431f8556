"""The search for medoids: several walks, a walk among their winners, then swaps on all rows."""

from typing import NamedTuple

import numpy as np

from covey.centres.medoids.prices import Assignment, Space
from covey.centres.medoids.walk import swap_work, walk
from covey.engine.arrays import Floats, Indices
from covey.engine.coreset import coreset
from covey.engine.distances.codes import PRECOMPUTED
from covey.engine.threads import run_tasks


class Effort(NamedTuple):
    walks: int
    steps_per_medoid: int
    work: float  # the most that one walk may read, beyond its first descent
    sample: int  # rows in a walk's matrix, unless k asks for more
    exhaustive: int  # up to this many rows, no single swap improves the result


EFFORTS = {
    "swap": Effort(1, 0, 0, 1000, 20_000),
    "balanced": Effort(6, 2, 2e8, 800, 20_000),
    "thorough": Effort(8, 20, 1.5e10, 2000, 50_000),
}
_LARGEST_MATRIX = 4000  # rows, and as many columns
_NEARBY = 128  # candidates near the medoids, in all, in one round of settling


def find_medoids(
    space: Space, k: int, effort: Effort, rng: np.random.Generator, start: Indices | None = None
) -> Assignment:
    """The best `k` medoids found. They are no worse than `start`, if that is given."""
    if start is not None and not effort.steps_per_medoid:
        return polish(space, start, effort.exhaustive, rng)
    if len(space) > (size := max(effort.exhaustive, 10 * k)) * 1.5:
        rows, weights = _sample(space, size, rng)
        found = [rows[find_medoids(space.subset(rows, weights), k, effort, rng).medoids]]
    else:
        found = _walks(space, k, effort, rng)
    found += [] if start is None else [start]
    return polish(space, _recombine(space, found, effort, rng), effort.exhaustive, rng)


def polish(space: Space, medoids: Indices, exhaustive: int, rng: np.random.Generator) -> Assignment:
    """Swap until no row improves the medoids; past `exhaustive` rows, until no nearby row does."""
    state = _settle(space, space.assign(medoids), 1e-5, rng)
    if len(space) > exhaustive:
        return state
    everyone = np.arange(len(space))
    while True:
        slots, changes = space.best_swaps(state, everyone)
        if (better := _apply(space, state, everyone, slots, changes)) is None:
            return state
        # The rows that came closest are the likeliest to gain next, and cost far less to price.
        shortlist = np.argsort(changes, kind="stable")[: max(len(space) // 16, 256)]
        while better is not None:
            state = better
            better = _apply(space, state, shortlist, *space.best_swaps(state, shortlist))


def _walks(space: Space, k: int, effort: Effort, rng: np.random.Generator) -> list[Indices]:
    """Medoids from independent walks: on all rows if their matrix is small, else on samples."""
    size = int(np.clip(15 * k, effort.sample, _LARGEST_MATRIX))
    if len(space) <= min(2 * size, _LARGEST_MATRIX):
        shared = space.matrix(np.arange(len(space)))
        return run_tasks(
            lambda own: _walk_from(*shared, space.weights, _random(space, k, own), effort, own),
            _generators(rng, effort.walks),
            space.n_threads,
        )
    if 2 * k > size:  # no matrix of bounded size has room for them
        return [_random(space, k, rng)]

    def on_sample(own: np.random.Generator) -> Indices:
        rows, weights = _sample(space, size, own)
        sample = space.subset(rows, weights)
        matrix = sample.matrix(np.arange(len(sample)))
        medoids = rows[_walk_from(*matrix, weights, _random(sample, k, own), effort, own)]
        return _settle(space, space.assign(medoids), 1e-4, own).medoids

    walks = effort.walks if size <= effort.sample else min(effort.walks, 2 + effort.walks // 8 * 2)
    return run_tasks(on_sample, _generators(rng, walks), space.n_threads)


def _recombine(
    space: Space, found: list[Indices], effort: Effort, rng: np.random.Generator
) -> Indices:
    """Walk from the best solution, among the medoids of all (Rosing and ReVelle, 1997)."""
    if len(found) == 1:
        return found[0]
    best = min(found, key=lambda medoids: space.assign(medoids).cost)
    pool = np.unique(found)
    if len(pool) == len(best) or len(pool) * len(space) > _LARGEST_MATRIX**2:
        return best
    return _walk_from(*space.matrix(pool), space.weights, np.searchsorted(pool, best), effort, rng)


def _settle(space: Space, state: Assignment, tol: float, rng: np.random.Generator) -> Assignment:
    """Swap medoids for rows near them, until a round gains under `tol` of the cost."""
    k = len(state.medoids)
    while True:
        # Noisy ranks favour the nearest rows, and give each round different ones.
        by_distance = np.argsort(state.first * rng.uniform(1, 1.3, len(space)))
        order = by_distance[
            np.argsort(state.labels[by_distance].astype(np.min_scalar_type(k)), kind="stable")
        ]
        sizes = np.bincount(state.labels, minlength=k)
        ranks = np.arange(1, 1 + max(_NEARBY // k, 8))
        nearby = order[((np.cumsum(sizes) - sizes)[:, None] + ranks)[ranks < sizes[:, None]]]
        better = (
            _apply(space, state, nearby, *space.best_swaps(state, nearby)) if len(nearby) else None
        )
        if better is None or better.cost > state.cost * (1 - tol):
            return better or state
        state = better


def _apply(
    space: Space, state: Assignment, candidates: Indices, slots: Indices, changes: Floats
) -> Assignment | None:
    """Make the gainful swaps, at most one per cluster. If they clash, make the better half."""
    gainful = np.flatnonzero(changes < -1e-12 * state.cost)
    chosen = gainful[np.argsort(changes[gainful], kind="stable")]
    for clusters in (state.labels[candidates], slots):
        chosen = chosen[np.sort(np.unique(clusters[chosen], return_index=True)[1])]
    while len(chosen):
        medoids = state.medoids.copy()
        medoids[slots[chosen]] = candidates[chosen]
        if (trial := space.assign(medoids)).cost < state.cost + changes[chosen[0]] / 2:
            return trial
        chosen = chosen[: len(chosen) // 2]
    return None


def _walk_from(
    matrix: Floats,
    candidates: Indices,
    weights: Floats,
    start: Indices,
    effort: Effort,
    rng: np.random.Generator,
) -> Indices:
    k = len(start)
    affordable = int(effort.work / (10 * swap_work(*matrix.shape, k)))
    steps = min(effort.steps_per_medoid * (k + 10), affordable) if k > 1 else 0
    return candidates[walk(matrix, weights, start, steps, rng)]


def _sample(space: Space, size: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
    points = space.points
    if space.distance.code == PRECOMPUTED:  # distances to a few rows serve as coordinates
        points = np.ascontiguousarray(points[:, rng.integers(len(points), size=16)])
    return coreset(points, space.weights, size, rng, space.n_threads)


def _random(space: Space, k: int, rng: np.random.Generator) -> Indices:
    return rng.choice(len(space), k, replace=len(space) < k)


def _generators(rng: np.random.Generator, count: int) -> list[np.random.Generator]:
    return [np.random.default_rng(seed) for seed in rng.integers(2**63, size=count)]
