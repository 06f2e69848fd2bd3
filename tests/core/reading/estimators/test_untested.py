"""A version, field or setting that is not known never gives a confident wrong number."""

import json

import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import GradientBoostingRegressor
from xgboost import XGBRegressor

from tests.support.archives import Edited, saved
from tests.support.samples import notes, numbers, refusal, small_tree
from treeaudit_core import complexity, explanations

pytestmark = pytest.mark.filterwarnings("ignore")
X, Y = numbers()


def assert_no_predictions(file, cause):
    report = explanations(file, X[:3])
    assert [row["prediction"] for row in report["rows"]] == [None] * 3
    assert cause in notes(report)["prediction_unavailable"]


def xgboost_document(**settings):
    booster = XGBRegressor(n_estimators=4, n_jobs=1, **settings).fit(X, Y).get_booster()
    return json.loads(booster.save_raw("json"))


def encoded(document):
    return json.dumps(document, sort_keys=True).encode()


def lightgbm_text(old, new):
    text = LGBMClassifier(n_estimators=2, verbose=-1).fit(X, Y).booster_.model_to_string()
    assert old in text
    return text.replace(old, new).encode()


@pytest.mark.parametrize(("version", "is_noted"), [("1.10.3", False), ("1.11.0", True)])
def test_a_later_scikit_learn_is_noted(version, is_noted):
    file = Edited(small_tree()).set(version, "_sklearn_version").file()
    assert ("newer_scikit_learn" in notes(complexity(file))) == is_noted


def test_an_unknown_attribute_stops_predictions_only_if_a_later_version_may_use_it():
    tree = small_tree()
    tree.shrinkage_ = 0.5
    report = explanations(saved(tree), X)
    assert [row["prediction"] for row in report["rows"]] == tree.predict(X).tolist()
    assert "shrinkage_" in notes(report)["attributes_not_applied"]
    assert_no_predictions(Edited(tree).set("1.11.0", "_sklearn_version").file(), "shrinkage_")


def test_an_unknown_loss_has_no_predictions():
    model = GradientBoostingRegressor(n_estimators=2).fit(X, Y)
    assert_no_predictions(Edited(model).set("poisson", "loss").file(), "poisson")


def test_a_later_booster_is_noted():
    later = xgboost_document() | {"version": [3, 5, 0]}
    assert "3.5.0" in notes(complexity(encoded(later)))["untested_version"]
    assert "v5" in notes(complexity(lightgbm_text("version=v4", "version=v5")))["untested_version"]


def test_an_unknown_field_of_a_booster_stops_predictions():
    document = xgboost_document()
    document["learner"]["gradient_booster"]["model"]["tree_scales"] = [2.0] * 4
    assert_no_predictions(encoded(document), "tree_scales")
    assert_no_predictions(lightgbm_text("\nlabel_index", "\nscale=2\nlabel_index"), "scale")
    assert_no_predictions(lightgbm_text("sigmoid:1\n", "sigmoid:1 shift:2\n"), "shift")


def test_an_unknown_field_of_a_tree_is_refused():
    document = xgboost_document()
    document["learner"]["gradient_booster"]["model"]["trees"][1]["slopes"] = []
    for file in (encoded(document), lightgbm_text("\nnum_cat=", "\nslopes=1\nnum_cat=")):
        error = refusal(complexity, file)
        assert (error.code, "slopes" in error.detail) == ("unknown_node_field", True)


def test_dropout_without_its_weights_has_no_predictions():
    config = {"learner": {"gradient_booster": {"dart_train_param": {"rate_drop": "0.5"}}}}
    assert_no_predictions(encoded({"Config": config, "Model": xgboost_document()}), "weight_drop")


@pytest.mark.parametrize("field", ["base_score", "num_target"])
def test_a_missing_field_is_never_given_a_default(field):
    document = xgboost_document()
    del document["learner"]["learner_model_param"][field]
    error = refusal(complexity, encoded(document))
    assert (error.code, field in error.detail) == ("damaged_model", True)
