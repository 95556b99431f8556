"""The explanation's figures, recomputed with pandas."""

import numpy as np
import pandas as pd
import pytest

from covey import AutoCluster
from covey.auto.explanation import explain
from covey.auto.explanation.rules import Condition
from covey.auto.explanation.tally import tally
from covey.auto.explanation.variables import Notation, Variable
from tests.cases import blobs


@pytest.fixture(scope="module", params=[12_000, 300], ids=["whole", "sampled"])
def fitted(request):
    rng, group = np.random.default_rng(0), np.repeat(np.arange(4), [400, 300, 200, 100])
    table = pd.DataFrame(
        {
            "spend": rng.lognormal(np.array([4, 5, 7, 5])[group], 0.6).round(2),
            "age": rng.normal(np.array([25, 60, 40, 40])[group], 7).round(),
            "plan": np.where(rng.random(1000) < 0.8, np.array(list("aabc"))[group], "d"),
            "joined": np.datetime64("2020-01-01") + rng.integers(0, 400, 1000) + 300 * group,
        }
    )
    table.loc[rng.random(1000) < 0.1, "age"] = np.nan
    weights = rng.integers(1, 4, 1000)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(explain, "SAMPLE_ROWS", request.param)
        model = AutoCluster(4, method="kmeans", random_state=0).fit(table, sample_weight=weights)
    return table, weights, model.labels_, model.explain(table)


def passes(table, condition):
    cells = table[condition["column"]]
    if "levels" in condition:
        inside = cells.isin(condition["levels"])
    else:
        if cells.dtype.kind == "M":
            cells = (cells - pd.Timestamp(0)).dt.days
        least, most = condition["least"], condition["most"]
        inside = cells.between(
            -np.inf if least is None else least, np.inf if most is None else most
        )
    return inside | (cells.isna() & condition["blank"])


def test_precision_and_coverage_are_those_of_the_stated_rule(fitted):
    table, weights, labels, facts = fitted
    for segment in facts["segments"]:
        rule, own = segment["rule"], labels == segment["cluster"]
        picked = np.all([passes(table, condition) for condition in rule["conditions"]], axis=0)
        assert 1 <= len(rule["conditions"]) <= 3
        assert rule["precision"] == pytest.approx(np.average(own[picked], weights=weights[picked]))
        assert rule["coverage"] == pytest.approx(np.average(picked[own], weights=weights[own]))
        assert min(rule["precision"], rule["coverage"]) > 0.75


def test_profiles_count_every_row_in_original_units(fitted):
    table, weights, labels, facts = fitted
    spend, age, plan, _ = facts["profiles"]
    for cluster, segment in enumerate(facts["segments"]):
        own = labels == cluster
        rows = table[own].loc[table.index[own].repeat(weights[own])]
        assert (segment["rows"], segment["share"]) == (own.sum(), len(rows) / weights.sum())
        assert age["segments"][cluster]["mean"] == pytest.approx(rows["age"].mean())
        assert age["segments"][cluster]["missing"] == pytest.approx(rows["age"].isna().mean())
        shares = {level: np.mean(rows["plan"] == level) for level in "abcd"}
        assert plan["segments"][cluster]["shares"] == pytest.approx(shares)
        median = pytest.approx(rows["spend"].median(), rel=0.3 if facts["sampled"] else 1e-12)
        assert spend["segments"][cluster]["median"] == median
        assert all(own[example["row"]] for example in segment["typical"])


def test_tallies_of_batches_add_up():
    rng = np.random.default_rng(0)
    variables = [Variable("x", "number", True), Variable("c", "category", True, ("p", "q"))]
    cells = [rng.choice([0.5, 2, np.nan], 99), rng.choice([0, 1, np.nan], 99)]
    labels, weights = rng.integers(-1, 2, 99), rng.random(99)
    rules = [(Condition(0, False, most=1),), (Condition(1, True, levels=(1,)),)]

    def part(rows):
        return tally(variables, rules, [c[rows] for c in cells], labels[rows], weights[rows])

    whole, merged = part(slice(99)), part(slice(0)) + part(slice(40)) + part(slice(40, 99))
    assert merged.covered == pytest.approx(whole.covered)
    assert np.hstack(merged.sums) == pytest.approx(np.hstack(whole.sums))
    assert whole.sums[0][1, 0] == pytest.approx(np.nansum((cells[0] * weights)[labels == 1]))


def test_names_and_rules_say_what_was_planted():
    X, truth = blobs(centres=[(20, 20), (80, 20), (50, 50), (20, 80), (80, 80)], sd=3)
    table = pd.DataFrame(X, columns=["INCOME", "spend (k$)"])
    model = AutoCluster(5, method="kmeans", random_state=0).fit(table)
    planted = [model.explain()["segments"][model.labels_[truth == g][0]] for g in range(5)]
    words = [("low", "low"), ("high", "low"), ("mid", "mid"), ("low", "high"), ("high", "high")]
    for segment, (income, spend) in zip(planted, words, strict=True):
        assert set(segment["name"].lower().split(", ")) == {f"{income} income", f"{spend} spend"}
        assert segment["rule"]["precision"] == segment["rule"]["coverage"] == 1
        ends = [c[end] for c in segment["rule"]["conditions"] for end in ("least", "most")]
        assert all(round(end, 9) % 10 == 0 for end in ends if end is not None)


def test_many_segments_on_few_columns_still_get_distinct_names():
    X, _ = blobs(20, [(10 * i, 10 * j) for i in range(5) for j in range(4)])
    segments = AutoCluster(20, method="kmeans", random_state=0).fit(X).explain()["segments"]
    assert len({segment["name"] for segment in segments}) == 20


@pytest.mark.parametrize(
    ("variable", "values", "value", "text"),
    [
        (Variable("born", "number", True), np.arange(1940.0, 2000), 1969.4, "1969"),
        (Variable("pay", "number", True, prefix="$"), np.arange(0, 9e4, 99), -1234.56, "-$1,235"),
        (Variable("lat", "number", True), 48.85 + np.arange(99) / 1e4, 48.853449, "48.8534"),
        (Variable("day", "date", True), np.arange(400.0), 365.6, "1971-01-01"),
    ],
)
def test_values_are_written_with_the_digits_that_matter(variable, values, value, text):
    assert Notation.learn(variable, values).rounded(value) == text
