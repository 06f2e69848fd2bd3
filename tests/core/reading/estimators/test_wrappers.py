"""Wrappers predict as the library does, and their templates fit the same model again."""

import numpy as np
import pandas as pd
import pytest
from imblearn import ensemble as balanced
from imblearn.combine import SMOTETomek
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as sampling
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE, RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier as Fixed
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import treeaudit_core as core
from tests.support.archives import Edited, saved
from treeaudit_core.errors import InputError
from treeaudit_core.limits import Budget, Limits
from treeaudit_core.reading.batches import open_batch
from treeaudit_core.refit import template_of

RANDOM = np.random.default_rng(0)
X, ROWS = (pd.DataFrame(RANDOM.normal(size=(200, 3)), columns=list("abc")) for _ in range(2))
VALUE = (X.a + X.b * X.c + RANDOM.normal(size=200)).to_numpy()
TWO, THREE = (VALUE > 0.6).astype(int), np.digitize(VALUE, [-0.3, 1.2])
TEXT, WORDS = np.array(["good", "bad"])[TWO], np.array(["low", "mid", "high"])[THREE]


def tree():
    return DecisionTreeClassifier(max_depth=3, random_state=0)


def forest():
    return ensemble.RandomForestClassifier(3, max_depth=3, random_state=0)


def boosting():
    return ensemble.GradientBoostingClassifier(n_estimators=4, random_state=0)


def xgboost():
    return XGBClassifier(n_estimators=8, max_depth=3, n_jobs=1)


def lightgbm():
    return LGBMClassifier(n_estimators=4, verbose=-1, n_jobs=1)


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def tuned(model, **settings):
    return TunedThresholdClassifierCV(model, **{"cv": 2, "thresholds": 9} | settings)


def calibrated(model, method="sigmoid"):
    return CalibratedClassifierCV(model, method=method, cv=2)


def mixed():
    return [("f", forest()), ("no", "drop"), ("x", scaled(xgboost())), ("l", lightgbm())]


def regressors():
    return [
        ("t", DecisionTreeRegressor(max_depth=3, random_state=0)),
        ("x", XGBRegressor(n_estimators=3, n_jobs=1)),
        ("l", LGBMRegressor(n_estimators=3, verbose=-1, n_jobs=1)),
    ]


def cost(truth, decisions):
    return -np.mean((truth != decisions) * (1 + 4 * truth))


