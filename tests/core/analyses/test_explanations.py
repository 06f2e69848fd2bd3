import numpy as np
import pytest
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.support.archives import saved
from tests.support.samples import notes, numbers, refusal, small_tree
from treeaudit_core import Limits, explanations

X, Y = numbers()
FOREST = RandomForestClassifier(5, max_depth=3, random_state=0).fit(X, Y)


def test_rows_are_rounded_to_float32_and_the_threshold_is_not():
    tree = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    rows = explanations(saved(tree), b"x0\n0.500000001\n0.5000001\n")["rows"]
    assert [row["trees"][0]["leaf"] for row in rows] == [1, 2]


@pytest.mark.parametrize("labels", [[False, True], [3, 7], [0.0, 2.0], ["1", "yes"]])
def test_a_label_keeps_its_type(labels):
    report = explanations(saved(DecisionTreeClassifier().fit([[0], [1]], labels)), [[0], [1]])
    assert [repr(row["prediction"]) for row in report["rows"]] == list(map(repr, labels))
    assert report["classes"] == labels


def test_several_outputs_each_have_their_own_classes():
    tree = DecisionTreeClassifier(max_depth=3).fit(
        X, np.column_stack([Y, np.digitize(X[:, 3], [-1, 1])])
    )
    rows = explanations(saved(tree), X)["rows"]
    assert [row["prediction"] for row in rows] == tree.predict(X).tolist()
    assert rows[0]["probabilities"] == [one[0].tolist() for one in tree.predict_proba(X)]
    regressor = DecisionTreeRegressor(max_depth=2).fit(X, X[:, :2])
    assert [r["prediction"] for r in explanations(regressor, X)["rows"]] == regressor.predict(
        X
    ).tolist()


def test_an_isolation_forest_marks_the_same_outliers():
    forest = IsolationForest(n_estimators=9, max_features=3, contamination=0.2, random_state=0).fit(
        X
    )
    assert [r["prediction"] for r in explanations(forest, X)["rows"]] == forest.predict(X).tolist()


def test_a_value_too_large_for_float32_is_refused_as_the_library_does():
    report = explanations(small_tree(), [[0] * 5, [0, 0, 0, 0, 1e39]])
    assert report["rows"][1] == {"prediction": None, "probabilities": None, "trees": []}
    assert "float32" in notes(report)["rows_refused"]


def test_too_many_paths_are_refused_with_a_way_to_ask_for_less():
    limits = Limits(max_explanations=100)
    assert "`limit`" in refusal(explanations, FOREST, X, limits=limits).detail
    rows = explanations(FOREST, X, offset=150, limit=40, tree=[4, 1], limits=limits)["rows"]
    assert [[t["leaf"] for t in r["trees"]] for r in rows] == FOREST.apply(X)[
        150:190, [4, 1]
    ].tolist()
    assert [row["prediction"] for row in rows] == FOREST.predict(X[150:190]).tolist()
    assert explanations(FOREST, X, offset=200)["rows"] == []


def test_one_model_and_its_own_trees_are_required():
    assert refusal(explanations, [FOREST, FOREST], X).code == "one_model_needed"
    assert refusal(explanations, FOREST, X, tree=[5]).code == "invalid_option"
