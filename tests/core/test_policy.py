import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from tests.support.samples import loan_pipeline, loans_csv, refusal, small_tree
from treeaudit_core import audit

RULES = "model.complexity.number_of_rules"  # the small tree has 7


def verdict(model=None, **policy):
    return audit(small_tree() if model is None else model, policy=policy)["verdict"]


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ({"max": 7}, "pass"),
        ({"min": 7, "max": 9}, "pass"),
        ({"max": 6}, "fail"),
        ({"min": 8}, "fail"),
        ({"max": 6, "severity": "warn"}, "warn"),
    ],
)
def test_a_check_shows_its_value_limit_and_result(check, status):
    found = verdict(checks=[{"metric": "model.n_trees", "max": 1}, {"metric": RULES, **check}])
    assert found["status"] == found["checks"][1]["result"] == status
    assert found["checks"][1].items() >= {"value": 7, **check}.items()


def test_a_check_that_cannot_be_evaluated_does_not_pass():
    found = verdict(checks=[{"metric": "stability.explanation.root_agreement", "min": 0}])
    assert (found["status"], found["checks"][0]["value"]) == ("fail", None)


def test_entries_of_lists_are_found_by_name_label_or_position():
    metrics = [
        "stability.against_model.per_class.declined.rows",
        "stability.features.late_payments.selection_frequency",
        "model.trees.0.number_of_rules",
        "rules.count",
        "stability.against_model.per_class.nobody.rows",
    ]
    policy = {"checks": [{"metric": metric, "min": 0} for metric in metrics]}
    report = audit(loan_pipeline(), training=loans_csv(), n_refits=2, policy=policy)
    declined = report["stability"]["against_model"]["per_class"][1]["rows"]
    assert [check["value"] for check in report["verdict"]["checks"]] == [declined, 1, 8, 8, None]


@pytest.mark.parametrize(
    ("policy", "code", "words"),
    [
        ("checks: [{metric: model.complexity.number_of_rulez, max: 1}]", "unknown_metric", RULES),
        ("checks: [{metric: number_of_rules, max: 1}]", "unknown_metric", RULES),
        ("checks: [{metric: model.name, max: 1}]", "unknown_metric", "model.name"),
        (f"checks: [{{metric: {RULES}, maxx: 1}}]", "invalid_policy", "'max'"),
        (f"checks: [{{metric: {RULES}}}]", "invalid_policy", "min or max"),
        (f"checks: [{{metric: {RULES}, max: .nan}}]", "invalid_policy", "finite"),
        (f"checks: [{{metric: {RULES}, max: yes}}]", "invalid_policy", "number"),
        ("forbiden_features: [a]", "invalid_policy", "forbidden_features"),
        ("forbidden_features: [a]\nforbidden_features: [b]", "invalid_policy", "repeated"),
        ("a: &a [1]\nb: *a", "invalid_policy", "aliases"),
        ("checks: !!python/object/apply:os.getpid []", "invalid_policy", "cannot be read"),
        ("{}", "invalid_policy", "checks nothing"),
        ("policy.yaml", "invalid_policy", "not its name"),
    ],
)
def test_a_doubtful_policy_is_refused_with_the_nearest_name(policy, code, words):
    error = refusal(audit, small_tree(), policy=policy.encode())
    assert error.code == code
    assert words in error.detail


def test_json_with_tabs_and_exponents_is_a_policy():
    policy = f'{{\n\t"checks": [{{"metric": "{RULES}", "max": 1e1}}]\n}}'.encode()
    assert audit(small_tree(), policy=policy)["verdict"]["checks"][0]["max"] == 10


PEOPLE = pd.DataFrame({"Sex": ["f", "m"] * 2, "city": ["a"] * 4})
ENCODED = make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(PEOPLE, [0, 1] * 2)
DUMMIES = pd.get_dummies(PEOPLE).astype(float)


@pytest.mark.parametrize(
    ("model", "name", "status"),
    [
        (ENCODED, "sex", "fail"),
        (ENCODED, "city", "pass"),
        (ENCODED, "religion", "pass"),
        (DecisionTreeClassifier().fit(DUMMIES, [0, 1] * 2), "sex", "warn"),
        (make_pipeline(PCA(1), DecisionTreeClassifier()).fit(DUMMIES, [0, 1] * 2), "Sex_f", "fail"),
        (small_tree(), "sex", "fail"),
    ],
)
def test_a_forbidden_column_cannot_hide(model, name, status):
    assert verdict(model, forbidden_features=[name])["status"] == status


def test_a_pass_names_a_similar_column_that_no_split_uses():
    X = pd.DataFrame({"income": [1, 2, 3, 4], "status_and_sex": [0, 1, 0, 1]})
    tree = DecisionTreeClassifier().fit(X, [0, 0, 1, 1])
    (check,) = verdict(tree, forbidden_features=["sex"])["checks"]
    assert (check["result"], "'status_and_sex'" in check["message"]) == ("pass", True)


def test_a_message_never_rounds_a_value_across_its_limit():
    tree = DecisionTreeClassifier().fit([[0], [1], [2]], [0, 1, 0])  # leaves at depths 1, 2 and 2
    check = {"metric": "model.complexity.weighted_average_depth", "min": 1.668}
    message = verdict(tree, checks=[check])["checks"][0]["message"]
    assert message == "Average depth (per tree) is 1.667. The policy asks for at least 1.668."


def test_a_forbidden_column_cannot_hide_in_the_estimator_that_a_booster_starts_from():
    X = pd.DataFrame({"income": [1, 2, 3] * 2, "age": [20] * 3 + [60] * 3})
    y = X["age"] + 10 * (X["income"] == 2)  # the line takes all of age, and leaves the bump
    booster = GradientBoostingRegressor(init=LinearRegression(), n_estimators=1, max_depth=1)
    report = audit(booster.fit(X, y), policy={"forbidden_features": ["age", "religion"]})
    assert report["model"]["trees"][0]["split_features"] == {"income": 1}
    checks = report["verdict"]["checks"]
    assert [(check["result"], check["value"]) for check in checks] == [("fail", None), ("pass", 0)]