SEEDED = {"n_estimators": 3, "random_state": 0}
CASES = {
    "fixed": (Fixed(scaled(forest()), threshold=0.2, pos_label="bad"), TEXT),
    "fixed_inside": (scaled(Fixed(xgboost(), threshold=0.2)), TWO),
    "fixed_margin": (
        Fixed(boosting(), threshold=0.9, pos_label=0, response_method="decision_function"),
        TWO,
    ),
    "fixed_calibrated": (Fixed(calibrated(tree()), threshold=0.3), TWO),
    "tuned_search": (tuned(GridSearchCV(lightgbm(), {"max_depth": [1, 2]}, cv=2)), TEXT),
    "tuned_for_label_1": (tuned(tree(), scoring="f1"), 2 - TWO),
    "tuned_scorer": (tuned(forest(), scoring=make_scorer(f1_score, pos_label="bad")), TEXT),
    "tuned_cost": (tuned(forest(), scoring=make_scorer(cost)), TWO),
    "tuned_split": (tuned(forest(), cv=0.3, refit=False, random_state=0), TWO),
    "tuned_smote": (tuned(sampling(StandardScaler(), SMOTE(random_state=0), forest())), TEXT),
    "sampler_first": (sampling(RandomUnderSampler(random_state=0), xgboost()), THREE),
    "two_samplers": (sampling(SMOTETomek(random_state=0), StandardScaler(), tree()), WORDS),
    "balanced_forest": (balanced.BalancedRandomForestClassifier(**SEEDED), WORDS),
    "balanced_bagging": (balanced.BalancedBaggingClassifier(max_features=2, **SEEDED), TEXT),
    "easy_ensemble": (
        balanced.EasyEnsembleClassifier(
            estimator=ensemble.AdaBoostClassifier(n_estimators=3), **SEEDED
        ),
        TEXT,
    ),
    "rusboost": (balanced.RUSBoostClassifier(**SEEDED), TEXT),
    "soft_vote": (ensemble.VotingClassifier(mixed(), voting="soft", weights=[1, 9, 2, 3]), WORDS),
    "hard_vote": (ensemble.VotingClassifier(mixed(), weights=[1, 9, 2, 1]), WORDS),
    "mean_vote": (ensemble.VotingRegressor(regressors(), weights=[1, 2, 3]), VALUE),
    "one_vs_rest": (OneVsRestClassifier(DecisionTreeClassifier(random_state=0)), WORDS),
    "one_vs_rest_margins": (OneVsRestClassifier(boosting()), WORDS),
    "one_vs_rest_binary": (OneVsRestClassifier(scaled(xgboost())), TEXT),
    "stack_binary": (ensemble.StackingClassifier(mixed(), cv=2), TEXT),
    "stack_margins": (
        ensemble.StackingClassifier([("b", boosting())], cv=2, stack_method="decision_function"),
        WORDS,
    ),
    "stack_values": (ensemble.StackingRegressor(regressors(), cv=2), VALUE),
    "elimination": (RFE(forest(), n_features_to_select=2), WORDS),
    "elimination_inside": (scaled(RFE(xgboost(), n_features_to_select=2)), TWO),
    "elimination_searched": (RFECV(lightgbm(), cv=2), TEXT),
    "elimination_of_values": (RFECV(regressors()[0][1], cv=2), VALUE),
    "elimination_step": (make_pipeline(RFECV(forest(), cv=2), tree()), TEXT),
    "elimination_at_threshold": (Fixed(RFE(boosting()), threshold=0.3), TWO),
    "sigmoid_tree": (calibrated(tree()), WORDS),
    "sigmoid_boosting": (calibrated(boosting()), TWO),
    "sigmoid_xgboost": (calibrated(xgboost()), TWO),
    "sigmoid_lightgbm": (calibrated(scaled(lightgbm())), WORDS),
    "isotonic_lightgbm": (calibrated(lightgbm(), "isotonic"), TEXT),
    "isotonic_xgboost": (calibrated(xgboost(), "isotonic"), TWO),
    "temperature_forest": (calibrated(forest(), "temperature"), WORDS),
    "temperature_tree": (calibrated(tree(), "temperature"), TEXT),
    "temperature_boosting": (calibrated(boosting(), "temperature"), TEXT),
    "temperature_boosting_3": (calibrated(boosting(), "temperature"), THREE),
    "temperature_xgboost": (calibrated(xgboost(), "temperature"), TWO),
    "temperature_lightgbm": (calibrated(lightgbm(), "temperature"), WORDS),
    "isotonic_xgboost_3": (calibrated(xgboost(), "isotonic"), THREE),
}


def explained(model, rows=ROWS):
    return core.explanations(saved(model), rows)


def assert_predicts_as(model):
    rows = explained(model)["rows"]
    predictions, expected = np.array([row["prediction"] for row in rows]), model.predict(ROWS)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(predictions, expected, atol=1e-6)
    else:
        np.testing.assert_array_equal(predictions, expected)
    return [row["probabilities"] for row in rows]


def template(model):
    return template_of(open_batch(saved(model), Budget(Limits())).read_one("model").state)


def notes(report):
    return {entry["code"]: entry["message"] for entry in report["notes"]}


