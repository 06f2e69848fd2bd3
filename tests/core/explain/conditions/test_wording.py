import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBRegressor

from tests.support.oracles import meets
from treeaudit_core import explanations


def texts(values, labels, *steps, final=None):
    table = pd.DataFrame({"x": values})
    model = make_pipeline(
        *steps, DecisionTreeClassifier(random_state=0) if final is None else final
    ).fit(table, labels)
    rows = explanations(model, table, empty_rows="keep")["rows"]
    return ["; ".join(c["text"] for c in row["trees"][0]["conditions"]) for row in rows]


def test_a_scaled_threshold_reads_in_raw_units_and_says_where_missing_goes():
    found = texts(
        [10e3, 40e3, 44e3, 90e3, np.nan], [0, 0, 1, 1, 1], SimpleImputer(), StandardScaler()
    )
    assert found[0].replace("<", "≤") == "x ≤ 42,000"
    assert found[2].replace("≥", ">") == "x > 42,000 or missing"


@pytest.mark.parametrize("offset", range(12))
def test_the_sign_is_right_for_a_row_on_the_round_number(offset):
    table = pd.DataFrame({"x": [offset, 40.0, 44, 90]})
    model = make_pipeline(StandardScaler(), DecisionTreeClassifier()).fit(table, [0, 0, 1, 1])
    (row,) = explanations(model, {"x": [42]})["rows"]
    sign = "≥" if model.predict(pd.DataFrame({"x": [42.0]}))[0] else "≤"
    assert row["trees"][0]["conditions"][0]["text"].startswith(f"x {sign} 42")


def test_tests_on_one_feature_merge_into_one_interval():
    boosting = GradientBoostingRegressor(n_estimators=1)
    assert texts([1, 2, 3], [0, 9, 0], final=boosting) == ["x ≤ 1.5", "1.5 < x ≤ 2.5", "x > 2.5"]


def test_an_infinite_threshold_reads_as_missing():
    assert texts([1, 2, np.nan, np.nan], [0, 0, 1, 1])[1:3] == ["x is not missing", "x is missing"]


def test_xgboost_keeps_its_strict_sign():
    found = texts([1.0, 1, 3, 3], [0, 0, 9, 9], SimpleImputer(), final=XGBRegressor(n_estimators=1))
    assert found[1:3] == ["x < 3 or missing", "x ≥ 3"]


def test_one_hot_columns_read_as_their_category():
    values, labels = ["rent", "own", "free"], [1, 0, 0]
    lenient = texts(values, labels, OneHotEncoder(handle_unknown="ignore"))
    assert lenient[:2] == ["x is rent", "x is not rent, or is missing"]
    assert texts(values, labels, OneHotEncoder())[1] == "x is free or own"


def test_ordinal_codes_read_as_a_set_with_awkward_names_in_quotes():
    found = texts(["a or b", "c", "d"], [0, 0, 1], OrdinalEncoder())
    assert found[1:] == ["x is “a or b” or c", "x is d"]


def test_a_bin_reads_as_its_edges_and_its_complement_as_two_intervals():
    found = texts([0, 15, 30], [0, 1, 0], KBinsDiscretizer(3, strategy="uniform"))
    assert found[:2] == ["x < 10 or x ≥ 20", "10 ≤ x < 20"]


def test_a_marker_for_missing_is_cut_out_of_the_interval():
    found = texts([-9, 1, 8, 9], [1, 0, 1, 1], SimpleImputer(missing_values=-9, strategy="median"))
    assert found[0] == "x = -9 or x > 4.5"


def scaled_beside_a_sparse_column(ages):
    """XGBoost takes the mean age for missing, because it is scaled to zero."""
    table = pd.DataFrame({"age": [*ages, np.nan], "city": ["Oslo"] * len(ages) + ["Lima"]})
    steps = make_column_transformer(
        (StandardScaler(), ["age"]), (OneHotEncoder(), ["city"]), sparse_threshold=1
    )
    model = make_pipeline(steps, XGBRegressor(n_estimators=1, max_depth=1))
    model.fit(table, [0 if age < 59 else 9 for age in table["age"]])
    rows = explanations(model, table.iloc[[0, -1]])["rows"]
    return [row["trees"][0]["conditions"][0] for row in rows]


@pytest.mark.parametrize("ages", [[20, 31, 59, 60, 70, 62], [20, 31, 59, 60, 70, 62, 21, 22]])
def test_a_mean_that_counts_as_missing_is_in_the_bounds_and_not_in_the_text(ages):
    young, old = scaled_beside_a_sparse_column(ages)
    assert (young["text"], old["text"]) == ("age < 59", "age ≥ 59 or missing")
    mean = sum(ages) / len(ages)
    assert (meets(young, mean, ()), meets(old, mean, ())) == (False, True)


def test_a_mean_that_a_row_may_well_hold_stays_in_the_text():
    young, old = scaled_beside_a_sparse_column([20, 31, 59, 60, 70, 60])
    assert young["text"] == "age < 50 or 50 < age < 59"
    assert old["text"] == "age = 50 or age ≥ 59 or missing"


def test_a_long_list_is_cut_short_but_still_says_where_missing_goes():
    values = [f"c{number:02}" for number in range(40)]
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    found = texts(values, [0] * 15 + [1] * 25, encoder)
    assert found[0].endswith("c10, 4 more, an unknown category or missing")
