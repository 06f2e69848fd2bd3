"""A template, fitted on the whole table, is the user's model again."""

import json

import numpy as np
import pandas as pd
import pytest
import skops.io
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    BaggingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

from treeaudit_core.errors import InputError
from treeaudit_core.limits import Budget, Limits
from treeaudit_core.reading.batches import open_batch
from treeaudit_core.refit import template_of

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(240, 3)), columns=["a", "b", "c"])
Y = (X.a + X.b * X.c + RANDOM.normal(size=240) > 0.5).to_numpy().astype(int)
WEIGHTS = np.where(Y == 1, 4.0, 1.0)


def tree(**settings):
    return DecisionTreeClassifier(**{"max_depth": 3, "random_state": 0} | settings)


def piped(model):
    return Pipeline([("scale", StandardScaler()), ("model", model)])


def loaded(fitted):
    return open_batch(skops.io.dumps(fitted), Budget(Limits())).read_one("model")


def template(fitted):
    return template_of(loaded(fitted).state)


def assert_same(refit, fitted, rows=X):
    np.testing.assert_allclose(refit.predict(rows), fitted.predict(rows), atol=1e-9)
    if hasattr(fitted, "predict_proba"):
        np.testing.assert_allclose(refit.predict_proba(rows), fitted.predict_proba(rows), atol=1e-9)


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (tree(), ["sample_weight"]),
        (piped(piped(XGBClassifier(n_estimators=3))), ["model__model__sample_weight"]),
        (GridSearchCV(piped(tree()), {"model__max_depth": [2]}, cv=2), ["model__sample_weight"]),
        (piped(RFE(tree(), n_features_to_select=2)), ["model__sample_weight"]),
        (CalibratedClassifierCV(piped(tree()), cv=2), ["sample_weight", "model__sample_weight"]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*sample_weight")
def test_weights_reach_the_trees(model, names):
    fitted = model.fit(X, Y, **dict.fromkeys(names, WEIGHTS))
    assert list(template(fitted).fit_arguments(WEIGHTS, None)) == names
    assert_same(template(fitted).fit(X, Y, WEIGHTS), fitted)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (XGBRegressor(n_estimators=3, objective="count:poisson"), "base_margin"),
        (LGBMRegressor(n_estimators=3, objective="poisson", verbose=-1), "init_score"),
    ],
)
def test_an_offset_reaches_the_booster(model, name):
    offsets = X.b.to_numpy()
    fitted = piped(model).fit(X, Y, **{f"model__{name}": offsets})
    assert_same(template(fitted).fit(X, Y, offsets=offsets), fitted)


def test_a_tree_takes_no_offset():
    with pytest.raises(InputError, match="`offset_column`") as caught:
        template(tree().fit(X, Y)).fit_arguments(None, WEIGHTS)
    assert caught.value.code == "offset_unsupported"


@pytest.mark.parametrize(
    ("model", "is_seeded"),
    [
        (tree(), True),
        (piped(tree(random_state=None)), False),
        (tree(random_state=np.random.RandomState(0)), False),
        (BaggingClassifier(tree(random_state=None), 2, random_state=0), True),
        (HistGradientBoostingClassifier(max_iter=2), True),
        (HistGradientBoostingClassifier(max_iter=2, early_stopping=True), False),
        (XGBClassifier(n_estimators=2, subsample=0.5), True),
        (CalibratedClassifierCV(tree(), cv=KFold(2)), True),
        (CalibratedClassifierCV(tree(), cv=KFold(2, shuffle=True)), False),
    ],
)
def test_a_seeded_template_is_known_as_one(model, is_seeded):
    found = template(model.fit(X, Y))
    assert (found.is_seeded, found.same_versions) == (is_seeded, True)


@pytest.mark.parametrize(
    "model",
    [
        piped(RandomForestClassifier(2, random_state=0)),
        XGBClassifier(n_estimators=2, subsample=0.5, seed=3),
        LGBMClassifier(n_estimators=2, subsample=0.5, subsample_freq=1, bagging_seed=3, verbose=-1),
        CalibratedClassifierCV(tree(), cv=KFold(2, shuffle=True, random_state=0)),
    ],
)
def test_another_seed_gives_another_model(model):
    found = template(model.fit(X, Y))
    first, again, other = (found.fit(X, Y, seed=seed).predict_proba(X) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()
    assert_same(found.fit(X, Y), model)


@pytest.mark.parametrize(
    "inner", [RandomForestClassifier(2, class_weight={0: 1, 1: 2}), XGBClassifier(n_estimators=2)]
)
def test_the_model_names_the_estimator_inside_and_its_settings(inner):
    model = loaded(CalibratedClassifierCV(piped(inner), cv=2).fit(X, Y)).model
    expected = json.loads(json.dumps(inner.get_params()).replace("NaN", '"nan"'))
    assert (model.inner_estimator, model.settings) == (type(inner).__name__, expected)
