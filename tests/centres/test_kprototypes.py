import numpy as np
import pandas as pd
import polars as pl
import pytest

from covey import KPrototypes
from tests.cases import same_partition


def money_table(n=300):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"a": rng.lognormal(8, 2, n), "c": rng.choice(list("xyz"), n)})


def test_prototypes_and_cost_follow_the_definition():
    table = money_table().assign(a=lambda table: np.log(table.a))
    model = KPrototypes(4, gamma=3, random_state=0).fit(table)
    groups = table.groupby(model.labels_)
    np.testing.assert_allclose(model.prototypes_[:, 0].astype(float), groups.a.mean())
    assert model.prototypes_[:, 1].tolist() == [rows.c.mode()[0] for _, rows in groups]
    numbers, levels = table.to_numpy()[:, None].T, model.prototypes_.T[:, :, None]
    costs = ((numbers[0] - levels[0]) ** 2 + 3 * (numbers[1] != levels[1])).T.astype(float)
    np.testing.assert_allclose(model.transform(table), costs)
    assert model.cost_ == pytest.approx(costs.min(1).sum())


def test_cost_is_no_higher_than_kmodes():
    kmodes = pytest.importorskip("kmodes.kprototypes")
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(150, 2)), rng.integers(0, 4, (150, 3))]
    theirs = kmodes.KPrototypes(5, gamma=1, n_init=3, random_state=0).fit(X, categorical=[2, 3, 4])
    ours = KPrototypes(5, gamma=1, random_state=0).fit(X, categorical=[2, 3, 4])
    assert ours.cost_ <= theirs.cost_
    as_text = KPrototypes(5, gamma=1, categorical=[2, 3, 4], random_state=0).fit(X.astype(str))
    assert (as_text.labels_ == ours.labels_).all()


@pytest.mark.parametrize("k", [10, 15])
def test_skewed_numbers_never_stop_the_start(k):
    assert KPrototypes(k, random_state=0).fit(money_table()).n_clusters_ == k


def test_gaps_of_every_kind():
    table = money_table().astype(object)
    table.iloc[0] = None, np.nan
    table.iloc[1:4, 0] = table.iloc[4:7, 1] = [None, np.nan, pd.NA]
    with pytest.warns(UserWarning, match="every cell is missing"):
        model = KPrototypes(4, random_state=0).fit(table)
    assert model.labels_[0] == -1
    assert (model.labels_[1:] >= 0).all()
    assert (model.predict(table) == model.labels_).all()
    assert set(model.transform(table)[1]) <= {0, model.gamma_}
    assert np.isfinite(model.cluster_centers_).all()


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"a": [1, 5, 9], "b": [2, 2, 7]}),
        pd.DataFrame({"a": list("xxy"), "b": list("ppq")}),
        pd.DataFrame({"a": list("xxy"), "b": list("ppq")}, dtype="category"),
        pd.DataFrame({"a": ["x", None, "y"], "b": list("ppq")}, dtype="string"),
        pd.DataFrame({"a": [True, True, False], "b": pd.array([None, 2, 7], "Int64")}),
        pd.DataFrame({"a": [1.0, 2, 9], "empty": [None] * 3, "same": ["s"] * 3}),
        pl.DataFrame({"a": pl.Series(list("xxy"), dtype=pl.Enum(["y", "x"])), "b": [1, None, 9]}),
        [[1, "x"], [2, "x"], [9, "y"]],
    ],
    ids=range(8),
)
def test_any_mix_of_types(table):
    model = KPrototypes(2, random_state=0).fit(table)
    assert model.labels_.tolist() == model.predict(table).tolist() == [0, 0, 1]


@pytest.mark.parametrize("unit", [0.01, 1, 100])
def test_units_do_not_matter(unit):
    groups = np.repeat([0, 1], 100)
    table = pd.DataFrame({name: np.array(["u", "v"])[groups] for name in "abc"})
    table["noise"] = np.random.default_rng(0).normal(size=200) * unit
    assert same_partition(KPrototypes(2, random_state=0).fit(table).labels_, groups)


def test_an_unseen_level_matches_no_prototype():
    model = KPrototypes(3, random_state=0).fit(money_table())
    costs = model.transform(pd.DataFrame({"a": [5.0, 5.0], "c": ["new", None]}))
    np.testing.assert_allclose(costs[0] - costs[1], model.gamma_)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="no column 'b'"):
        KPrototypes(2, categorical=["b"]).fit(money_table())
    with pytest.raises(ValueError, match="'a' must hold numbers"):
        KPrototypes(2).fit(money_table()).predict(pd.DataFrame({"a": ["x"], "c": ["x"]}))
