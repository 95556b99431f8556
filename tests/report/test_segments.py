import html
import re

import numpy as np
import pandas as pd
import pytest

from covey import AutoCluster
from covey.report.page import percent
from tests.browser import open_page
from tests.cases import blobs

TITLE = "</title><script>console.error('title')</script>"
NUMBER = '<img src="/a_number.png">'
LEVEL = "</text></svg><blink>{{ 7 * 7 }}"
NAME = '"><iframe src="/name">'


@pytest.fixture(scope="module")
def fitted():
    X, truth = blobs()
    table = pd.DataFrame(
        {
            NUMBER: np.r_[X[:-1, 0], 1e4],
            "人均收入": X[:, 1],
            "kind": np.array([LEVEL, "北京", "plain"])[truth],
            NAME: [f"<marquee>{i}" for i in range(300)],
        }
    )
    return AutoCluster(3, random_state=0).fit(table), table


def test_a_browser_shows_markup_as_text_with_no_errors_or_requests(fitted, tmp_path):
    model, table = fitted
    page = open_page(model.report(table, TITLE), tmp_path)
    assert page.messages == [] and page.requests == []
    assert not re.search("<(script|img|blink|iframe|marquee)", re.sub('="[^"]*"', "", page.dom))
    shown = html.unescape(re.sub("<[^>]*>", "", page.dom))
    assert all(text in shown for text in (TITLE, NUMBER, LEVEL, NAME, "<marquee>", "北京"))


def test_the_browser_check_notices_a_request(tmp_path):
    page = open_page('<img src="/a.png"><script>missing()</script>', tmp_path)
    assert "/a.png" in page.requests and "missing" in page.messages[0]


def test_the_verdict_comes_first_and_every_part_follows(fitted):
    model, table = fitted
    facts, page = model.explain(table), html.unescape(model.report(table))
    parts = [facts["verdict"]["headline"], "What sets it apart", "Typical rows", "<h2>Map"]
    parts += ["Why 3 segments", ">Outliers</h2>", "What was done to each column"]
    places = [page.index(part) for part in parts]
    assert places == sorted(places)
    assert page.count('class="card"') == 3
    assert not re.search(r"https?:|url\(", page)


def test_a_notebook_shows_the_segments_once_fitted(fitted):
    shown = fitted[0]._repr_mimebundle_()["text/html"]
    assert "<img" not in shown
    assert all(s["rule"]["text"] in html.unescape(shown) for s in fitted[0].explain()["segments"])
    assert "text/html" not in AutoCluster()._repr_mimebundle_()


def test_a_share_is_never_rounded_to_all_or_nothing():
    shares = [0, 0.0004, 0.004, 0.5, 0.999, 1]
    assert list(map(percent, shares)) == ["0%", "<0.1%", "0.4%", "50%", ">99%", "100%"]
