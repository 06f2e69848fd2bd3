"""The rest of the table in docs/models.md."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRanker
from sklearn.calibration import CalibratedClassifierCV
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFECV, SelectFromModel, SequentialFeatureSelector
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import HalvingGridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBRanker

from tests.support import drawn
from tests.support.archives import saved
from tests.support.oracles import assert_explained_as
from tests.support.samples import notes, numbers
from treeaudit_core import complexity, explanations
from treeaudit_core.model.operations import CURVES

pytestmark = pytest.mark.filterwarnings("ignore")
X, Y = pd.DataFrame(np.exp(numbers()[0] / 2), columns=[*"abcde"]), numbers()[1]


def tree():
    return DecisionTreeClassifier(max_depth=4, random_state=0)


@pytest.mark.parametrize(
    "step",
    [
        RFECV(tree(), cv=2),
        SequentialFeatureSelector(tree(), n_features_to_select=2, cv=2),
        SelectFromModel(tree()),
        SelectFromModel(LogisticRegression(l1_ratio=1, solver="liblinear", C=0.2)),
        FrozenEstimator(StandardScaler().fit(X)),
        *(
            FunctionTransformer(getattr(np, name), feature_names_out="one-to-one")
            for name in CURVES
        ),
    ],
)
def test_a_step_is_read_from_its_state(step):
    model = make_pipeline(step, tree()).fit(X, Y)
    report, expected = explanations(saved(model), X), drawn.truth(model, X)
    assert_explained_as(report, expected)
    assert complexity(saved(model))["models"][0]["feature_names"] == expected["feature_names"]
    assert notes(report) == {}


def test_a_missing_indicator_by_itself():
    gaps = X.mask(X > 1.2)
    model = make_pipeline(MissingIndicator(), tree()).fit(gaps, Y)
    assert_explained_as(explanations(saved(model), gaps), drawn.truth(model, gaps))


@pytest.mark.parametrize(
    ("model", "arguments"),
    [
        (HalvingGridSearchCV(tree(), {"max_depth": [2, 3]}, cv=2), {}),
        (CalibratedClassifierCV(FrozenEstimator(tree().fit(X, Y))), {}),
        (XGBRanker(n_estimators=2), {"group": [100, 100]}),
        (LGBMRanker(n_estimators=2, verbose=-1), {"group": [100, 100]}),
    ],
)
def test_a_wrapper_or_ranker_predicts_as_its_library(model, arguments):
    model.fit(X, Y, **arguments)
    assert_explained_as(explanations(saved(model), X), drawn.truth(model, X))


def test_a_row_outside_a_logarithms_domain_is_refused_and_not_taken_for_missing():
    model = make_pipeline(FunctionTransformer(np.log), tree()).fit(X, Y)
    report = explanations(model, pd.concat([X[:1], -X[:1]]))
    assert [bool(row["trees"]) for row in report["rows"]] == [True, False]
    assert "domain" in notes(report)["rows_refused"]
