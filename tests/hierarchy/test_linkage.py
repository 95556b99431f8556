import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist

from covey import Agglomerative, Genie
from tests.cases import blobs, same_partition, uniform

LINKAGES = ["single", "complete", "average", "ward"]


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize(("n", "columns"), [(2, 1), (33, 2), (400, 15), (1900, 3)])
def test_the_tree_is_scipys(n, columns, linkage):
    X = uniform(n, columns)
    model, expected = Agglomerative(2, linkage=linkage).fit(X), hierarchy.linkage(X, linkage)
    assert np.allclose(model.linkage_, expected)
    assert same_partition(model.labels_, hierarchy.fcluster(expected, 2, "maxclust"))


@pytest.mark.parametrize("linkage", LINKAGES)
def test_a_chain_as_long_as_the_data(linkage):
    X = np.log(np.arange(1.0, 1800))[:, None]  # every row's nearest is the next
    heights = Agglomerative(linkage=linkage).fit(X).distances_
    assert np.allclose(heights, hierarchy.linkage(X, linkage)[:, 2])


@pytest.mark.parametrize("linkage", LINKAGES[:3])
@pytest.mark.parametrize("metric", ["cityblock", "cosine", "precomputed"])
def test_other_metrics(metric, linkage):
    X = uniform(150, 4)
    pairs = pdist(X, "euclidean" if metric == "precomputed" else metric)
    given = cdist(X, X) if metric == "precomputed" else X
    model = Agglomerative(4, linkage=linkage, metric=metric).fit(given)
    assert np.allclose(model.linkage_, hierarchy.linkage(pairs, linkage))
    assert np.array_equal(model.predict(given), model.labels_)


@pytest.mark.parametrize("linkage", LINKAGES)
def test_weights_and_copies_are_scipys_repeats(linkage):
    X, counts = uniform(80), np.arange(80) % 4
    repeated = np.repeat(X, counts, axis=0)
    expected = hierarchy.linkage(repeated, linkage)
    copied = Agglomerative(5, linkage=linkage).fit(repeated)
    assert np.allclose(hierarchy.cophenet(copied.linkage_), hierarchy.cophenet(expected))
    weighted = Agglomerative(5, linkage=linkage).fit(X, sample_weight=counts)
    assert np.array_equal(np.repeat(weighted.labels_, counts), copied.labels_)
    assert hierarchy.is_valid_linkage(weighted.linkage_)


def test_distance_threshold():
    X, truth = blobs()
    model = Agglomerative(None, linkage="single", distance_threshold=3).fit(X)
    assert same_partition(model.labels_, truth)


@pytest.mark.parametrize(
    "model", [*(Agglomerative(7, linkage=name) for name in LINKAGES), Genie(7)]
)
def test_ties_do_not_depend_on_row_order(model):
    X, shuffle = blobs()[0].round(), np.random.default_rng(0).permutation(300)
    labels = model.fit_predict(X)
    assert model.n_clusters_ == 7
    assert np.array_equal(model.fit_predict(X[shuffle]), labels[shuffle])


def test_refusals_name_an_alternative():
    with pytest.raises(ValueError, match=r"50,000 x 50,000 matrix \(9.3 GB\).*ward"):
        Agglomerative(linkage="average").fit(uniform(50_000))
    with pytest.raises(ValueError, match="linkage='average'"):
        Agglomerative(linkage="ward", metric="manhattan").fit(uniform())


@pytest.mark.parametrize("method", [Agglomerative, Genie])
def test_too_few_distinct_rows(method):
    with pytest.warns(UserWarning, match="only 3 distinct rows"):
        model = method(5).fit(np.repeat(np.eye(3), 20, axis=0))
    assert same_partition(model.labels_, np.arange(60) // 20)
    assert hierarchy.is_valid_linkage(model.linkage_)


def naive_genie(X, k, threshold, weights):
    table, labels = cdist(X, X), np.arange(len(X))
    for _ in range(len(X) - k):
        totals = np.bincount(labels, weights)
        sizes = totals[totals > 0]
        gini = abs(sizes[:, None] - sizes).sum() / 2 / (len(sizes) - 1) / sizes.sum()
        allowed = labels[:, None] != labels
        if gini > threshold:
            allowed &= (totals[labels] == sizes.min())[:, None]
        one, other = divmod(np.where(allowed, table, np.inf).argmin(), len(X))
        labels[labels == labels[one]] = labels[other]
    return labels


@pytest.mark.parametrize("threshold", [0, 0.17, 0.31, 0.6, 1])
@pytest.mark.parametrize("most_weight", [1, 4])
def test_genie_matches_its_definition(threshold, most_weight):
    X, weights = np.random.default_rng(1).standard_t(3, (150, 2)), 1 + np.arange(150) % most_weight
    model = Genie(6, gini_threshold=threshold).fit(X, sample_weight=weights)
    assert same_partition(model.labels_, naive_genie(X, 6, threshold, weights))
    cut = hierarchy.fcluster(model.linkage_, 11, "maxclust")
    assert same_partition(cut, naive_genie(X, 11, threshold, weights))
