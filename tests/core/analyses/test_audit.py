import hashlib

import numpy as np
import pandas as pd
import pytest
import stable_cart
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import resample

from tests.support import oracles
from tests.support.archives import Edited, saved
from tests.support.reports import value_at
from tests.support.samples import (
    loan_pipeline,
    loans,
    loans_csv,
    notes,
    numbers,
    refusal,
    small_tree,
)
from treeaudit_core import Limits, audit

X, Y = numbers()
TRAINING = pd.DataFrame(X).add_prefix("x").assign(y=Y)


def refits_by_hand(model, labels, count, seed=0):
    rng = np.random.default_rng(seed)
    seeds = [int(rng.integers(2**31 - 1)) for _ in range(count)]
    return [clone(model).fit(*resample(X, labels, random_state=one)) for one in seeds]


@pytest.mark.parametrize(
    ("method", "task"),
    [("predict", "categorical"), ("predict_proba", "categorical"), ("predict", "continuous")],
)
def test_prediction_figures_and_their_errors_equal_stable_carts(method, task):
    inputs, labels = loans()
    if task == "continuous":
        labels = (labels == "declined") + inputs["amount"] / 1e4
    kind = DecisionTreeRegressor if task == "continuous" else DecisionTreeClassifier
    model = loan_pipeline().set_params(model=kind(max_depth=3, random_state=0)).fit(inputs, labels)
    theirs = stable_cart.bootstrap_instability(
        lambda: clone(model), inputs, labels, inputs[:90], task, 12, 5, method
    )
    report = audit(
        saved(model),
        training=inputs.assign(y=labels),
        rows=inputs[:90],
        n_refits=12,
        seed=5,
        resampling="bootstrap",
    )
    ours = report["stability"]["prediction"]
    ours = ours["probability"] if method == "predict_proba" else ours
    for name in ("instability_mean", "instability_p90", "instability_max", "pairwise_mean", "mape"):
        assert ours[name] == pytest.approx(theirs[name])
    assert ours["standard_errors"]["mape"] == pytest.approx(theirs["mape_standard_error"])
    assert ours["standard_errors"]["pairwise_mean"] == pytest.approx(
        theirs["pairwise_standard_error"]
    )


def test_explanation_figures_and_their_errors_equal_a_slow_jackknife():
    model = small_tree(max_features=2)
    refits, rows = refits_by_hand(model, Y, 8), X[:30]
    section = audit(model, training=TRAINING, rows=rows, n_refits=8, resampling="bootstrap")[
        "stability"
    ]
    errors = section["explanation"].pop("standard_errors")
    assert section["explanation"] == pytest.approx(oracles.explanation(refits, rows))
    assert len(errors) == 4
    for name, error in errors.items():
        slow = oracles.jackknife(lambda some, n=name: oracles.explanation(some, rows)[n], refits)
        assert error == pytest.approx(slow, abs=1e-12)

    def instability(some):
        return np.mean(
            [oracles.modal_share(row) for row in np.array([t.predict(rows) for t in some]).T]
        )

    error = section["prediction"]["standard_errors"]["instability_mean"]
    assert error == pytest.approx(oracles.jackknife(instability, refits))


def test_agreement_with_the_submitted_model_overall_by_class_and_by_split():
    model = small_tree(max_features=3)
    refits = refits_by_hand(model, Y, 10)
    report = audit(model, training=TRAINING, n_refits=10, resampling="bootstrap")
    against, own = report["stability"]["against_model"], model.predict(X)
    decisions = np.array([tree.predict(X) == own for tree in refits])
    paths = np.array(
        [
            [
                a == b
                for a, b in zip(
                    oracles.feature_paths(t, X), oracles.feature_paths(model, X), strict=True
                )
            ]
            for t in refits
        ]
    )
    same_root = [tree for tree in refits if tree.tree_.feature[0] == model.tree_.feature[0]]
    assert against["root_agreement"] == pytest.approx(len(same_root) / 10)
    assert against["decision_agreement"] == pytest.approx(decisions.mean())
    assert against["path_agreement"] == pytest.approx(paths.mean())
    for entry in against["per_class"]:
        rows = own == entry["label"]
        assert entry["rows"] == rows.sum()
        assert entry["decision_agreement"] == pytest.approx(decisions[:, rows].mean())
        assert entry["path_agreement"] == pytest.approx(paths[:, rows].mean())
    root, left = report["structure"]["nodes"][:2]
    same_left = [tree for tree in same_root if tree.tree_.feature[1] == model.tree_.feature[1]]
    assert (root["kept"], left["kept"]) == (len(same_root) / 10, len(same_left) / 10)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_seed_decides_the_report_and_the_number_of_workers_does_not():
    file = saved(loan_pipeline(DecisionTreeClassifier(max_depth=3, max_features=2)))
    steps = []
    one = audit(file, training=loans_csv(), n_refits=6, progress=lambda *step: steps.append(step))
    assert audit(file, training=loans_csv(), n_refits=6, workers=3) == one
    assert audit(file, training=loans_csv(), n_refits=6, seed=1)["stability"] != one["stability"]
    assert sorted(set(steps)) == [(done, 6) for done in range(7)]
    hashes = [entry["sha256"] for entry in one["provenance"]["inputs"]]
    assert hashes == [hashlib.sha256(data).hexdigest() for data in (file.data, loans_csv())]
    assert one["provenance"]["options"]["target"] == "outcome"