@pytest.mark.parametrize("name", CASES)
def test_a_wrapper_is_read_and_refitted(name):
    model, labels = CASES[name]
    probabilities = assert_predicts_as(model.fit(X, labels))
    if hasattr(model, "predict_proba"):
        np.testing.assert_allclose(probabilities, model.predict_proba(ROWS), atol=1e-6)
    else:
        assert probabilities == [None] * len(ROWS)
    refit = template(model).fit(X, labels)
    np.testing.assert_array_equal(refit.predict(ROWS), model.predict(ROWS))
    if hasattr(model, "predict_proba"):
        np.testing.assert_allclose(refit.predict_proba(ROWS), probabilities, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (MultiOutputClassifier(xgboost()), np.c_[TWO, THREE]),
        (MultiOutputRegressor(regressors()[0][1]), np.c_[VALUE, X.b]),
        (OneVsRestClassifier(forest()), np.c_[TWO, THREE == 1]),
    ],
)
def test_each_output_has_its_own_model(model, labels):
    probabilities = assert_predicts_as(model.fit(X, labels))
    if hasattr(model, "predict_proba"):
        expected = model.estimators_[1].predict_proba(ROWS)
        np.testing.assert_allclose([row[1] for row in probabilities], expected, atol=1e-6)


@pytest.mark.parametrize("freeze", [FrozenEstimator, lambda model: model])
def test_a_threshold_around_a_fitted_model_needs_no_fit(freeze):
    model = Fixed(freeze(forest().fit(X, TWO)), threshold=0.2)
    assert_predicts_as(model)
    np.testing.assert_array_equal(template(model).fit(X, TWO).predict(ROWS), model.predict(ROWS))


@pytest.mark.parametrize(
    "build",
    [
        lambda model: Fixed(model, threshold=0.3),
        OneVsRestClassifier,
        lambda model: ensemble.VotingClassifier([("m", model)], voting="soft"),
    ],
)
def test_weights_pass_through_a_wrapper(build):
    weights = 1 + 3.0 * TWO
    refit = template(build(scaled(xgboost())).fit(X, TWO)).fit(X, TWO, weights)
    plain = scaled(xgboost()).fit(X, TWO, xgbclassifier__sample_weight=weights)
    np.testing.assert_allclose(refit.predict_proba(ROWS), plain.predict_proba(ROWS), atol=1e-6)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (
            ensemble.VotingClassifier([("f", forest()), ("l", scaled(LogisticRegression()))]),
            "LogisticRegression",
        ),
        (ensemble.StackingClassifier([("f", forest())], tree(), cv=2), "final estimator"),
        (ensemble.StackingClassifier([("f", forest())], cv=2, passthrough=True), "the columns"),
    ],
)
def test_a_part_that_is_not_reproduced_leaves_the_trees_but_no_predictions(model, cause):
    report = explained(model.fit(X, TWO))
    assert {(row["prediction"], len(row["trees"])) for row in report["rows"]} == {(None, 3)}
    assert cause in notes(report)["prediction_unavailable"]


class OwnTree(DecisionTreeClassifier):
    pass


class OwnBooster(XGBClassifier):
    pass


@pytest.mark.parametrize(
    ("model", "way"),
    [
        (OneVsOneClassifier(tree()), "each model in its `estimators_`"),
        (ensemble.RandomTreesEmbedding(2), "each model in its `estimators_`"),
        (OwnTree(), "__class__"),
        (OwnBooster(n_estimators=2), "save_model"),
        (LogisticRegression(), "has no trees"),
    ],
)
def test_an_unknown_class_is_refused_with_the_way_to_its_trees(model, way):
    with pytest.raises(InputError, match=way):
        explained(model.fit(X, THREE))


def test_isotonic_steps_show_no_rounding_of_xgboost():
    generator = np.random.default_rng(2)
    rows = generator.normal(size=(6000, 5))
    score = rows[:, 0] + rows[:, 1] * rows[:, 2] + generator.normal(size=6000)
    labels = score > generator.uniform(0, 2)
    booster = XGBClassifier(n_estimators=25, max_depth=4, n_jobs=1)
    model = CalibratedClassifierCV(booster, method="isotonic", cv=3).fit(rows[:4000], labels[:4000])
    report = core.explanations(saved(model), rows, paths=False, limit=len(rows))
    found = [row["probabilities"] for row in report["rows"]]
    np.testing.assert_allclose(found, model.predict_proba(rows), atol=1e-6)


def test_a_threshold_on_margins_that_the_model_lacks_is_damage():
    edited = Edited(Fixed(tree()).fit(X, TWO)).set("decision_function", "response_method")
    with pytest.raises(InputError, match="decision_function"):
        core.explanations(edited.file(), ROWS)
