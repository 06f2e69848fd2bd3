"""Files written by each scikit-learn version, against what that version itself said of them."""

import json

import pytest

from tests.support.oracles import assert_explained_as
from tests.support.samples import corpus, notes
from treeaudit_core import File, audit, complexity, explanations, stability

VERSIONS = [f"1.{minor}" for minor in range(1, 10)]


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
    for index, (tree, truth) in enumerate(zip(report["trees"], expected["trees"], strict=True)):
        for metric in tree.keys() & truth.keys():
            assert tree[metric] == pytest.approx(truth[metric], abs=1e-9), metric
        for row, path in zip(explained["rows"], truth.get("paths", ()), strict=False):
            assert row["trees"][index]["path"] == [report["feature_names"][f] for f in path]
    assert_explained_as(explained, expected | {"leaves": [t["leaves"] for t in expected["trees"]]})


@pytest.mark.parametrize(("version", "case"), [c for c in cases(".csv") if "drawn" in c[1]])
def test_drawn_pipelines_route_and_predict_as_their_writer_did(version, case):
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
    expected = json.loads(corpus(version)[f"{case}.expected.json"])
    header, *lines = corpus(version)[expected["rows"]].decode().splitlines()
    labels = range(len(expected["probabilities"][0]))
    rows = [f"{line},{labels[i % len(labels)]}" for i, line in enumerate(lines)]
    training = "\n".join([f"{header},y", *rows]).encode()
    report = audit(model(version, case), training=training, target="y", n_refits=2)
    assert report["stability"]["n_refits"] == 2
    assert ("refit_other_version" in notes(report)) == (
        expected["writer"]["sklearn"] != report["provenance"]["versions"]["scikit-learn"]
    )
