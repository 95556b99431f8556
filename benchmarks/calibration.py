"""Fit the selector's border network to generated problems: `python -m benchmarks.calibration`.

The network must judge the patches that its own merges make. So each round merges fresh problems
with the last round's network, and learns from the true labels at the borders that it meets (after
DAgger; Ross, Gordon and Bagnell, 2011). No real or published data set takes part.
"""

import json
import warnings
from importlib import resources

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from benchmarks.problems import problem
from covey.auto.selector.borders import log_odds
from covey.auto.selector.merging import levels
from covey.auto.selector.patches import N_SCALES, RANKS, first_patches, neighbourhoods

FIRST_SEED = 10_000  # lower seeds are kept for testing
ROUNDS = (200, 400, 1000, 1600)  # problems in each


def valley_significance(measurements):
    """The first round's judge: the deepest valley at any scale, in standard errors above chance."""
    depths = np.sinh(measurements[:, :N_SCALES]) * np.sqrt(RANKS / 2)
    return 1.5 * (depths[:, 1:].max(axis=1) - 4.2)


def examples(seed, network, rng):
    """Tables of sampled borders: the evidence, whether the border is real, and its weight."""
    _, X, truth = problem(seed)
    members, patches, borders = first_patches(X, neighbourhoods(X))
    classes = np.zeros((members.max() + 1, truth.max() + 2))
    np.add.at(classes, (members, truth + 1), 1)
    found, seen = [], [np.empty(0)]

    def judge(measurements, small, large, owners):
        odds = log_odds(measurements, network) if network else valley_significance(measurements)
        counts = np.zeros((owners.max() + 1, classes.shape[1]))
        np.add.at(counts, owners, classes)
        sizes, signal = counts.sum(axis=1), counts[:, 1:]
        noisy, majority = signal.sum(axis=1) < 0.3 * sizes, signal.argmax(axis=1)
        purity = signal.max(axis=1) / np.maximum(signal.sum(axis=1), 1)
        noise = noisy[small] | noisy[large]
        real = (majority[small] != majority[large]) & ~noise
        weights = np.where(noise, 0.3, (purity[small] * purity[large]) ** 2)
        weights *= np.sqrt(sizes[small] / len(X))
        # Most borders are plainly false, so few of those are kept, and weighted up.
        chances = np.minimum(1, 6 * weights)
        chances *= np.where(
            real, 1, np.where(sizes[small] < 12, 0.12, 1) * np.where(odds < -6, 0.3, 1)
        )
        seen.append(sizes[small] * 1e5 + sizes[large] + measurements[:, 0])
        kept = ~np.isin(seen[-1], seen.pop(0)) & (rng.random(len(odds)) < chances)
        found.append(np.c_[measurements[kept], real[kept], weights[kept] / chances[kept]])
        return odds

    list(levels(patches, borders, judge))
    return [part.astype(np.float32) for part in found]


def fit_network(table):
    measurements, real, weights = table[:, :-2], table[:, -2], table[:, -1]
    mean, spread = measurements.mean(axis=0), measurements.std(axis=0)
    model = MLPClassifier((64, 32), alpha=0.01, batch_size=512, warm_start=True, random_state=0)
    for rate, epochs in ((4e-3, 10), (1e-3, 8), (2e-4, 5)):
        model.set_params(learning_rate_init=rate, max_iter=epochs, n_iter_no_change=100)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit((measurements - mean) / spread, real, weights / weights.mean())
    (first, offsets), *others = zip(model.coefs_, model.intercepts_, strict=True)
    print(f"{len(table):,} borders, loss {model.loss_:.4f}", flush=True)
    layers = [(first / spread[:, None], offsets - (mean / spread) @ first), *others]
    return [[part.astype(float).round(4) + 0.0 for part in layer] for layer in layers]


def main():
    rng, network, tables, seed = np.random.default_rng(0), None, [], FIRST_SEED
    for size in ROUNDS:
        parts = [part for i in range(size) for part in examples(seed + i, network, rng)]
        tables.append(np.vstack(parts))
        network, seed = fit_network(np.vstack(tables[1:] or tables)), seed + size
        text = json.dumps([[part.tolist() for part in layer] for layer in network], separators=",:")
        resources.files("covey.auto.selector").joinpath("borders.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
