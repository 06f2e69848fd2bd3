import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from tests.support import chains, drawn
from tests.support.archives import Edited, saved
from tests.support.oracles import assert_explained_as
from tests.support.samples import notes, numbers, refusal
from treeaudit_core import complexity, explanations

X, Y = numbers()[0].round(), numbers()[1]


def with_field(step, name, value, version):
    model = make_pipeline(step, DecisionTreeClassifier(max_depth=2)).fit(X, Y)
    expected = drawn.truth(model, X)
    setattr(model[0], name, value)
    return Edited(model).set(version, "steps", 0, 1, "_sklearn_version").file(), expected


@pytest.mark.parametrize(
    ("step", "name", "value", "version"),
    [
        (StandardScaler(), "winsorize", 0.01, "1.99.0"),
        (OneHotEncoder(), "handle_unknown", "nearest", "1.9.0"),
    ],
)
def test_an_unknown_setting_blocks_the_rows_and_never_complexity(step, name, value, version):
    file, _ = with_field(step, name, value, version)
    error = refusal(explanations, file, X)
    assert (error.code, name in error.detail) == ("step_not_run", True)
    assert complexity(file)["models"][0]["totals"]["number_of_rules"] == 4


@pytest.mark.parametrize(
    ("name", "value", "version"),
    [("winsorize", None, "1.99.0"), ("limits_", 3, "1.99.0"), ("author", "Ada", "1.9.0")],
)
def test_any_other_unknown_field_is_named_in_a_note(name, value, version):
    file, expected = with_field(StandardScaler(), name, value, version)
    report = explanations(file, X)
    assert name in notes(report)["unknown_step_field"]
    assert_explained_as(report, expected)


@pytest.mark.parametrize("seed", range(3))
def test_the_installed_version_stores_nothing_unknown(seed):
    assert "unknown_step_field" not in notes(complexity(saved(chains.draw(seed).model)))
