import statistics
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import stable_cart
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import (
    BaggingClassifier,
    GradientBoostingClassifier,
    IsolationForest,
    RandomForestClassifier,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.support import oracles
from tests.support.archives import saved
from tests.support.samples import notes, numbers, refusal, small_tree
from treeaudit_core import Limits, stability
from treeaudit_core.predict import routing

ROWS = numbers(99, size=1200)[0]


@pytest.mark.parametrize("seed", range(6))
def test_drawn_batches_agree_with_the_slow_version_and_with_stable_cart(seed, monkeypatch):
    monkeypatch.setattr(routing, "_CELLS", 1)  # so that the rows go in several stretches
    trees = [small_tree(10 * seed + i, max_depth=2 + (seed + i) % 4) for i in range(3 + seed)]
    trees.append(small_tree(min_samples_split=999))
    report = stability(trees, ROWS, max_depth=seed)
    assert report["explanation"] == pytest.approx(oracles.explanation(trees, ROWS, seed))
    theirs = stable_cart.explanation_instability(trees, seed) | {
        "root_agreement": stable_cart.root_agreement(trees),
        "path_agreement": stable_cart.path_agreement(trees, ROWS),
    }
    assert {name: report["explanation"][name] for name in theirs} == pytest.approx(theirs)
    counts = [oracles.split_features(tree, seed) for tree in trees]
    totals = [round(sum(oracles.distance(a, b) for b in counts), 9) for a in counts]
    assert report["representative"] == totals.index(min(totals))
    order, distances = report["similarity"].values()
    expected = [[oracles.distance(counts[a], counts[b]) for b in order] for a in order]
    assert np.allclose(distances, expected, atol=1e-4)
    assert sorted(order) == list(range(len(trees)))


def test_the_feature_table_covers_every_split():
    trees = [small_tree(seed, max_depth=5) for seed in range(5)]
    features = stability(trees, max_depth=0)["features"]
    assert len(features) == 5
    for feature in features:
        index = int(feature["name"][1:])
        cuts = [tree.tree_.threshold[tree.tree_.feature == index] for tree in trees]
        assert feature["selection_frequency"] == np.mean([len(own) > 0 for own in cuts])
        assert feature["root_frequency"] == np.mean([t.tree_.feature[0] == index for t in trees])
        assert feature["mean_splits"] == pytest.approx(np.mean(list(map(len, cuts))))
        pooled = np.concatenate(cuts)
        expected = [len(pooled), *np.quantile(pooled, [0, 0.25, 0.5, 0.75, 1])]
        assert list(feature["thresholds"].values()) == pytest.approx(expected)


def summary(per_row, pairwise):
    return {
        "instability_mean": np.mean(per_row),
        "instability_p90": np.percentile(per_row, 90),
        "instability_max": np.max(per_row),
        "pairwise_mean": pairwise,
    }


def test_labels_and_probabilities_are_aligned_though_a_model_lacks_a_class():
    X, y = numbers()
    labels = np.where(X[:, 3] > 1, "a", np.where(y, "b", "c"))
    samples = [np.arange(100), np.arange(100, 200), np.flatnonzero(labels != "a")]
    trees = [DecisionTreeClassifier(max_depth=3).fit(X[rows], labels[rows]) for rows in samples]
    section = stability(trees, ROWS)["prediction"]
    by_row = np.array([tree.predict(ROWS) for tree in trees]).T
    per_row = [1 - oracles.modal_share(row) for row in by_row]
    expected = summary(per_row, 1 - statistics.fmean(map(oracles.pair_share, by_row)))
    assert {name: section[name] for name in expected} == pytest.approx(expected)
    assert section["least_stable_rows"][0]["row"] == np.argmax(per_row)
    assert sum(bin["rows"] for bin in section["histogram"]) == len(ROWS)
    frames = [pd.DataFrame(t.predict_proba(ROWS), columns=t.classes_) for t in trees]
    aligned = np.array([frame.reindex(columns=[*"abc"], fill_value=0) for frame in frames])
    variances = aligned.var(axis=0, ddof=1).sum(axis=1)
    assert section["probability"] == pytest.approx(summary(variances, 2 * variances.mean()))


def test_values_vary_by_their_sample_variance():
    trees = [DecisionTreeRegressor(max_depth=3).fit(*numbers(seed)) for seed in range(3)]
    a, b, c = values = np.array([tree.predict(ROWS) for tree in trees])
    expected = summary(
        values.var(axis=0, ddof=1), np.mean([(a - b) ** 2, (a - c) ** 2, (b - c) ** 2])
    )
    section = stability(trees, ROWS)["prediction"]
    assert {name: section[name] for name in expected} == pytest.approx(expected)
    assert section["probability"] is None


def test_bagging_members_are_compared_on_the_whole_models_columns():
    bagging = BaggingClassifier(max_features=2, n_estimators=3, random_state=0)
    report = stability(bagging.fit(*load_iris(return_X_y=True)))
    assert report["explanation"]["root_agreement"] == pytest.approx(2 / 3)
    assert (report["compared"], "members_differ_by_design" in notes(report)) == ("members", True)


def test_an_isolation_forests_members_have_paths_and_no_predictions():
    forest = IsolationForest(n_estimators=3, max_samples=8, random_state=0).fit(ROWS)
    report = stability(forest, ROWS)
    assert report["explanation"] == pytest.approx(oracles.explanation(forest.estimators_, ROWS))
    assert (report["prediction"], "prediction_undefined" in notes(report)) == (None, True)


def test_ensembles_are_compared_whole_by_their_counts_per_tree():
    forest, tree = RandomForestClassifier(4, random_state=0).fit(*numbers()), small_tree()
    total = sum(map(oracles.split_features, forest), Counter())
    per_tree = Counter({name: count / 4 for name, count in total.items()})
    report = stability([forest, tree], ROWS)
    explanation = report["explanation"]
    assert explanation["jaccard_max"] == pytest.approx(
        oracles.distance(per_tree, oracles.split_features(tree))
    )
    assert explanation["path_agreement"] is None
    assert report["prediction"]["pairwise_mean"] == pytest.approx(
        np.mean(forest.predict(ROWS) != tree.predict(ROWS))
    )


@pytest.mark.parametrize(
    "model", [small_tree(), GradientBoostingClassifier(n_estimators=3).fit(*numbers())]
)
def test_one_tree_or_one_booster_is_refused_rather_than_perfect(model):
    error = refusal(stability, model)
    assert (error.code, "training table" in error.detail) == ("nothing_to_compare", True)


def test_models_with_no_feature_in_common_are_refused():
    X, y = numbers()
    named = DecisionTreeClassifier().fit(pd.DataFrame(X, columns=[*"abcde"]), y)
    assert refusal(stability, [named, small_tree()]).code == "no_common_features"


def test_the_order_of_named_columns_does_not_matter():
    X, y = numbers()
    frame = pd.DataFrame(X, columns=[*"abcde"])
    trees = [DecisionTreeClassifier(max_depth=2).fit(f, y) for f in (frame, frame.iloc[:, ::-1])]
    report = stability(trees, frame)
    assert (report["explanation"]["jaccard_max"], report["explanation"]["path_agreement"]) == (0, 1)


def test_twins_with_inverted_labels_are_stable_in_structure_and_not_in_prediction():
    X, y = numbers()
    twins = [DecisionTreeClassifier(max_depth=2).fit(X, labels) for labels in (y, 1 - y)]
    report = stability(twins, ROWS)
    assert (report["explanation"]["jaccard_max"], report["prediction"]["pairwise_mean"]) == (0, 1)
    assert "stable_structure_unstable_predictions" in notes(report)


def test_trees_on_copies_of_a_column_are_the_reverse():
    X, y = numbers()
    first, second = (np.column_stack([X[:, 0] * a, X[:, 0] * b]) for a, b in ((1, 0), (0, 1)))
    trees = [DecisionTreeClassifier(max_depth=2).fit(inputs, y) for inputs in (first, second)]
    assert "unstable_structure_stable_predictions" in notes(stability(trees, first + second))


def test_stumps_are_perfectly_stable_with_a_warning():
    report = stability([small_tree(seed, max_depth=1) for seed in range(3)])
    assert (report["explanation"]["jaccard_max"], "stumps" in notes(report)) == (0, True)


def test_a_split_on_being_missing_is_no_cut_point():
    tree = DecisionTreeClassifier().fit([[1], [2], [np.nan], [np.nan]], [0, 0, 1, 1])
    assert stability([tree, tree])["features"][0]["thresholds"] is None


CITIES = pd.DataFrame({"city": ["Accra", *["Lima", "Oslo", "Quito"] * 20], "age": np.arange(61.0)})
RISKY = (CITIES["city"] == "Oslo") | (CITIES["age"] > 50)


def city_refits(on_unknown):
    def fitted(rows):
        steps = (OneHotEncoder(handle_unknown=on_unknown), ["city"]), (StandardScaler(), ["age"])
        pipeline = make_pipeline(make_column_transformer(*steps), DecisionTreeClassifier())
        return pipeline.fit(CITIES[rows], RISKY[rows])

    return [fitted(slice(None)), fitted(slice(1, None))]  # the second never sees Accra


def test_refits_that_number_their_categories_differently_are_aligned_by_name():
    report = stability(city_refits("ignore"), CITIES)
    assert (report["explanation"]["jaccard_max"], report["explanation"]["path_agreement"]) == (0, 1)
    assert "In 1 of 61 rows" in notes(report)["unknown_categories"]


def test_source_features_have_raw_names_and_raw_cut_points():
    features = {
        f["name"]: f for f in stability(city_refits("ignore"), features="source")["features"]
    }
    assert features.keys() == {"city", "age"}
    assert features["age"]["thresholds"]["median"] == pytest.approx(
        50, abs=1e-4
    )  # between 49 and 51


def test_a_row_that_one_model_refuses_is_counted_and_reported():
    report = stability(city_refits("error"), CITIES)
    assert report["n_rows"] == 60
    assert "'Accra'" in notes(report)["rows_refused"]
    assert refusal(stability, city_refits("error"), CITIES[:1]).code == "rows_refused"


def test_rows_read_while_the_models_load_count_against_the_same_budget():
    models, rows = [small_tree(seed) for seed in range(2)], np.zeros((10_000, 5))
    needed = rows.nbytes
    assert stability(models, rows, limits=Limits(max_inflated_bytes=2 * needed))["n_rows"] == 10_000
    files = [saved(model) for model in models]
    error = refusal(stability, files, rows, limits=Limits(max_inflated_bytes=needed + 100))
    assert error.code == "limit_exceeded"


def test_an_option_of_the_wrong_type_is_read_or_refused_by_name():
    models = [small_tree(seed) for seed in range(2)]
    assert stability(models, max_depth="3")["max_depth"] == 3
    error = refusal(stability, models, max_depth=None)
    assert (error.code, "`max_depth`" in error.detail) == ("invalid_option", True)


def test_models_are_compared_at_the_threshold_and_rows_are_named():
    models = [small_tree(seed) for seed in range(4)]
    rows = pd.DataFrame(ROWS).add_prefix("x").assign(name=[f"r{n}" for n in range(len(ROWS))])
    found = stability(models, rows, threshold=0.9, id_column="name")["prediction"]
    positive = np.mean([model.predict_proba(ROWS)[:, 1] >= 0.9 for model in models], axis=0)
    assert found["instability_mean"] == pytest.approx(np.minimum(positive, 1 - positive).mean())
    assert {row["id"] == f"r{row['row']}" for row in found["least_stable_rows"]} == {True}


@pytest.mark.parametrize("size", [0, 1, 200])
def test_the_caller_sets_the_sample_for_reasons_and_nothing_else_changes(size):
    models = [small_tree(seed) for seed in range(3)]
    usual, report = stability(models, ROWS), stability(models, ROWS, reason_rows=size)
    assert report["prediction"] == usual["prediction"]
    drawn = report["reasons"]["sample"]["rows"] if report["reasons"] else 0
    assert (drawn > 0) == (size > 0)
    assert drawn <= size + 4 < usual["reasons"]["sample"]["rows"]
