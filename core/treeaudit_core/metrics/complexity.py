"""How hard is a tree to read? See docs/metrics.md for the formulas and how each misleads."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from ..arrays import Floats, Ints, kernel
from ..model.model import Model
from ..reports.complexity import Complexity, TreeReport

METRICS = (
    "weighted_average_depth",
    "weighted_average_explanation_size",
    "weighted_gini",
    "depth_variance",
    "number_of_features",
    "number_of_rules",
)


class Measured(NamedTuple):
    metrics: Floats  # (trees, METRICS), NaN where undefined
    split_features: list[dict[str, int]]

    def mean(self) -> Complexity:
        means = self.metrics.sum(axis=0) / len(self.metrics)
        return cast(Complexity, dict(zip(METRICS, _with_nulls(means.tolist()), strict=True)))

    def per_tree(self) -> Iterator[TreeReport]:
        for row, splits in zip(self.metrics.tolist(), self.split_features, strict=True):
            values = [*_with_nulls(row[:4]), int(row[4]), int(row[5]), splits]
            yield cast(TreeReport, dict(zip((*METRICS, "split_features"), values, strict=True)))


def _with_nulls(values: list[float]) -> list[Any]:
    return [value if value - value == 0 else None for value in values]


def measure(model: Model, max_depth: int) -> Measured:
    trees, names = model.trees, model.feature_names
    position = {name: index for index, name in enumerate(names)}
    name_of = np.array([position[feature.name] for feature in model.features], np.int32)
    metrics = np.empty((len(trees), len(METRICS)))
    top, ends = _measure(
        trees.starts,
        trees.children,
        trees.feature,
        trees.depth,
        trees.samples,
        trees.weight,
        trees.values,
        trees.classifies,
        name_of,
        min(max_depth, trees.n_nodes),
        metrics,
    )
    pairs, bounds = [(names[name], count) for name, count in top.tolist()], [0, *ends.tolist()]
    return Measured(metrics, [dict(pairs[a:b]) for a, b in pairwise(bounds)])


@kernel()
def _measure(
    starts: Ints,
    children: Ints,
    feature: Ints,
    depth: Ints,
    samples: Floats,
    weight: Floats,
    values: Floats,
    classifies: bool,
    name_of: Ints,
    max_depth: int,
    metrics: Floats,
) -> tuple[Ints, Ints]:
    """One walk of each tree. Returns the top splits as (name, count), and each tree's end."""
    height = depth.max() + 2
    waiting, waiting_test = np.empty(height, np.int32), np.empty(height, np.int32)
    path = np.empty(height, np.int32)  # the (name, side) tests that lead to the current node
    on_path = np.zeros(2 * len(name_of), np.int32)
    last_tree = np.full(len(name_of), -1, np.int32)
    top_count, top_names = np.zeros(len(name_of), np.int32), np.empty(len(name_of), np.int32)
    room = min(len(name_of), 2 ** min(max_depth + 1, 30)) * len(metrics)
    top, ends = np.empty((min(room, len(feature)), 2), np.int32), np.empty(len(metrics), np.int64)
    written = 0
    for tree in range(len(metrics)):
        rows = row_depths = row_tests = mass = impurity = depths = squares = 0.0
        leaves = names = n_top = length = distinct = 0
        waiting[0], n_waiting = starts[tree], 1
        while n_waiting:
            n_waiting -= 1
            node = waiting[n_waiting]
            level = depth[node]
            while length and length >= level:
                length -= 1
                on_path[path[length]] -= 1
                distinct -= on_path[path[length]] == 0
            if level:
                path[length] = test = waiting_test[n_waiting]
                length += 1
                distinct += on_path[test] == 0
                on_path[test] += 1
            if feature[node] >= 0:
                name = name_of[feature[node]]
                names += last_tree[name] != tree
                last_tree[name] = tree
                if level <= max_depth:
                    if not top_count[name]:
                        top_names[n_top] = name
                        n_top += 1
                    top_count[name] += 1
                for side in (1, 0):
                    waiting[n_waiting], waiting_test[n_waiting] = (
                        children[node, side],
                        2 * name + side,
                    )
                    n_waiting += 1
                continue
            leaves += 1
            depths += level
            squares += float(level) * level
            rows += samples[node]
            row_depths += samples[node] * level
            row_tests += samples[node] * distinct
            if classifies:
                purity = 0.0
                for output in range(values.shape[1]):
                    for k in range(values.shape[2]):
                        purity += values[node, output, k] ** 2
                mass += weight[node]
                impurity += weight[node] * max(1 - purity / values.shape[1], 0.0)
        on_path[path[:length]] = 0
        metrics[tree, 0], metrics[tree, 1] = row_depths / rows, row_tests / rows
        metrics[tree, 2] = impurity / mass if mass > 0 else np.nan
        metrics[tree, 3] = max(leaves * squares - depths * depths, 0.0) / leaves / leaves
        metrics[tree, 4], metrics[tree, 5] = names, leaves
        for name in np.sort(top_names[:n_top]):
            top[written, 0], top[written, 1] = name, top_count[name]
            top_count[name] = 0
            written += 1
        ends[tree] = written
    return top[:written], ends
