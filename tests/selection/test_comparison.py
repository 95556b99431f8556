"""`covey.compare` and `covey compare`."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.datasets import load_iris

import covey
from covey.cli import run
from covey.selection.comparison.ranking import holm, rank
from tests.browser import open_page
from tests.cases import blobs, uniform

B, y = blobs(30)


class Fixed(ClusterMixin, BaseEstimator):
    def __init__(self, labels=None):
        self.labels = labels

    def fit(self, X, y=None):
        if self.labels is None:
            raise RuntimeError("no <b>luck</b>")
        self.labels_ = np.array(self.labels)
        return self


def compare(data=B, methods=("abc",), **settings):
    usual = {"runs": 2, "n_clusters": 3, "max_evaluations": 300, "n_jobs": 1}
    return covey.compare(data, methods, **usual | settings)


def test_every_method_gets_every_seed_and_the_same_budget():
    iris = load_iris()
    found = compare({"iris": iris.data}, ["abc", "pso"], labels=iris.target, n_clusters=None)
    methods = ["abc", "pso", "restarted-kmeans", "kmeans"]
    assert found.results.select("method", "seed").rows() == [
        (m, s) for m in methods for s in (0, 1)
    ]
    assert found.results["evaluations"].max() == 300 and found.settings["unbudgeted"] == ["kmeans"]
    row = found.summary.row(3, named=True)
    assert (row["best"], row["ari"]) == pytest.approx((78.8514, 0.7302), abs=1e-4)
    alone = covey.make("abc", 3, 1, max_evaluations=300).fit(iris.data)
    assert found.results["cost"][1] == alone.objective_ >= found.results["distance"][1]


def test_neither_noise_nor_extra_clusters_can_win():
    entrants = {"drops": Fixed(np.where(np.arange(90) % 30 < 2, y, -1)), "splits": Fixed(range(90))}
    found = compare(B, entrants)
    assert found.summary["mean"][0] == pytest.approx(covey.metrics.sse(B, y))
    assert found.summary["noise"][0] == pytest.approx(28 / 30)
    assert list(found.tests["left_out"]) == ["splits"]
    assert set(found.tests["ranks"].values()) == {2}


def test_a_failing_method_is_reported_and_users_text_stays_text(tmp_path):
    found = compare({"<i>x</i>": B}, {"=broken": Fixed(), "pso": "pso"}, out=tmp_path)
    assert found.results["failure"].count() == 2 and "=broken" not in found.tests["ranks"]
    assert "'=broken" in (tmp_path / "results.csv").read_text(encoding="utf-8-sig")
    page = open_page((tmp_path / "report.html").read_text(encoding="utf-8"), tmp_path)
    assert "no &lt;b&gt;luck" in page.dom and "<i>" not in page.dom and "<polyline" in page.dom
    assert not page.messages and not page.requests


def test_an_interrupted_comparison_resumes_with_the_same_results(tmp_path):
    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare(out=tmp_path, on_progress=interrupt)
    with (tmp_path / "runs.jsonl").open("a") as file:
        file.write('\n["cut sh')
    resumed = compare(out=tmp_path)
    assert resumed.settings["resumed"] == 3
    assert resumed.results.drop("seconds").equals(compare().results.drop("seconds"))
    assert compare(out=tmp_path, runs=3).settings["resumed"] == 6


@pytest.mark.parametrize(
    "change",
    [
        {"data": B + np.eye(90, 2)},
        {"labels": y},
        {"n_clusters": 4},
        {"max_evaluations": 301},
        {"objective": "sse"},
        {"scale": "minmax"},
        {"random_state": 2},
    ],
)
def test_other_data_or_settings_reuse_nothing(change, tmp_path):
    compare(out=tmp_path, baselines=())
    assert compare(out=tmp_path, baselines=(), **change).settings["resumed"] == 0


def test_processes_change_no_result():
    serial, parallel = (compare(uniform(80), baselines=(), n_jobs=jobs) for jobs in (1, 2))
    assert serial.results.drop("seconds").equals(parallel.results.drop("seconds"))


def test_holms_correction():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_with_many_data_sets_the_tests_compare_their_means():
    scores = np.random.default_rng(0).random((9, 3, 2)) + np.array([0.6, 0, 0.1])[:, None]
    rows = [
        {
            "data": f"d{d}",
            "method": "abc"[m],
            "ari": scores[d, m, s],
            "n_clusters": 2,
            "failure": None,
        }
        for d, m, s in np.ndindex(scores.shape)
    ]
    tests, means = rank(pl.DataFrame(rows), "ari", {f"d{d}": 2 for d in range(9)}), scores.mean(2)
    assert tests["blocks"] == 9 and next(iter(tests["ranks"])) == "a"
    assert tests["friedman"]["p"] == pytest.approx(stats.friedmanchisquare(*means.T).pvalue)
    pair = next(p for p in tests["pairs"] if (p["first"], p["second"]) == ("a", "b"))
    assert pair["p"] == pytest.approx(stats.wilcoxon(means[:, 0], means[:, 1]).pvalue)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"methods": ["abd"]}, "Did you mean 'abc'"),
        ({"score": "ari"}, "needs labels"),
        ({"labels": y[:5]}, "5 labels"),
        ({"n_clusters": {"other": 2}}, "name"),
        ({"data": []}, "no data set"),
    ],
)
def test_bad_requests_are_refused(fault, message):
    with pytest.raises(ValueError, match=message):
        compare(**fault)


def test_the_command_clusters_numbers_at_face_value_and_never_the_labels(tmp_path, capsys):
    X = np.c_[B, np.arange(90) % 2]
    table = pl.DataFrame(X, ["a", "b", "flag"]).with_columns(pl.col("flag").cast(int), kind=y * 100)
    table.write_csv(tmp_path / "t.csv")
    command = f"compare {tmp_path}/t.csv --methods pso --runs 2 --jobs 1 --out {tmp_path}/o".split()
    assert run([*command, "--labels", "kind", "--json"]) == 0
    for row in json.loads(capsys.readouterr().out)["summary"]:
        assert (row["best"], row["ari"]) == pytest.approx((covey.metrics.sse(X, y), 1))
    assert run([*command, "--labels", "kind"]) == 0
    assert "6 runs were taken" in capsys.readouterr().out
    assert run([*command, "--labels", "kin"]) == 1
    assert "Did you mean" in capsys.readouterr().err
