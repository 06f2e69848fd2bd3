"""What contributions add up to, for models that are made of other models."""

import numpy as np
import pytest
import shap
from numpy.testing import assert_allclose
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.support.samples import notes, numbers
from tests.support.shapley import as_array, shapley_values, totals
from treeaudit_core import explanations

X, Y = numbers()
SCORE = X[:, 0] + X[:, 1] * X[:, 2]
THREE = np.digitize(SCORE, [-0.5, 0.5])
NAMES = [f"x{j}" for j in range(5)]
FEW = {"n_estimators": 3, "random_state": 0}
TREE = DecisionTreeClassifier(max_depth=3, random_state=0)
FOREST = ensemble.RandomForestClassifier(max_depth=3, **FEW)
BOOSTER = ensemble.GradientBoostingClassifier(learning_rate=0.8, **FEW)
ADABOOST = ensemble.AdaBoostClassifier(TREE, **FEW)
REGRESSOR = ensemble.GradientBoostingRegressor(**FEW)
POISSON = ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=3)


def named(*members):
    return [(f"m{i}", member) for i, member in enumerate(members)]


def soft(*members):
    weights = range(1, len(members) + 1)
    return ensemble.VotingClassifier(named(*members), voting="soft", weights=list(weights))


def stacked(*members, **settings):
    return ensemble.StackingClassifier(named(*members), cv=2, **settings)


def proba(model):
    return model.predict_proba(X)


def margin(model):
    return model.decision_function(X)


def value(model):
    return model.predict(X)


def mean_of(score, members="estimators_"):
    def mean(model):
        own = [
            getattr(m, "estimator", m) if "cal" in members else m for m in getattr(model, members)
        ]
        return np.mean([score(member) for member in own], axis=0)

    return mean


def each_class(model):
    return np.column_stack([margin(member) for member in model.estimators_])


def weighted_mean(model):
    return np.average([*map(value, model.estimators_)], axis=0, weights=model.estimator_weights_)


def path_length(model):
    return -np.log2(-model.score_samples(X)) * (2 * (np.log(199) + np.euler_gamma) - 2 * 199 / 200)


FOLDS = "calibrated_classifiers_"
SCALED = TransformedTargetRegressor(REGRESSOR, transformer=StandardScaler())
LOGGED = TransformedTargetRegressor(REGRESSOR, func=np.log, inverse_func=np.exp)
EXACT = {
    "threshold": (FixedThresholdClassifier(BOOSTER, threshold=0.2), Y, "log_odds", margin),
    "vote of trees": (soft(TREE, FOREST), THREE, "probability", proba),
    "vote of regressors": (
        ensemble.VotingRegressor(named(REGRESSOR, DecisionTreeRegressor())),
        SCORE,
        "target",
        value,
    ),
    "bagging": (
        ensemble.BaggingClassifier(TREE, max_samples=3, **FEW),
        THREE,
        "probability",
        proba,
    ),
    "adaboost": (ADABOOST, THREE, "margin", margin),
    "stack of two classes": (stacked(TREE, FOREST), Y, "log_odds", margin),
    "stack of three": (stacked(TREE, FOREST), THREE, "margin", margin),
    "stack of margins": (
        stacked(BOOSTER, ADABOOST, stack_method="decision_function"),
        THREE,
        "margin",
        margin,
    ),
    "stack of regressors": (
        ensemble.StackingRegressor(named(REGRESSOR, SCALED), cv=2),
        SCORE,
        "target",
        value,
    ),
    "one against the other": (OneVsRestClassifier(BOOSTER), Y, "log_odds", margin),
    "scaled target": (SCALED, 9 * SCORE + 4, "target", value),
}
UNDERNEATH = {
    "vote of boosters": (soft(BOOSTER, BOOSTER), Y, "log_odds", mean_of(margin)),
    "mixed vote": (soft(FOREST, BOOSTER, ADABOOST), Y, "probability", proba),
    "mixed vote of three classes": (soft(BOOSTER, FOREST, ADABOOST), THREE, "probability", proba),
    "mixed regressors": (
        ensemble.VotingRegressor(named(POISSON, REGRESSOR)),
        np.exp(X[:, 0]),
        "target",
        value,
    ),
    "hard vote": (ensemble.VotingClassifier(named(TREE, FOREST)), Y, "probability", mean_of(proba)),
    "mixed stack": (stacked(FOREST, BOOSTER), THREE, "margin", margin),
    "one against the rest": (OneVsRestClassifier(BOOSTER), THREE, "log_odds", each_class),
    "calibration": (CalibratedClassifierCV(BOOSTER, cv=2), Y, "log_odds", mean_of(margin, FOLDS)),
    "logged target": (LOGGED, np.exp(SCORE), "transformed_target", lambda m: np.log(value(m))),
    "median": (ensemble.AdaBoostRegressor(**FEW), SCORE, "target", weighted_mean),
    "isolation": (ensemble.IsolationForest(**FEW), None, "path_length", path_length),
}


@pytest.mark.parametrize("name", EXACT | UNDERNEATH)
def test_contributions_add_up_to_the_score_that_the_report_names(name):
    model, y, units, score = (EXACT | UNDERNEATH)[name]
    report = explanations(model.fit(X, y), X, reasons=1, paths=False)
    expected = score(model)
    if expected.ndim == 2:
        expected = expected[np.arange(len(X)), model.predict(X) if expected.shape[1] > 2 else 1]
    assert_allclose(totals(report), expected, atol=1e-6)
    assert report["contribution_units"] == units
    assert ("score_underneath" in notes(report)) == (name in UNDERNEATH)


@pytest.mark.parametrize("model", [stacked(TREE, BOOSTER), soft(FOREST, BOOSTER), ADABOOST])
def test_the_other_class_has_the_opposite_contributions(model):
    model.fit(X, Y)
    first, last = (explanations(model, X, reasons=1, positive=label) for label in (0, 1))
    assert_allclose(as_array(first, NAMES), -as_array(last, NAMES), atol=1e-7)


def test_adaboost_gives_the_shapley_values_of_its_votes():
    model = ADABOOST.fit(X, Y)
    weights = 2 * model.estimator_weights_ / model.estimator_weights_.sum()
    expected = sum(
        weight * shapley_values(m.tree_, 2 * m.tree_.value[:, 0].argmax(axis=1) - 1, X[0])
        for m, weight in zip(model.estimators_, weights, strict=True)
    )
    assert_allclose(as_array(explanations(model, X[:1], reasons=1), NAMES)[0], expected, atol=1e-12)


@pytest.mark.parametrize("output", [0, 1])
def test_one_output_is_explained_by_its_own_model(output):
    regressors = MultiOutputRegressor(REGRESSOR).fit(X, X[:, :2])
    classifiers = MultiOutputClassifier(BOOSTER).fit(X, X[:, :2] > 0)
    for model in (regressors, classifiers):
        report = explanations(model, X, reasons=1, output_index=output)
        expected = shap.TreeExplainer(model.estimators_[output]).shap_values(X)
        assert_allclose(as_array(report, NAMES), expected, atol=1e-9)


@pytest.mark.parametrize(
    "model", [stacked(TREE, FOREST, stack_method="predict"), soft(TREE, LogisticRegression())]
)
def test_where_no_sum_of_trees_decides_reasons_are_null_with_a_note(model):
    report = explanations(model.fit(X, Y), X[:1], reasons=2)
    assert (report["rows"][0]["reasons"], report["contribution_units"]) == (None, None)
    assert "because" in notes(report)["reasons_undefined"]
