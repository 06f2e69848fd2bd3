import numpy as np
import pandas as pd
import pytest
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.support import drawn
from tests.support.archives import saved
from tests.support.oracles import assert_explained_as
from tests.support.refits import assert_refitted_as
from tests.support.samples import notes, numbers, refusal
from treeaudit_core import complexity, explanations

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(
    ("attribute", "value"),
    [
        ("_fill_dtype", np.dtype([("a", "f8"), ("b", "f8")])),
        ("_fill_dtype", np.dtype(complex)),
        ("missing_values", [1, 2]),
        ("statistics_", [[1, 2]] * 5),
    ],
)
def test_a_fill_or_marker_that_is_not_a_plain_value_blocks_only_the_rows(attribute, value):
    X, y = numbers()
    model = make_pipeline(SimpleImputer(), DecisionTreeClassifier(max_depth=1)).fit(X, y)
    setattr(model[0], attribute, value)
    assert complexity(saved(model))["models"][0]["totals"]["number_of_rules"] == 2
    assert refusal(explanations, saved(model), X * np.nan).code == "step_not_run"


def before_a_tree(X, y, *steps):
    return make_pipeline(*steps, DecisionTreeClassifier(max_depth=4, random_state=0)).fit(X, y)


@pytest.mark.parametrize("encoder", [OneHotEncoder(handle_unknown="ignore"), OrdinalEncoder()])
@pytest.mark.parametrize("strategy", ["most_frequent", "constant"])
@pytest.mark.parametrize("marker", [np.nan, None])
def test_none_is_filled_in_only_where_the_library_fills_it_in(marker, strategy, encoder):
    X = pd.DataFrame({"job": ["cook", "cook", "cook", "nurse", None, None] * 10}, dtype=object)
    y = np.array([0, 0, 0, 0, 1, 1] * 10)
    model = before_a_tree(X, y, SimpleImputer(missing_values=marker, strategy=strategy), encoder)
    report = explanations(saved(model), X.assign(id=1).to_csv(index=False).encode())
    assert_explained_as(report, drawn.truth(model, X))
    assert ("none_is_a_category" in notes(report)) == (marker is not None)
    assert_refitted_as(model, saved(model), X, y)


@pytest.mark.parametrize("present", [0, 1], ids=["empty", "empty in some samples"])
@pytest.mark.parametrize("add_indicator", [True, False])
def test_a_column_that_an_imputer_drops_is_no_error_in_a_refit(present, add_indicator):
    X, y = numbers()
    X = pd.DataFrame(X, columns=[*"abcde"])
    X.loc[present:, "b"] = np.nan
    model = before_a_tree(X, y, SimpleImputer(add_indicator=add_indicator))
    assert assert_refitted_as(model, saved(model), X, y)["stability"]


def with_gaps():
    X, y = numbers()
    X[:, 1] += X[:, 0]
    X = pd.DataFrame(X, columns=[*"abcde"]).mask(np.random.default_rng(0).random(X.shape) < 0.2)
    return X.assign(d=np.nan), y


@pytest.mark.parametrize("settings", [{}, {"add_indicator": True, "min_value": -0.5}])
def test_an_iterative_imputer_is_run_from_its_coefficients(settings):
    X, y = with_gaps()
    model = before_a_tree(X, y, IterativeImputer(max_iter=3, **settings))
    expected = drawn.truth(model, X)
    assert_explained_as(explanations(saved(model), X), expected)
    assert complexity(saved(model))["models"][0]["feature_names"] == expected["feature_names"]
    assert assert_refitted_as(model, saved(model), X, y)["stability"]


def test_an_iterative_imputer_of_trees_gives_its_names_and_blocks_the_rows():
    X, y = with_gaps()
    file = saved(before_a_tree(X, y, IterativeImputer(DecisionTreeRegressor(), max_iter=1)))
    assert complexity(file)["models"][0]["feature_names"] == [*"abce"]
    assert refusal(explanations, file, X).code == "step_not_run"
