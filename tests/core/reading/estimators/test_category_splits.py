"""scikit-learn's own categorical splits, against the library where it is new enough to fit them."""

import inspect

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
)
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from tests.support.archives import saved
from tests.support.oracles import meets
from treeaudit_core import explanations

pytestmark = pytest.mark.skipif(
    "categorical_features" not in inspect.signature(DecisionTreeClassifier).parameters,
    reason="needs scikit-learn 1.10; test_old_versions reads its files under any version",
)
BOTH = {"categorical_features": ["town", "grade"], "random_state": 0}


def table(seed, towns, size=400):
    rng = np.random.default_rng(seed)
    town = rng.integers(towns, size=size)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, size).astype(float),
            "town": pd.Series([f"t{code}" for code in town]).mask(rng.random(size) < 0.05),
            "grade": rng.choice([10, 20, 35, 40], size),
        }
    )
    return X, (town % 3 == 0) ^ (X["grade"] == 35) ^ (rng.random(size) < X["age"] / 300)


@pytest.mark.parametrize(
    ("family", "settings", "towns"),
    [
        (DecisionTreeClassifier, {}, 200),
        (ExtraTreeClassifier, {}, 5),
        (ExtraTreeClassifier, {"max_leaf_nodes": 60}, 2000),
        (RandomForestClassifier, {"n_estimators": 3}, 40),
        (ExtraTreesClassifier, {"n_estimators": 3}, 2000),
    ],
)
def test_leaves_conditions_and_probabilities_are_the_librarys(family, settings, towns):
    X, y = table(0, towns)
    model = family(**BOTH, **settings).fit(X, y)
    rows = pd.concat([X[:60], table(1, 2 * towns, 60)[0]])  # with towns that it has not seen
    report = explanations(saved(model), rows.to_csv(index=False).encode())
    leaves = [[tree["leaf"] for tree in row["trees"]] for row in report["rows"]]
    assert leaves == model.apply(rows).reshape(len(rows), -1).tolist()
    found = [row["probabilities"] for row in report["rows"]]
    assert found == pytest.approx(model.predict_proba(rows))
    for row, values in zip(report["rows"], rows.to_dict("records"), strict=True):
        for condition in row["trees"][0]["conditions"]:
            column = condition["feature"]
            assert meets(condition, values[column], set(X[column]))


@pytest.mark.parametrize("ensemble", [BaggingClassifier, AdaBoostClassifier])
def test_each_member_of_an_ensemble_codes_the_categories_itself(ensemble):
    X, y = table(0, 5)
    X = X.drop(columns="town")
    tree = DecisionTreeClassifier(max_depth=3, categorical_features=[1])
    model = ensemble(tree, n_estimators=3, random_state=0).fit(X, y)
    report = explanations(saved(model), X.to_csv(index=False).encode())
    assert [row["probabilities"] for row in report["rows"]] == pytest.approx(model.predict_proba(X))
