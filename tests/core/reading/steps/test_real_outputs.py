"""A step's successor gets what the step really gives: sparse or dense, float32 or float64."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, Normalizer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from tests.support import drawn
from tests.support.archives import saved
from tests.support.oracles import assert_explained_as
from treeaudit_core import explanations

RNG = np.random.default_rng(0)
X = pd.DataFrame({name: RNG.choice([*"pqrstu"], 300) for name in "ab"})
X["count"] = RNG.choice([0, 0, 1, 2, np.nan], 300)
Y = (X["a"] < "s") ^ (X["b"] == "u") ^ X["count"].isna()


@pytest.mark.parametrize(
    "final", [DecisionTreeClassifier(random_state=0), XGBClassifier(n_estimators=3, n_jobs=1)]
)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "steps",
    [[TruncatedSVD(3, random_state=0), StandardScaler()], [Normalizer(), MaxAbsScaler()], []],
    ids=["made dense", "left sparse", "stored zeros"],
)
def test_steps_after_a_sparse_matrix_predict_as_the_library_does(steps, dtype, final):
    columns = make_column_transformer(
        (OneHotEncoder(dtype=dtype), ["a", "b"]),
        ("drop" if steps else "passthrough", ["count"]),
        sparse_threshold=1,
    )
    model = make_pipeline(columns, SimpleImputer(strategy="constant"), *steps, final).fit(X, Y)
    assert_explained_as(explanations(saved(model), X), drawn.truth(model, X))
