import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.support.reports import value_at
from tests.support.samples import ROOT, applicants, findings, notes
from treeaudit_core import audit
from treeaudit_core.reports.figures import format_value
from treeaudit_core.reports.paths import figure_at

X, Y = applicants()


def tree(table=X, y=Y, depth=3, leaf=1):
    settings = {"max_depth": depth, "min_samples_leaf": leaf, "random_state": 0}
    return DecisionTreeClassifier(**settings).fit(table, y)


def test_a_model_that_approves_everyone_is_told_so_first_and_fails_the_example_policy():
    table, y = applicants(2000, rate=0.05)
    labels = np.where(y, "bad", "good")
    model = tree(table, labels, leaf=200)
    assert set(model.predict(table)) == {"good"}
    policy = ROOT / "examples" / "policy.yaml"
    report = audit(model, training=table.assign(y=labels), policy=policy, n_refits=5)
    first = report["findings"][0]
    assert (first["code"], first["rows"]) == ("decision_never_made", 2000)
    assert "never decides “bad”" in first["text"]
    assert report["verdict"]["status"] == "fail"
    assert "could go" not in findings(report)["redundant_splits"]["text"]
    assert audit(model)["findings"][0]["code"] == "decision_never_made"
    assert "decision_never_made" not in findings(audit(model, threshold=0.1, positive="bad"))


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_a_model_of_noise_is_no_better_than_the_baseline(kind):
    def first(y):
        model = kind(max_depth=2, random_state=0).fit(X, y)
        return audit(model, training=X.assign(y=y), n_refits=20)["findings"][0]["code"]

    assert first(np.random.default_rng(1).integers(2, size=300)) == "no_better_than_baseline"
    assert first((X["debt"] > 0) * 1) != "no_better_than_baseline"


def test_no_failed_check_is_dropped_and_none_pushes_the_rest_out():
    checks = [{"metric": "model.totals.number_of_rules", "max": -n} for n in range(12)]
    policy = {"checks": checks, "forbidden_features": ["age"]}
    codes = [
        (found["code"], found["metric"])
        for found in audit(tree(), training=X.assign(y=Y), n_refits=3, policy=policy)["findings"]
    ]
    assert codes[0] == ("policy_not_met", "forbidden_features.age")
    assert [code for code, _ in codes].count("policy_not_met") == 13
    assert {"decision_agreement", "top_reason_agreement", "size"} <= dict(codes).keys()


def test_each_finding_shows_its_own_figure_and_leads_somewhere():
    table = X.assign(y=Y, region=["north", "south"] * 150)
    model, champion = tree(depth=6), tree(depth=1)
    report = audit(
        model, training=table, rows=table, champion=champion, segment_column="region", n_refits=8
    )
    assert len(report["findings"]) >= 12
    assert findings(report)["path_agreement"]["value"] < 0.5
    assert findings(report)["path_agreement"]["level"] == "info"
    for found in report["findings"]:
        unit = figure_at(found["metric"]).unit
        assert value_at(report, found["metric"]) == found["value"]
        # It is not rounded onto a finding's limit, so 69.6% is not 70%.
        shown = [format_value(found["value"], unit, limit) for limit in (None, 0.7, 0.8)]
        assert unit == "flag" or any(one in found["text"] for one in shown)
        assert found["why"]
        assert bool(found["next_step"]) == (found["level"] != "info")


def test_a_shift_in_probability_is_raised_though_no_decision_changes():
    table, y = applicants(2000, rate=0.05)
    old = tree(table, y, 1, 500)
    new = tree(table, y, 1, 500).fit(table, y, sample_weight=1 + y)
    found = findings(audit(new, champion=old, rows=table))
    assert found["decisions_changed"]["value"] == 0
    assert found["probability_shift"]["level"] == "caution"


def test_a_calibrated_trees_rules_carry_the_calibrated_probability():
    model = CalibratedClassifierCV(tree(depth=2), ensemble=False, cv=2).fit(X, Y)
    leaves = model.calibrated_classifiers_[0].estimator.apply(X)
    expected = dict(zip(leaves, model.predict_proba(X)[:, 1], strict=True))
    rules = audit(model)["rules"]
    assert {rule["leaf"]: rule["probability"] for rule in rules} == pytest.approx(expected)


def test_the_columns_of_one_answer_are_no_substitutes():
    table = pd.DataFrame({"owner": np.where(X["debt"] > 0, "no", "yes"), "age": X["age"]})
    encode = make_column_transformer((OneHotEncoder(), ["owner"]), remainder="passthrough")
    model = make_pipeline(encode, DecisionTreeClassifier(max_depth=2)).fit(table, Y)
    stability = audit(model, training=table.assign(y=Y), n_refits=30)["stability"]
    assert sum("owner" in feature["name"] for feature in stability["features"]) == 2
    assert stability["substitutes"] == []


def test_a_running_number_is_an_identifier_and_an_amount_is_not():
    rng = np.random.default_rng(0)
    amounts = rng.choice(10**6, 300, replace=False)
    table = pd.DataFrame({"loan": rng.permutation(400)[:300] + 10**5, "amount": amounts})
    model = tree(table, depth=5)
    report = audit(model, training=table.assign(y=Y), n_refits=2)
    assert set(model.tree_.feature) >= {0, 1}
    splits = int((model.tree_.feature == 0).sum())
    assert report["training"]["identifier_columns"] == [{"name": "loan", "splits": splits}]
    assert findings(report)["splits_on_identifier"]["level"] == "caution"


def test_a_holdout_that_holds_training_rows_is_not_believed():
    shops = np.random.default_rng(0).choice(["a", "b", None], len(X))
    table = X.assign(shop=shops, y=Y)
    prepare = make_column_transformer((OneHotEncoder(), ["shop"]), remainder="passthrough")
    model = make_pipeline(prepare, DecisionTreeClassifier(random_state=0))
    model.fit(table.drop(columns="y")[:210], Y[:210])

    def audited(rows):
        return audit(model, training=table[:210], rows=rows, n_refits=20)

    leaking = audited(table[::-1])  # so that its categories come in another order
    assert findings(leaking)["holdout_in_training"]["value"] == 0.7
    assert "rows_in_training" in notes(leaking)
    clean = audited(table[210:])
    assert clean["training"]["rows_in_training"] == 0
    assert "holdout_in_training" not in findings(clean)


def test_new_rows_that_repeat_training_rows_by_chance_raise_no_alarm():
    table, new = X.round(), applicants(seed=1)[0].round()
    rows = new.assign(y=applicants(seed=1)[1])
    report = audit(tree(table), training=table.assign(y=Y), rows=rows, n_refits=2)
    known = set(table.itertuples(index=False))
    expected = np.mean([row in known for row in new.itertuples(index=False)])
    assert report["training"]["rows_in_training"] == expected > 0.8
    assert "rows_in_training" not in notes(report)
