"""Slow, obvious versions of what the product computes, and checks built on them."""

import math
import statistics
from collections import Counter
from itertools import combinations

import pandas as pd
import pytest


def walk(tree, node=0, path=()):
    """Each node of a scikit-learn tree with the (feature, side) tests that lead to it."""
    yield node, path
    if tree.children_left[node] >= 0:
        yield from walk(tree, tree.children_left[node], (*path, (tree.feature[node], "left")))
        yield from walk(tree, tree.children_right[node], (*path, (tree.feature[node], "right")))


def complexity(estimator):
    tree = estimator.tree_
    leaves = [(node, path) for node, path in walk(tree) if tree.children_left[node] < 0]

    def mean(measure, weights):
        return statistics.fmean(
            [measure(*leaf) for leaf in leaves], [weights[n] for n, _ in leaves]
        )

    def gini(node, _):
        return statistics.fmean(1 - sum((row / row.sum()) ** 2) for row in tree.value[node])

    return {
        "weighted_average_depth": mean(lambda _, path: len(path), tree.n_node_samples),
        "weighted_average_explanation_size": mean(lambda _, p: len(set(p)), tree.n_node_samples),
        "weighted_gini": mean(gini, tree.weighted_n_node_samples)
        if hasattr(estimator, "classes_")
        else None,
        "depth_variance": statistics.pvariance([len(path) for _, path in leaves]),
        "number_of_features": len({feature for _, path in leaves for feature, _ in path}),
        "number_of_rules": len(leaves),
    }


def split_features(estimator, max_depth=3):
    tree = estimator.tree_
    return Counter(
        f"x{tree.feature[node]}"
        for node, path in walk(tree)
        if tree.children_left[node] >= 0 and len(path) <= max_depth
    )


def feature_paths(estimator, X):
    paths = dict(walk(estimator.tree_))
    return [tuple(feature for feature, _ in paths[leaf]) for leaf in estimator.apply(X)]


def modal_share(answers):
    return max(Counter(answers).values()) / len(answers)


def pair_share(answers):
    return statistics.fmean(a == b for a, b in combinations(answers, 2))


def distance(a, b):
    return 1 - (a & b).total() / (a | b).total() if a or b else 0.0


def explanation(estimators, X, max_depth=3):
    counts = [split_features(estimator, max_depth) for estimator in estimators]
    distances = [distance(a, b) for a, b in combinations(counts, 2)]
    by_row = list(zip(*(feature_paths(estimator, X) for estimator in estimators), strict=True))
    return {
        "jaccard_mean": statistics.fmean(distances),
        "jaccard_max": max(distances),
        "distinct_structures": len({frozenset(count.items()) for count in counts}) / len(counts),
        "root_agreement": modal_share([estimator.tree_.feature[0] for estimator in estimators]),
        "path_agreement": statistics.fmean(map(modal_share, by_row)),
        "pairwise_path_agreement": statistics.fmean(map(pair_share, by_row)),
    }


def jackknife(measure, items):
    values = [measure(items[:i] + items[i + 1 :]) for i in range(len(items))]
    return math.sqrt((len(items) - 1) * statistics.pvariance(values))


def meets(condition, value, known):
    """``known`` holds the categories that the model has seen in this column."""
    if pd.isna(value):
        return condition["missing"]
    if condition["bounds"] is None:
        return value in condition["categories"] if value in known else condition["unknown"]
    return any(
        (bound["lower"] is None or bound["lower"] < value)
        and (bound["upper"] is None or value <= bound["upper"])
        for bound in condition["bounds"]
    )


def assert_explained_as(report, expected):
    """``expected`` has the library's leaves for each tree, its predictions and probabilities."""
    rows = report["rows"]
    leaves = [[tree["leaf"] for tree in row["trees"]] for row in rows]
    assert [list(tree) for tree in zip(*leaves, strict=True)] == expected["leaves"]
    for row, prediction in zip(rows, expected["predictions"], strict=True):
        assert type(row["prediction"]) is type(prediction)
        close = (
            pytest.approx(prediction, rel=1e-6, abs=1e-6)
            if isinstance(prediction, float)
            else prediction
        )
        assert row["prediction"] == close
    for row, probabilities in zip(
        rows, expected.get("probabilities", [None] * len(rows)), strict=True
    ):
        assert row["probabilities"] == pytest.approx(probabilities, abs=1e-6)