@pytest.mark.parametrize("depth", [1, 2, 4, None])
@pytest.mark.parametrize("seed", range(3))
def test_near_copies_are_substitutes_and_equally_useful_unrelated_columns_are_not(seed, depth):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(500, 3)), columns=["a", "b", "c"])
    labels = table @ [1.2, 1, 1] + rng.normal(0, 0.5, 500) > 0
    table["copy"] = table["a"] + rng.normal(0, 0.02, 500)
    model = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(table, labels)
    report = audit(model, training=table.assign(y=labels), n_refits=60)
    assert [pair["features"] for pair in report["stability"]["substitutes"]] == [["a", "copy"]]


def test_other_training_data_is_noticed_by_its_size_or_by_its_leaves():
    def warning(table):
        return notes(audit(small_tree(), training=table, n_refits=2)).get("training_mismatch", "")

    assert warning(TRAINING[::-1]) == ""
    assert "150 rows where the model counted 200" in warning(TRAINING[:150])
    assert "change leaves" in warning(TRAINING.assign(x0=TRAINING["x0"] + 1))


def test_sample_weights_that_the_refits_lack_are_mentioned():
    weighted = DecisionTreeClassifier(max_depth=2).fit(X, Y, sample_weight=1 + Y)
    assert "sample_weights_lost" in notes(audit(weighted, training=TRAINING, n_refits=2))
    balanced = small_tree(class_weight={0: 1, 1: 3})
    assert "sample_weights_lost" not in notes(audit(balanced, training=TRAINING, n_refits=2))


def test_a_search_is_refitted_with_its_choice_held_fixed():
    search = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1]}, cv=2).fit(X, Y)
    report = audit(saved(search), training=TRAINING, n_refits=3, tuning="fixed")
    assert "'max_depth': 1" in notes(report)["search_held_fixed"]
    assert "stumps" in notes(report)


def test_preprocessing_is_refitted_too_with_the_columns_that_it_dropped():
    inputs, labels = loans()
    steps = (
        (OneHotEncoder(sparse_output=False), make_column_selector(dtype_exclude="number")),
        (StandardScaler(), ["income", "monthly_pay"]),
    )
    prepare = make_column_transformer(*steps).set_output(transform="pandas")
    model = make_pipeline(prepare, SelectKBest(k=1), DecisionTreeClassifier(max_depth=1)).fit(
        inputs, labels
    )
    report = audit(saved(model), training=loans_csv(), n_refits=30, features="source")
    assert {"income", "monthly_pay"} <= {f["name"] for f in report["stability"]["features"]}


def test_an_isolation_forest_needs_no_target():
    forest = IsolationForest(n_estimators=3, random_state=0).fit(X)
    against = audit(forest, training=X, n_refits=2)["stability"]["against_model"]
    assert [entry["rows"] for entry in against["per_class"]] == [
        sum(forest.predict(X) == k) for k in (-1, 1)
    ]


FOREST = RandomForestClassifier(2, max_depth=2).fit(X, Y)
LIGHTGBM = LGBMClassifier(n_estimators=1, verbose=-1).fit(X, Y)


@pytest.mark.parametrize(
    ("file", "words"),
    [
        (Edited(FOREST).set(10**9, "n_estimators").file(), "n_estimators=1000000000"),
        (Edited(FOREST).set("nonsense", "criterion").file(), "criterion"),
        (
            Edited(LIGHTGBM).set("gbdt forcedsplits_filename=x", "boosting_type").file(),
            "unusual value",
        ),
        (saved(clone(LIGHTGBM).set_params(output_model="x").fit(X, Y)), "output_model"),
        (
            saved(stable_cart.RepresentativeEstimator(n_candidates=2).fit(X, Y)),
            "RepresentativeEstimator",
        ),
    ],
)
def test_what_cannot_be_refitted_is_named_and_the_rest_comes_back(file, words):
    report = audit(file, training=TRAINING)
    assert report["stability"] is None
    assert words in notes(report)["cannot_refit"]
    assert report["model"]["totals"]["number_of_rules"] > 0


