"""Ranked reasons in the explanations report, and the options that choose and decide rows."""

import numpy as np
import pandas as pd
import pytest
import shap
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.support.archives import saved
from tests.support.samples import notes, numbers, refusal, small_tree
from tests.support.shapley import as_array, strongest, totals
from treeaudit_core import Limits, complexity, explanations

X, Y = numbers()
SCORE = X[:, 0] + X[:, 1] * X[:, 2]
NAMES = [f"x{j}" for j in range(5)]
FOREST = RandomForestClassifier(5, max_depth=4, random_state=0).fit(X, Y)
LOANS = pd.DataFrame(X, columns=NAMES).assign(loan=[f"{i:03}" for i in range(len(X))])
LOANS_CSV = LOANS.to_csv(index=False).encode()


def assert_ranked(report, pushes, count):
    found = [[reason["feature"] for reason in row["reasons"]] for row in report["rows"]]
    assert found == [[NAMES[j] for j in strongest(own, count)] for own in pushes]
    for row in report["rows"]:
        assert all(r["contribution"] == row["contributions"][r["feature"]] for r in row["reasons"])


@pytest.mark.parametrize("y", [Y, np.digitize(SCORE, [-0.5, 0.5])], ids=["two", "three"])
@pytest.mark.parametrize("count", [2, 99])
def test_reasons_push_towards_the_rows_own_decision_strongest_first(y, count):
    forest = RandomForestClassifier(5, max_depth=4, random_state=0).fit(X, y)
    values = shap.TreeExplainer(forest).shap_values(X)
    report = explanations(forest, X, reasons=count)
    assert_ranked(report, values[np.arange(len(X)), :, forest.predict(X)], count)


def test_a_regressors_reasons_are_the_largest_in_size_and_say_which_way():
    forest = RandomForestRegressor(5, max_depth=4, random_state=0).fit(X, SCORE)
    report = explanations(forest, X, reasons=3)
    assert_ranked(report, np.abs(shap.TreeExplainer(forest).shap_values(X)), 3)
    assert report["contribution_units"] == "target"
    for reason in (reason for row in report["rows"] for reason in row["reasons"]):
        assert ("raises" if reason["contribution"] > 0 else "lowers") in reason["text"]


def test_a_threshold_moves_decisions_and_reasons_but_not_contributions():
    report = explanations(FOREST, X, reasons=2, threshold=0.2, positive=0)
    decisions = np.where(FOREST.predict_proba(X)[:, 0] >= 0.2, 0, 1)
    values = shap.TreeExplainer(FOREST).shap_values(X)
    assert [row["prediction"] for row in report["rows"]] == decisions.tolist()
    assert (report["contribution_units"], report["contributions_for"]) == ("probability", 0)
    assert_allclose(as_array(report, NAMES), values[:, :, 0], atol=1e-12)
    assert_ranked(report, values[np.arange(len(X)), :, decisions], 2)
    assert "`base_value`" in notes(report)["rows_without_reason"]


def test_a_reason_quotes_the_tables_own_value():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "debt": rng.choice([100, 2500.75, 9000, np.nan], 300),
            "home": rng.choice(["own", "for free"], 300),
            "late": rng.random(300) < 0.5,
        }
    )
    is_bad = ~(table["debt"] < 200) & (table["home"] != "own") & table["late"]
    prepare = make_column_transformer((StandardScaler(), ["debt"]), (OneHotEncoder(), [1, 2]))
    model = make_pipeline(prepare, DecisionTreeClassifier(random_state=0))
    model.fit(table, np.where(is_bad, "bad", "good"))
    csv = (
        b"debt,home,late\n9000,for free,TRUE\n2500.75,for free,true\n,for free,True\n1,boat,True\n"
    )
    *rows, refused = explanations(saved(model), csv, reasons=3)["rows"]
    by_column = [{reason["feature"]: reason for reason in row["reasons"]} for row in rows]
    assert [repr(row["debt"]["value"]) for row in by_column] == ["9000", "2500.75", "None"]
    assert {reason["text"] for row in rows for reason in row["reasons"]} == {
        "debt is 9000, which pushes towards bad",
        "debt is 2500.75, which pushes towards bad",
        "debt is missing, which pushes towards bad",
        "home is “for free”, which pushes towards bad",
        "late is True, which pushes towards bad",
    }
    assert [refused[name] for name in ("base_value", "contributions", "reasons")] == [None] * 3


def test_equal_contributions_are_ranked_in_the_order_of_the_columns():
    rows = [[a, b, c] for a in (0, 1) for b in (0, 1) for c in (0, 1)]
    for seed in range(4):
        tree = DecisionTreeClassifier(random_state=seed).fit(rows, [all(row) for row in rows])
        (row,) = explanations(tree, [[1, 1, 1]], reasons=3)["rows"]
        assert [reason["feature"] for reason in row["reasons"]] == ["x0", "x1", "x2"]


