"""Native categorical splits, against the library where it is new enough to fit them."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.tree import DecisionTreeClassifier

from tests.support import drawn, native, oracles
from tests.support.archives import saved
from tests.support.refits import assert_refitted_as
from tests.support.samples import notes
from treeaudit_core import complexity, explanations

pytestmark = [
    pytest.mark.skipif(
        drawn.VERSION < (1, 10),
        reason="needs scikit-learn 1.10; test_old_versions reads its files under any version",
    ),
    pytest.mark.filterwarnings("ignore"),
]


@pytest.mark.parametrize("name", native.MODELS)
def test_leaves_conditions_and_predictions_are_the_librarys(name):
    case = native.case(name)
    report = explanations(saved(case.model), case.rows.to_csv(index=False).encode())
    oracles.assert_explained_as(report, native.truth(case.model, case.rows))
    assert not {"attributes_not_applied", "untested_version"} & notes(report).keys()
    for row, values in zip(report["rows"], case.rows.to_dict("records"), strict=True):
        for condition in row["trees"][0]["conditions"]:
            column = condition["feature"]
            assert oracles.meets(condition, values[column], set(case.train[column]))


@pytest.mark.parametrize("name", ["tree", "tree_regressor", "extra_tree_wide"])
def test_complexity_is_that_of_the_librarys_tree(name):
    model = native.case(name).model
    found, expected = complexity(saved(model))["models"][0]["trees"][0], oracles.complexity(model)
    assert {metric: found[metric] for metric in expected} == pytest.approx(expected)


@pytest.mark.parametrize("name", native.MODELS)
def test_a_refit_on_the_whole_table_is_the_librarys(name):
    case = native.case(name)
    expected = clone(case.model).fit(case.train, case.y)
    assert_refitted_as(expected, saved(case.model), case.train, case.y)


@pytest.mark.parametrize("ensemble", [BaggingClassifier, AdaBoostClassifier])
def test_each_member_of_an_ensemble_codes_the_categories_itself(ensemble):
    X, y = native.table(0, 5)
    X = X.drop(columns="town")
    tree = DecisionTreeClassifier(max_depth=3, categorical_features=[1])
    model = ensemble(tree, n_estimators=3, random_state=0).fit(X, y)
    report = explanations(saved(model), X.to_csv(index=False).encode())
    found = np.array([row["probabilities"] for row in report["rows"]])
    assert found == pytest.approx(model.predict_proba(X))
    assert_refitted_as(model, saved(model), X, y)
