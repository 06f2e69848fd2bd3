import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import IsolationForest, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treeaudit_core as core
from tests.support.archives import saved
from tests.support.samples import numbers
from treeaudit_service.catalog import render
from treeaudit_service.rendering.wording import number, percent

NASTY = '<script>alert(1)</script>"><img src=x>\x1b[2J=1+1'
X, Y = numbers()


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(content.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def reports(model, inputs, labels, name="model"):
    file, training = saved(model.fit(inputs, labels), name), pd.DataFrame(inputs).assign(y=labels)
    if isinstance(model, IsolationForest):
        training = inputs
    policy = {"forbidden_features": [name]}
    return {
        "complexity": core.complexity(file),
        "stability": core.stability([file, file], inputs),
        "explanations": core.explanations(file, inputs, limit=5),
        "audit": core.audit(
            file, training=training, target="y", champion=file, policy=policy, n_refits=3
        ),
    }


def test_names_from_models_and_tables_stay_text_and_nothing_is_loaded():
    table = pd.DataFrame({NASTY: np.where(Y, NASTY, "other")})
    model = make_pipeline(OneHotEncoder(), DecisionTreeClassifier())
    for analysis, report in reports(model, table, table[NASTY], NASTY).items():
        page, text = Page(render(analysis, report, "html")), render(analysis, report, "text")
        assert NASTY in page.text
        assert not page.tags & {"script", "img"}
        assert page.links == ["data:,"]
        assert not re.search(r"url\(|@import", page.text)
        assert b"\x1b" not in text
        assert b"<script>" in text


@pytest.mark.parametrize(
    ("model", "inputs", "labels"),
    [
        (DecisionTreeClassifier(), np.arange(3000.0)[:, None], np.arange(3000) % 2),
        (DecisionTreeClassifier(min_samples_split=999), X, Y),
        (DecisionTreeRegressor(max_depth=3), X, X[:, 0] * 1e6),
        (RandomForestRegressor(3, max_depth=3), X, Y),
        (IsolationForest(n_estimators=2), X, Y),
    ],
    ids=["2,999 levels", "one leaf", "regressor", "forest", "isolation"],
)
def test_every_kind_of_model_gives_a_page_of_modest_size_and_a_summary(model, inputs, labels):
    for analysis, report in reports(model, inputs, labels).items():
        page = render(analysis, report, "html")
        assert len(page) < 100_000
        assert not re.search(r"\b(None|nan|inf)\b", Page(page).text)
        assert len(render(analysis, report, "text").splitlines()) < 70


def test_a_large_batch_is_summarised():
    report = core.complexity([DecisionTreeClassifier(max_depth=1).fit(X, Y)] * 150)
    assert "Showing 100 of 150 models" in Page(render("complexity", report, "html")).text
    assert b"and 110 more" in render("complexity", report, "text")


def test_rounding_never_claims_all_or_none():
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)] == [
        "0%",
        "<1%",
        "50%",
        ">99%",
        "100%",
    ]
    assert [number(v) for v in (0, 100, 1234.56, 0.012345, 2.5, None)] == [
        "0",
        "100",
        "1,235",
        "0.0123",
        "2.5",
        "–",
    ]


@pytest.mark.parametrize("kind", ["html", "text"])
def test_a_failed_check_does_not_look_met(kind):
    tree = DecisionTreeClassifier().fit([[0], [1], [2]], [0, 1, 0])  # its mean depth is 5/3
    check = {"metric": "model.complexity.weighted_average_depth", "min": 1.67}
    page = render("audit", core.audit(tree, policy={"checks": [check]}), kind)
    assert re.search(r"1\.6666\d+\s*≥ 1\.67\s*fail", Page(page).text)
