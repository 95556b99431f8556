"""Tests of structure, and stability under resampling."""

import numpy as np
import pytest

import covey
from covey.selection.dip import dip, dip_test
from covey.selection.references import shuffled
from covey.selection.structure import hopkins
from covey.selection.ties import untied
from tests.cases import blobs, uniform

B4, TRUTH = blobs(75, [(0, 0), (10, 0), (0, 10), (10, 10)])


def test_the_dip_has_its_known_extremes():
    assert dip(np.arange(50.0)) == pytest.approx(1 / 100)
    assert dip(np.repeat([0.0, 1.0], 50)) == pytest.approx(0.25)


def test_the_dip_matches_the_reference_implementation():
    diptest, rng = pytest.importorskip("diptest"), np.random.default_rng(0)
    for _ in range(50):
        x = np.r_[rng.normal(size=rng.integers(4, 200)), rng.normal(3, size=rng.integers(50))]
        assert dip(x) == pytest.approx(diptest.dipstat(x), abs=1e-12)


def test_the_dip_test_keeps_its_level():
    chances = [dip_test(x)[1] for x in np.random.default_rng(1).random((100, 2000))]
    assert 0.3 < np.mean(chances) < 0.7
    assert np.mean(np.array(chances) <= 0.05) <= 0.12


def test_hopkins_is_a_half_for_uniform_rows():
    rng = np.random.default_rng(0)
    assert 0.45 < np.mean([hopkins(uniform(300, seed=s), rng)[0] for s in range(20)]) < 0.55
    assert hopkins(B4, rng)[0] > 0.8


def test_blobs_are_strong():
    tendency = covey.cluster_tendency(B4, random_state=0)
    assert (tendency.structure, tendency.gaps.argmax() + 1) == ("strong", 4)


@pytest.mark.parametrize("columns", [1, 2, 10])
def test_one_spread_has_no_structure(columns):
    gaussian = np.random.default_rng(0).normal(size=(300, columns))
    for X in (uniform(300, columns), gaussian, gaussian.round(), np.ones((20, columns))):
        assert covey.cluster_tendency(X, random_state=0).structure == "none"


def test_ties_are_spread_but_gaps_and_lattices_stay():
    rng = np.random.default_rng(0)
    spread = untied(np.repeat([0.0, 1, 2, 10, 11, 12], 50)[:, None], rng)
    assert len(np.unique(spread)) == 300
    assert not ((spread > 3) & (spread < 9)).any()
    lattice = np.argwhere(np.ones((12, 12))).astype(float)
    assert np.array_equal(untied(lattice, rng), lattice)


def test_shuffling_keeps_a_category_together():
    X = np.c_[np.eye(3)[np.arange(60) % 3], np.arange(60)]
    mixed = shuffled(X, np.array([0, 0, 0, 1]), np.random.default_rng(0))
    assert (mixed[:, :3].sum(axis=1) == 1).all()
    assert np.array_equal(np.sort(mixed, axis=0), np.sort(X, axis=0))
    assert (mixed[:, :3].argmax(axis=1) != mixed[:, 3] % 3).any()


def test_real_clusters_are_stable_and_slices_are_not():
    X = np.r_[blobs(60, [(40, 0)])[0], blobs(300, [(0, 0)])[0]]
    labels = covey.KMeans(4, random_state=0).fit_predict(X)
    stability = covey.cluster_stability(covey.KMeans(4), X, labels, random_state=0)
    assert stability[labels[0]] == 1
    assert np.delete(stability, labels[0]).max() < 0.9
