import random

import numpy as np
import pytest
from holisticai.explainability.metrics import tree as holistic
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

from tests.support import oracles
from tests.support.archives import saved
from tests.support.samples import FIXTURES, notes, numbers, refusal, small_tree
from treeaudit_core import complexity


def measured(model, **options):
    (report,) = complexity(saved(model), **options)["models"]
    return report


def test_a_tree_worked_out_by_hand():
    # x <= 3.5 holds four rows of class 0. The rest splits at 5.5 into (1, 1) and (0, 1) at x = 6.
    tree = DecisionTreeClassifier().fit(
        [[0], [1], [2], [3], [4], [5], [6], [6]], [0, 0, 0, 0, 1, 1, 0, 1]
    )
    assert measured(tree)["trees"] == [
        {
            "weighted_average_depth": (4 * 1 + 2 * 2 + 2 * 2) / 8,
            "weighted_average_explanation_size": (4 * 1 + 2 * 2 + 2 * 1) / 8,
            "weighted_gini": 2 / 8 * 0.5,
            "depth_variance": pytest.approx(2 / 9),
            "number_of_features": 1,
            "number_of_rules": 3,
            "split_features": {"x0": 2},
        }
    ]


def test_the_heart_failure_tree_gives_the_published_values_and_a_gini_of_zero():
    (report,) = complexity(FIXTURES / "heart_failure_tree.skops")["models"]
    assert report["complexity"] == pytest.approx(
        {
            "weighted_average_depth": 5.702928870292886,
            "weighted_average_explanation_size": 5.142259414225941,
            "weighted_gini": 0,
            "depth_variance": 3.575510204081632,
            "number_of_features": 8,
            "number_of_rules": 35,
        },
        abs=1e-12,
    )


@pytest.mark.parametrize("seed", range(30))
def test_drawn_trees_measure_as_the_slow_version_does(seed):
    pick, (X, y) = random.Random(seed).choice, numbers(seed)
    kind = pick([DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier])
    shape = pick([{}, {"max_leaf_nodes": 9}, {"ccp_alpha": 0.01}, {"min_samples_leaf": 7}])
    outputs = pick([y, np.column_stack([y, np.digitize(X[:, 3], [-1, 1])])])
    weights = pick([None, np.abs(X[:, 4]) + 0.1])
    tree, depth = kind(random_state=seed, **shape).fit(X, outputs, weights), pick([0, 3, 99])
    (report,) = measured(tree, max_depth=depth)["trees"]
    assert report.pop("split_features") == oracles.split_features(tree, depth)
    assert report == pytest.approx(oracles.complexity(tree), abs=1e-12)


def test_a_forest_agrees_with_holisticai_and_sums_its_trees():
    forest = RandomForestClassifier(5, random_state=0).fit(*numbers())
    report, trees = measured(forest), [member.tree_ for member in forest]
    theirs = {
        "weighted_average_depth": holistic.weighted_average_depth,
        "weighted_average_explanation_size": holistic.weighted_average_explainability_score,
        "depth_variance": holistic.tree_depth_variance,
        "number_of_features": holistic.tree_number_of_features,
        "number_of_rules": holistic.tree_number_of_rules,
    }
    for name, metric in theirs.items():
        assert [tree[name] for tree in report["trees"]] == pytest.approx(list(map(metric, trees)))
        assert report["complexity"][name] == pytest.approx(np.mean(list(map(metric, trees))))
    assert report["totals"] == {
        "number_of_features": 5,
        "number_of_rules": sum(t.n_leaves for t in trees),
        "greatest_depth": max(t.max_depth for t in trees),
        "tests_per_row": pytest.approx(sum(map(holistic.weighted_average_depth, trees))),
    }


def test_a_tree_of_one_node_has_one_rule_and_no_features():
    report = measured(DecisionTreeClassifier().fit([[0], [1e-7]], [0, 1]))
    assert list(report["trees"][0].values()) == [0, 0, 0.5, 0, 0, 1, {}]


def test_a_tree_thousands_of_levels_deep_is_measured():
    chain = DecisionTreeClassifier().fit(np.arange(3000)[:, None], np.arange(3000) % 2)
    report = measured(chain)["complexity"]
    assert report["number_of_rules"] == 3000
    assert report["weighted_average_depth"] == pytest.approx((sum(range(3000)) + 2999) / 3000)


def test_a_regression_tree_has_no_gini_and_says_so():
    report = complexity(DecisionTreeRegressor(max_depth=2).fit(*numbers()))
    assert report["models"][0]["complexity"]["weighted_gini"] is None
    assert "gini_undefined" in notes(report)


def test_a_negative_depth_is_refused():
    assert refusal(complexity, small_tree(), max_depth=-1).code == "invalid_option"
