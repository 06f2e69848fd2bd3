"""Shapley values straight from their definition, and reasons ranked from them."""

from itertools import combinations
from math import comb

import numpy as np


def expected_value(tree, values, row, known, node=0):
    """Follow the row at splits on a known feature, and otherwise go both ways by weight."""
    left, right = tree.children_left[node], tree.children_right[node]
    if left < 0:
        return values[node]
    if tree.feature[node] in known:
        value = np.float32(row[tree.feature[node]])
        is_missing = np.isnan(value)
        goes_left = tree.missing_go_to_left[node] if is_missing else value <= tree.threshold[node]
        return expected_value(tree, values, row, known, left if goes_left else right)
    weights = tree.weighted_n_node_samples[[left, right]]
    sides = [expected_value(tree, values, row, known, child) for child in (left, right)]
    return np.average(sides, weights=weights)


def shapley_values(tree, values, row):
    """For a scikit-learn ``tree_`` with these node values, over every subset of the features."""
    width = len(row)
    worth = {
        frozenset(known): expected_value(tree, values, row, known)
        for size in range(width + 1)
        for known in combinations(range(width), size)
    }
    return np.array(
        [
            sum(
                (worth[known | {j}] - worth[known]) / (width * comb(width - 1, len(known)))
                for known in worth
                if j not in known
            )
            for j in range(width)
        ]
    )


def strongest(pushes, count):
    """The positions of the largest positive values."""
    return [j for j in np.argsort(-pushes.round(10), kind="stable")[:count] if pushes[j] > 1e-10]


def as_array(report, names):
    """The contributions of a report's rows, with 0 for a column that is left out."""
    return np.array([[row["contributions"].get(n, 0) for n in names] for row in report["rows"]])


def totals(report):
    return np.array([r["base_value"] + sum(r["contributions"].values()) for r in report["rows"]])