def test_a_single_tree_also_gives_the_conditions_that_are_enough():
    rows = [[0, 0], [0, 1], [1, 0], [1, 0], [1, 1]]
    tree = DecisionTreeClassifier(random_state=0).fit(rows, [0, 1, 1, 1, 1])
    (path,) = explanations(tree, [[0, 1]], reasons=1)["rows"][0]["trees"]
    assert [condition["feature"] for condition in path["conditions"]] == ["x0", "x1"]
    assert [condition["feature"] for condition in path["sufficient"]] == ["x1"]


def test_nothing_is_added_unless_reasons_are_asked_for():
    report = explanations(small_tree(), X[:1])
    assert set(report["rows"][0]) == {"prediction", "probabilities", "trees"}
    assert "sufficient" not in report["rows"][0]["trees"][0]
    assert report["contribution_units"] is None


def test_the_report_carries_the_hashes_of_the_file_whatever_the_threshold():
    file = saved(FOREST)
    report, (model,) = explanations(file, X[:1], threshold=0.1), complexity(file)["models"]
    assert (report["sha256"], report["fingerprint"]) == (model["sha256"], model["fingerprint"])


def test_each_output_has_its_own_reasons():
    tree = DecisionTreeRegressor(max_depth=4, random_state=0).fit(X, X[:, :2])
    report = explanations(tree, X, reasons=1, output_index=1)
    assert_allclose(totals(report), tree.predict(X)[:, 1], atol=1e-12)
    assert "output 1" in notes(report)["reasons_for_one_output"]
    assert "0 to 1" in refusal(explanations, tree, X, reasons=1, output_index=2).detail


def test_rows_are_chosen_by_id_and_come_in_the_tables_order():
    whole = explanations(FOREST, LOANS_CSV, id_column="loan", reasons=2)
    some = explanations(FOREST, LOANS_CSV, id_column="loan", reasons=2, id=["150", "007", "007"])
    assert some["rows"] == [whole["rows"][7], whole["rows"][150]]
    assert [(row["id"], row["row"]) for row in some["rows"]] == [("007", 7), ("150", 150)]
    assert some["n_rows"] == 200
    page = explanations(FOREST, LOANS_CSV, id_column="loan", id=[150, 101, 199], offset=1, limit=1)
    assert [row["id"] for row in page["rows"]] == ["150"]


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"id": ["007", "7"], "id_column": "loan"}, "unknown_id", "'7' in column 'loan'"),
        ({"id": "007,008", "id_column": "loan"}, "unknown_id", "repeat `id`"),
        ({"id": "007"}, "invalid_option", "`id_column`"),
        ({"id_column": "lone"}, "missing_column", "'loan'"),
        ({"reasons": -1}, "invalid_option", "`reasons`"),
    ],
)
def test_a_mistake_in_the_options_is_named(options, code, words):
    error = refusal(explanations, FOREST, LOANS_CSV, **options)
    assert error.code == code
    assert words in error.detail


def test_target_sets_the_label_aside_for_a_model_fitted_on_an_array():
    table = pd.DataFrame(X, columns=list("abcde"))
    table.insert(2, "label", pd.Series(Y).mask(X[:, 4] > 1))
    csv = table.to_csv(index=False).encode()
    assert "`target`" in refusal(explanations, FOREST, csv).detail
    rows = explanations(FOREST, csv, target="label")["rows"]
    assert [row["prediction"] for row in rows] == FOREST.predict(X).tolist()


def test_without_paths_the_limit_is_on_the_reasons():
    limits = Limits(max_explanations=200)
    assert "`paths`" in refusal(explanations, FOREST, X, reasons=1, limits=limits).detail
    rows = explanations(FOREST, X, reasons=1, paths=False, limits=limits)["rows"]
    assert [row["trees"] for row in rows] == [[]] * 200
    error = refusal(explanations, FOREST, X, reasons=5, paths=False, limits=limits)
    assert "Reasons for 200 rows" in error.detail


def test_a_report_that_would_be_too_large_to_write_is_refused():
    limits = Limits(max_response_bytes=100_000)
    assert "max_response_bytes" in refusal(explanations, FOREST, X, limits=limits).detail
    assert len(explanations(FOREST, X, limit=10, limits=limits)["rows"]) == 10


def test_short_conditions_list_the_few_categories_that_do_not_pass():
    shops = pd.DataFrame({"shop": list("abcde")})
    model = make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(shops, [0, 1, 1, 1, 1])
    (row,) = explanations(model, shops[-1:], short_conditions=True)["rows"]
    assert row["trees"][0]["conditions"][0]["excluded_categories"] == ["a"]
