"""The trees of several recipes on one sample, with the work that they have in common done once."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby

import numpy as np

from ...arrays import Floats, Ints
from ...model.features import Feature
from ...model.trees import LEAF
from ..growing import GrownTree, SortedColumns, TreeSettings, grow
from .columns import chosen_features, permitted_features
from .recipe import ClassWeight, Recipe, Teacher
from .teacher import Binned, SoftTargets, bin_sample, soft_targets

MIN_LEAF_ROWS = 5
# A feature that marks fewer rows is left out, so that rare categories cost no time.
_MIN_FEATURE_SHARE = 0.002


class Growth:
    """``base`` has the constraints and class weights, which all of the recipes share.

    ``targets`` has a number for each row of the table, or a 1 in the column of its class.
    """

    def __init__(
        self,
        base: Recipe,
        features: Sequence[Feature],
        table: SortedColumns,
        targets: Floats,
        counts: Ints,
        weights: Floats | None,
    ) -> None:
        self._table, self._targets, self._counts = table, targets, counts
        self._features, self._monotone = features, monotone_signs(base, features)
        self._weights = weights
        if base.class_weight is not None:
            by_class = class_weights(base.class_weight, targets, counts)
            self._weights = by_class if weights is None else by_class * weights
        if self._weights is not None and not (counts * self._weights).any():
            raise ValueError("no row of the sample has any weight")
        permitted = permitted_features(base, features)
        if not len(permitted):
            raise ValueError("no feature is permitted")
        self._columns = _common(table, permitted, counts)
        self._soft_targets: dict[Teacher, SoftTargets] = {}

    def trees(self, recipes: Sequence[Recipe]) -> list[GrownTree]:
        """Neighbours that differ only in size are cut from the largest of them."""
        trees = []
        for _, members in groupby(recipes, lambda one: vars(one) | {"max_leaves": 0}):
            family = list(members)
            largest = self._grow(max(family, key=lambda one: one.max_leaves))
            trees += [first_leaves(largest, one.max_leaves) for one in family]
        return trees

    @cached_property
    def _binned(self) -> Binned:
        return bin_sample(self._table, self._columns, self._counts, self._weights)

    def _grow(self, recipe: Recipe) -> GrownTree:
        targets, columns = self._targets, self._columns
        if teacher := recipe.teacher:
            features = [self._features[column] for column in columns]
            if teacher not in self._soft_targets:
                names = [feature.name for feature in features]
                self._soft_targets[teacher] = soft_targets(teacher, self._binned, targets, names)
            targets, gains = self._soft_targets[teacher]
            columns = columns[chosen_features(recipe, features, self._binned, gains)]
        settings = TreeSettings(
            "squared_error" if targets.ndim == 1 else "gini",
            min_samples_leaf=leaf_rows(recipe, int(self._counts.sum())),
            max_leaf_nodes=recipe.max_leaves,
            min_impurity_decrease=1e-9 * float(targets.var()),  # more than rounding can give
            monotonic_cst=self._monotone,
        )
        return grow(
            self._table, targets, self._counts, settings, weights=self._weights, columns=columns
        )


def _common(table: SortedColumns, columns: Ints, counts: Ints) -> Ints:
    """Those columns that enough drawn rows have a value in, and always at least one."""
    starts, needed = table.starts, _MIN_FEATURE_SHARE * counts.sum()
    listed = np.diff(starts)[columns]
    for place in np.flatnonzero(listed < 20 * needed):  # no sample makes the others rare
        own = slice(starts[columns[place]], starts[columns[place] + 1])
        listed[place] = counts[table.rows[own]].sum()
    return np.compress(listed >= min(needed, listed.max()), columns)


def leaf_rows(recipe: Recipe, n_rows: int) -> int:
    return max(math.ceil(recipe.min_leaf_share * n_rows), MIN_LEAF_ROWS)


def monotone_signs(recipe: Recipe, features: Sequence[Feature]) -> list[int] | None:
    signs = [recipe.monotone.get(feature.name, 0) for feature in features]
    return signs if any(signs) else None


def class_weights(class_weight: ClassWeight, targets: Floats, counts: Ints) -> Floats:
    """For each row. ``targets`` has a 1 in the column of its class."""
    classes = targets.argmax(axis=1)
    if class_weight == "balanced":
        sizes = np.bincount(classes, counts, targets.shape[1])
        return np.asarray((counts.sum() / (np.count_nonzero(sizes) * sizes.clip(1)))[classes])
    return np.asarray(np.array(class_weight)[classes])


def first_leaves(tree: GrownTree, count: int) -> GrownTree:
    """A best-first tree as it was when it had this many leaves. Nodes are in order of birth."""
    size, nodes = 2 * count - 1, tree.nodes
    if size >= len(nodes.left):
        return tree
    is_split = nodes.left[:size] < size
    kept = nodes._replace(
        left=np.where(is_split, nodes.left[:size], LEAF),
        right=np.where(is_split, nodes.right[:size], LEAF),
        feature=np.where(is_split, nodes.feature[:size], LEAF),
        threshold=nodes.threshold[:size],
        missing_left=nodes.missing_left[:size] * is_split,
        samples=nodes.samples[:size],
        weight=nodes.weight[:size],
        values=nodes.values[:size],
    )
    return tree._replace(nodes=kept, impurity=tree.impurity[:size])