@pytest.mark.parametrize(
    ("table", "options", "code"),
    [
        (TRAINING.assign(id=0), {}, "target_needed"),
        (TRAINING, {"target": "label"}, "missing_column"),
        (TRAINING, {"target": "x1"}, "target_is_feature"),
        (TRAINING.assign(y=Y + 1), {}, "unusable_target"),
        (TRAINING.assign(y=np.where(Y, 1, np.nan)), {}, "unusable_target"),
        (TRAINING, {"n_refits": 1}, "invalid_option"),
        (TRAINING, {"n_refits": 100, "limits": Limits(max_refits=99)}, "limit_exceeded"),
        (TRAINING, {"n_refits": 100, "limits": Limits(max_nodes=999)}, "limit_exceeded"),
    ],
)
def test_an_unusable_request_for_refits_is_refused(table, options, code):
    assert refusal(audit, small_tree(), training=table, **options).code == code


def test_rules_are_flagged_when_thin_or_when_their_split_decides_nothing():
    table = pd.DataFrame({"x": [1] * 20 + [2] * 12 + [3] * 4})
    labels = ["no"] * 20 + ["no"] * 9 + ["yes"] * 3 + ["yes"] * 4
    report = audit(DecisionTreeClassifier().fit(table, labels))
    assert [
        (r["rows"], r["share"], r["outcome"], r["purity"], r["flags"]) for r in report["rules"]
    ] == [
        (20, 20 / 36, "no", 1, ["same_outcome_as_sibling"]),
        (12, 12 / 36, "no", 0.75, ["same_outcome_as_sibling"]),
        (4, 4 / 36, "yes", 1, ["few_rows"]),
    ]
    assert report["rules"][1]["text"] == "1.5 < x ≤ 2.5"
    (split,) = report["structure"]["redundant_splits"]
    assert (split["outcome"], split["leaves"], report["structure"]["thin_rules"]) == ("no", 2, 1)


def test_a_challenger_is_compared_with_the_champion():
    table = pd.DataFrame({"a": [1, 2, 3, 4, 4, 4], "b": [0, 0, 0, 0, 0, 1]})
    champion = DecisionTreeClassifier().fit(table, [0, 1, 1, 1, 1, 1])
    challenger = DecisionTreeClassifier().fit(table, [0, 0, 1, 1, 1, 0])
    comparison = audit(challenger, champion=champion, rows=table)["comparison"]
    assert comparison["complexity"]["number_of_rules"] == {
        "champion": 2,
        "challenger": 3,
        "change": 1,
    }
    assert (comparison["features_gained"], comparison["features_lost"]) == (["b"], [])
    assert comparison["root"] == {"champion": "a", "challenger": "a", "changed": False}
    assert comparison["moved_cut_points"] == [
        {"feature": "a", "depth": 0, "champion": 1.5, "challenger": 2.5, "change": 1}
    ]
    rows = comparison["rows"]
    assert (rows["decision_changed"], rows["decision_changed_rows"]) == (2 / 6, [1, 5])
    assert (rows["reason_changed"], rows["reason_changed_rows"]) == (4 / 6, [2, 3, 4, 5])
    assert rows["transitions"] == [{"champion": 1, "challenger": 0, "rows": 2}]


def test_each_finding_quotes_the_figure_at_its_path_and_the_worst_come_first():
    policy = {"checks": [{"metric": "model.totals.number_of_rules", "max": 2}]}
    champion = loan_pipeline(DecisionTreeClassifier(max_depth=1))
    report = audit(
        loan_pipeline(), training=loans_csv(), champion=champion, policy=policy, n_refits=20
    )
    levels = [finding["level"] for finding in report["findings"]]
    assert levels[0] == "problem"
    assert levels == sorted(levels, key=["problem", "caution", "info"].index)
    for finding in report["findings"]:
        assert value_at(report, finding["metric"]) == finding["value"]


def test_a_refusal_says_which_model_or_table_it_is_about():
    table, y = pd.DataFrame({"a": range(8), "b": range(8), "w": 1}), [0, 1] * 4
    model, champion = (DecisionTreeClassifier().fit(table[[name]], y) for name in "ab")
    assert "champion-0" in refusal(audit, model, champion=champion).detail
    error = refusal(audit, model, table, table.assign(w=0), target=y, weight_column="w")
    assert error.detail.startswith("rows: Every weight is 0")
