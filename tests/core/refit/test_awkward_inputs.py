"""Whatever is sent together, the report fits its schema, has no NaN, and quotes its own figures."""

import json

import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter
from sklearn.ensemble import IsolationForest, VotingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier

from tests.support.reports import value_at
from tests.support.samples import ROOT, applicants
from treeaudit_core import audit
from treeaudit_core.reports.audit import AuditReport
from treeaudit_service.catalog import render

X, Y = applicants(60)
THREE = Y + (X["age"] > 0).to_numpy()
TOWNS = pd.DataFrame({"town": ["a", "b", "c"] * 20})
SCHEMA = TypeAdapter(AuditReport)


def tree(y, kind=DecisionTreeClassifier, table=X, **fit):
    return kind(max_depth=2, random_state=0).fit(table, y, **fit)


def both(y, table=X, **columns):
    labelled = table.assign(y=y, **columns)
    return {"training": labelled, "rows": labelled[:20], "target": "y"}


def cases():
    regressor, parts = DecisionTreeRegressor, ["p", None, "q.r"] * 20
    yield "one class", tree(Y * 0), both(Y * 0)
    yield "two rows", tree([0, 1], table=X[:2]), {"training": X[:2].assign(y=[0, 1])}
    yield "constant target", tree(Y * 0.0, regressor), both(0.0)
    yield "true and false", tree(Y > 0), both(Y > 0) | {"positive": "true", "threshold": 0}
    yield "one holdout row", tree(Y), both(Y) | {"rows": X[:1].assign(y=1), "champion": tree(1 - Y)}
    yield "holdout of one class", tree(Y), both(Y) | {"rows": X.assign(y=0), "champion": tree(Y)}
    yield "holdout with no labels", tree(Y), both(Y) | {"rows": X.assign(y=np.nan)}
    yield "champion with more classes", tree(Y), both(Y) | {"champion": tree(THREE)}
    yield "champion with fewer classes", tree(THREE), both(THREE) | {"champion": tree(Y)}
    yield "champion of another task", tree(Y), both(Y) | {"champion": tree(Y, regressor)}
    yield "odd segments", tree(THREE), both(THREE, s=parts) | {"segment_column": "s"}
    yield "segment of an input", tree(Y, regressor), both(Y) | {"segment_column": "age"}
    rows = {"rows": X.assign(s=parts), "segment_column": "s"}
    yield "segments without training", tree(Y), rows
    weights = np.arange(60) % 3
    options = {"segment_column": "w", "weight_column": "w"}
    yield "weightless segment", tree(Y, sample_weight=weights), both(Y, w=weights) | options
    yield "two groups", tree(Y), both(Y, g=["a", "b"] * 30) | {"group_column": "g"}
    outputs = tree(np.c_[Y, THREE])
    yield "two outputs", outputs, both(Y, s=parts) | {"champion": outputs, "segment_column": "s"}
    forest = IsolationForest(n_estimators=3, random_state=0).fit(X)
    yield "anomalies", forest, {"training": X.assign(s=parts), "champion": forest} | rows
    votes = VotingClassifier([("a", tree(Y)), ("b", DecisionTreeClassifier())]).fit(X, Y)
    yield "hard votes", votes, both(Y) | {"champion": tree(Y)}
    booster = XGBClassifier(n_estimators=2, n_jobs=1).fit(X, Y, base_margin=X["noise"])
    options = {"offset_column": "noise", "threshold": 0.4, "champion": tree(Y)}
    yield "offsets at a threshold", booster, both(Y) | options
    encoded = make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(TOWNS, Y)
    strangers = TOWNS.assign(town="z", y=Y)
    yield "every row refused", encoded, {"rows": strangers, "target": "y"}
    yield (
        "some rows refused",
        encoded,
        both(Y, TOWNS) | {"rows": pd.concat([strangers, TOWNS.assign(y=Y)])},
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("model", "given"), [pytest.param(*c[1:], id=c[0]) for c in cases()])
def test_a_whole_report_comes_back(model, given):
    report = audit(model, n_refits=3, policy=ROOT / "examples" / "policy.yaml", **given)
    SCHEMA.validate_json(json.dumps(report, allow_nan=False))
    for found in report["findings"]:
        if found["code"] not in ("policy_not_met", "passed_narrowly"):  # their paths may have `*`
            assert value_at(report, found["metric"]) == found["value"]
    assert report["verdict"]["status"].encode() in render("audit", report, "text").lower()
    assert report["verdict"]["status"].encode() in render("audit", report, "html").lower()
