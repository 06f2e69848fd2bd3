import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from tests.support.archives import saved
from tests.support.samples import numbers, refusal
from treeaudit_core import complexity, explanations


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
