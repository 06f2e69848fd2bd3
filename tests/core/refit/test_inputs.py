import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from tests.support.archives import saved
from tests.support.refits import assert_refitted_as


@pytest.mark.filterwarnings("ignore")
def test_a_deselected_column_keeps_its_type_so_that_a_refit_names_it_as_the_library_would():
    X = pd.DataFrame({"city": ["Oslo", "Lima"] * 20, "owner": [True, True, False, False] * 10})
    steps = OneHotEncoder(drop="if_binary"), SelectKBest(k=1), DecisionTreeClassifier()
    file = saved(make_pipeline(*steps).fit(X, (X["city"] == "Oslo").astype(int)))
    y = X["owner"].astype(int)
    expected = make_pipeline(*steps).fit(X, y)
    assert expected[:-1].get_feature_names_out().tolist() == ["owner_True"]
    assert_refitted_as(expected, file, X, y)


@pytest.mark.parametrize("order", [["low", "mid", "high"], [30, 10, 20]])
def test_an_ordered_category_reaches_lightgbm_in_its_own_order(order):
    X = pd.DataFrame({"risk": pd.Categorical([*order, None] * 30, order, ordered=True)})
    X["age"] = [40.5, 52.5, 61.5] * 40
    y = (X["risk"] > order[0]).astype(int)
    model = LGBMClassifier(n_estimators=2, n_jobs=1, verbose=-1).fit(X, y)
    assert assert_refitted_as(model, saved(model), X, y)["stability"]
