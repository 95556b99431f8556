import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components, laplacian
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from covey import AffinityPropagation, Spectral
from covey.graph.embedding import embed
from tests.cases import blobs, same_partition, uniform


@pytest.mark.parametrize(
    ("preference", "damping"), [("median", 0.5), (-3, 0.8), (-2 - uniform(203, 1)[:, 0], 0.9)]
)
def test_affinity_propagation_matches_scikit_learn(preference, damping):
    X = uniform(203, 3)
    ours = AffinityPropagation(preference=preference, damping=damping, random_state=0).fit(X)
    theirs = cluster.AffinityPropagation(preference=ours.preference_, damping=damping).fit(X)
    assert sorted(ours.cluster_centers_indices_) == list(theirs.cluster_centers_indices_)
    assert same_partition(ours.labels_, theirs.labels_) and ours.n_iter_ == theirs.n_iter_


def test_given_similarities_match_scikit_learn():
    X = uniform(90)
    S = np.exp(-cdist(X, X))
    ours = AffinityPropagation(affinity="precomputed", preference=0.2, damping=0.7).fit(S)
    theirs = cluster.AffinityPropagation(affinity="precomputed", preference=0.2, damping=0.7).fit(S)
    assert same_partition(ours.labels_, theirs.labels_)
    assert np.array_equal(ours.predict(S[:7]), ours.labels_[:7])


@pytest.mark.parametrize("n", [50, 300])
def test_the_default_preference_does_not_split_blobs(n):
    X, truth = blobs(n)
    assert same_partition(AffinityPropagation(random_state=0).fit_predict(X + 1.7e9), truth)


def test_an_outlier_does_not_end_the_messages_early():
    X, truth = blobs()
    assert same_partition(AffinityPropagation().fit_predict(np.r_[X, [[1e4, 1e4]]]), [*truth, 3])


def test_affinity_propagation_on_copies_and_past_its_limits():
    assert AffinityPropagation().fit(np.repeat(np.eye(3), 20, 0)).n_clusters_ == 3
    assert AffinityPropagation().fit(np.zeros((30_000, 2))).n_clusters_ == 1
    with pytest.raises(ValueError, match=r"GB.*KMedoids"):
        AffinityPropagation().fit(uniform(30_000))
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        assert AffinityPropagation(max_iter=2).fit(uniform(50)).labels_.min() == 0


@pytest.mark.parametrize(
    "X",
    [uniform(100), uniform(500, 6), uniform(600) * [40, 1], np.r_[uniform(90), 9 + uniform(60)]],
    ids=["dense", "lanczos", "factorised", "two parts"],
)
def test_the_embedding_spans_the_laplacians_lowest_eigenvectors(X):
    graph = sparse.csr_array(kneighbors_graph(X, 12))
    graph = graph + graph.T
    matrix, roots = laplacian(graph.toarray(), normed=True, return_diag=True)
    expected = np.linalg.eigh(matrix)[1][:, :5] / roots[:, None]
    found = embed(graph, connected_components(graph)[1], 5, np.random.default_rng(0))
    assert np.allclose(found @ found.T, expected @ expected.T, atol=1e-7)


@pytest.mark.parametrize("affinity", ["nearest_neighbors", "rbf"])
def test_spectral_matches_scikit_learn(affinity):
    X = blobs(120, sd=2.2)[0]
    settings = {"affinity": affinity, "gamma": 0.5, "random_state": 0}
    theirs = cluster.SpectralClustering(3, **settings).fit(X)
    assert same_partition(Spectral(3, **settings).fit_predict(X), theirs.labels_)
    given = Spectral(3, affinity="precomputed", random_state=0).fit(theirs.affinity_matrix_)
    assert same_partition(given.labels_, theirs.labels_)
    assert adjusted_rand_score(given.predict(theirs.affinity_matrix_), given.labels_) > 0.95


def test_spectral_finds_moons_under_given_distances():
    X, truth = make_moons(300, noise=0.05, random_state=0)
    model = Spectral(2, metric="precomputed", random_state=0).fit(cdist(X, X))
    assert same_partition(model.labels_, truth)
    assert np.array_equal(model.predict(cdist(X + 0.01, X)), model.labels_)


def test_a_spare_part_of_the_graph_joins_its_nearest():
    X, truth = blobs(60, ((0, 0), (100, 0), (80, 0)))
    assert same_partition(Spectral(2).fit_predict(X[:150] + 1.7e9), truth[:150] > 0)


def test_spectral_on_copies_and_past_its_limit():
    with pytest.warns(ConvergenceWarning, match="3 distinct"):
        assert Spectral(5).fit(np.repeat(np.eye(3), 20, 0)).n_clusters_ == 3
    with pytest.raises(ValueError, match=r"GB.*nearest_neighbors"):
        Spectral(affinity="rbf").fit(uniform(30_000))
