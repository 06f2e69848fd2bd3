"""Files written by each scikit-learn version, against what that version itself said of them."""

import json

import pandas as pd
import pytest
import sklearn
from sklearn.base import clone

from tests.fixtures.make_corpus import N_PATHS, make_cases
from tests.support.oracles import assert_explained_as
from tests.support.refits import assert_refitted_as
from tests.support.samples import corpus, notes
from treeaudit_core import File, complexity, explanations, stability

VERSIONS = [f"1.{minor}" for minor in range(1, 11)]
SEEDS = dict(zip(VERSIONS, [1, 0, 0, 2, 0, 3, 0, 4, 0, 5], strict=True))  # of their made-up data
SHAPE = ["depth_variance", "number_of_features", "number_of_rules", "split_features"]
WEIGHTED = ["weighted_average_depth", "weighted_average_explanation_size", "weighted_gini"]


def cases(suffix):
    return [
        (version, name.removesuffix(suffix))
        for version in VERSIONS
        for name in corpus(version)
        if name.endswith(suffix)
    ]


def model(version, case):
    return File(case, corpus(version)[f"{case}.skops"])


@pytest.mark.parametrize(("version", "case"), cases(".expected.json"))
def test_metrics_paths_and_predictions_are_the_writers_own(version, case):
    expected = json.loads(corpus(version)[f"{case}.expected.json"])
    (report,) = complexity(model(version, case))["models"]
    assert report["estimator"] == expected["estimator"]
    assert report["feature_names"] == expected["feature_names"]
    explained = explanations(model(version, case), corpus(version)[expected["rows"]])
    has_shape_only = case in ("xgboost", "lightgbm")
    for index, (tree, truth) in enumerate(zip(report["trees"], expected["trees"], strict=True)):
        for metric in SHAPE if has_shape_only else SHAPE + WEIGHTED:
            assert tree[metric] == pytest.approx(truth[metric], abs=1e-9), metric
        if not has_shape_only:
            paths = [[expected["feature_names"][f] for f in path] for path in truth["paths"]]
            assert [row["trees"][index]["path"] for row in explained["rows"][:N_PATHS]] == paths
    if case == "tree_multi_output":  # its fixture has predictions, but no probabilities
        for row in explained["rows"]:
            assert [sum(output) for output in row["probabilities"]] == pytest.approx([1, 1])
            row["probabilities"] = None
    assert_explained_as(explained, expected | {"leaves": [t["leaves"] for t in expected["trees"]]})


@pytest.mark.parametrize(("version", "case"), [c for c in cases(".csv") if "rows_" not in c[1]])
def test_drawn_pipelines_and_native_categories_route_and_predict_as_their_writer_did(version, case):
    expected = json.loads(corpus(version)[f"{case}.json"])
    assert_explained_as(
        explanations(model(version, case), corpus(version)[f"{case}.csv"]), expected
    )


def test_a_tree_saved_with_counts_equals_the_same_tree_saved_with_fractions():
    old, new = model("1.3", "tree_multiclass_strings"), model("1.9", "tree_multiclass_strings")
    report = stability([old, new], corpus("1.9")["rows_numeric.csv"])
    assert report["models"][0]["complexity"] == pytest.approx(report["models"][1]["complexity"])
    assert report["prediction"]["probability"]["instability_max"] == pytest.approx(0, abs=1e-20)


def test_a_representative_estimator_alone_compares_its_candidates_and_otherwise_its_choice():
    representative = model("1.9", "representative")
    assert stability(representative)["n_compared"] == 4
    assert stability([representative, model("1.9", "tree_binary")])["compared"] == "trees"


def test_a_tree_from_before_missing_values_refuses_those_rows():
    report = explanations(model("1.2", "tree_binary"), corpus("1.2")["rows_missing.csv"])
    lines = corpus("1.2")["rows_missing.csv"].decode().splitlines()[1:]
    assert [not row["trees"] for row in report["rows"]] == ["" in line.split(",") for line in lines]
    assert "a missing value" in notes(report)["rows_refused"]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    "case", ["pipeline_columns", "bagging", "boosting_multiclass", "calibrated"]
)
def test_settings_of_any_age_can_be_refitted(version, case):
    seed = SEEDS[version]
    (original,) = (one for one in make_cases(seed)[0] if one.name == case)
    X, y = pd.DataFrame(original.data.train, columns=original.data.columns), original.y
    expected = clone(original.model).fit(original.data.train, y)
    report = assert_refitted_as(expected, model(version, case), X, y)
    writer = json.loads(corpus(version)[f"{case}.expected.json"])["writer"]["sklearn"]
    assert ("refit_other_version" in notes(report)) == (writer != sklearn.__version__)
