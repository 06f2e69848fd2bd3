"""Trees made by a recipe, against scikit-learn's own trees and a plain booster."""

from zlib import crc32

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from treeaudit_core.reading.state import Live
from treeaudit_core.refit import CannotRefit, template_of
from treeaudit_core.refit.growing import TreeSettings, grow, sort_columns
from treeaudit_core.refit.recipes import Recipe, Teacher, fit_by_recipe
from treeaudit_core.refit.recipes.growth import first_leaves
from treeaudit_core.refit.recipes.teacher import bin_sample, soft_targets

TEACHER = Teacher(rounds=30, depth=2, learning_rate=0.2, column_share=0.6)


def table(seed, size=400):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(size, 4)).round(2), columns=list("abcd"))
    return X, (X["a"] - X["b"] + X["c"] / 2 + rng.normal(size=size) > 0).to_numpy(int)


def made(X, y, weights=None, **settings):
    kind = DecisionTreeRegressor if y.dtype == float else DecisionTreeClassifier
    return fit_by_recipe(kind(), Recipe(**{"max_leaves": 8} | settings), X, y, weights)


def used(tree):
    return set(tree.feature_names_in_[tree.tree_.feature[tree.tree_.feature >= 0]])


@pytest.mark.parametrize("seed", range(4))
def test_without_a_teacher_it_is_the_tree_that_its_settings_give(seed):
    X, y = table(seed)
    X.loc[::9, "a"] = np.nan
    weights = np.random.default_rng(seed).uniform(0.5, 2, len(y))
    ours = made(X, y + X["d"].to_numpy() if seed % 2 else y, weights, min_leaf_share=0.03)
    theirs = type(ours)(**ours.get_params()).fit(X, y + X["d"] if seed % 2 else y, weights)
    assert ours.get_depth() == theirs.get_depth()
    assert ours.apply(X).tolist() == theirs.apply(X).tolist()
    for name in ("value", "n_node_samples", "weighted_n_node_samples", "impurity"):
        assert getattr(ours.tree_, name) == pytest.approx(getattr(theirs.tree_, name))


@pytest.mark.parametrize("leaves", [2, 5, 11])
def test_a_small_tree_is_the_start_of_a_larger_one(leaves):
    X, y = table(0)
    arguments = sort_columns(X.to_numpy().T), np.eye(2)[y], np.ones(len(y), int)
    small, large = (
        grow(*arguments, TreeSettings(max_leaf_nodes=size, monotonic_cst=[1, 0, 0, 0]))
        for size in (leaves, 16)
    )
    cut = first_leaves(large, leaves).nodes
    for name in ("left", "right", "feature", "samples", "values"):
        assert np.array_equal(getattr(cut, name), getattr(small.nodes, name))


def plain_booster(X, wanted, rounds, rate, link, places=None):
    """Stumps, by trying every cut with missing values on either side.

    With ``places``, a column offers only the cut that is nearest to its quantile for the round.
    """
    mean = wanted.mean()
    margin = np.full(len(X), mean if link is None else np.log(mean / (1 - mean)))

    def values(at, turn, hessian):
        column, every = X[:, at], np.unique(X[~np.isnan(X[:, at]), at])
        if places is None:
            return every
        left = np.array([hessian[column <= value].sum() for value in every])
        return every[[np.abs(left[:-1] / left[-1] - places[at][turn]).argmin()]]

    for turn in range(rounds):
        fitted = margin if link is None else link(margin)
        residual = wanted - fitted
        hessian = np.ones(len(X)) if link is None else fitted * (1 - fitted)
        cuts = [
            (column <= value) | (np.isnan(column) & missing_left)
            for at, column in enumerate(X.T)
            for value in values(at, turn, hessian)
            for missing_left in (False, True)
        ]
        steps = [
            np.where(left, *(residual[s].sum() / (hessian[s].sum() + 1) for s in (left, ~left)))
            for left in cuts
        ]
        margin = margin + rate * max(steps, key=residual.dot)
    return margin if link is None else link(margin)


@pytest.mark.parametrize("random_cuts", [False, True])
@pytest.mark.parametrize("classifies", [True, False])
def test_the_teacher_is_a_newton_booster_on_the_drawn_rows(classifies, random_cuts):
    rng = np.random.default_rng(1)
    X = np.column_stack(
        [rng.choice([1, 2, 3, 9, np.nan], 200), rng.choice([-2, 0, 0, 0, 0, 1], 200)]
    )
    y = np.nan_to_num(X[:, 0], nan=-2) / 4 + X[:, 1] + rng.normal(size=200)
    y = (y > 0).astype(int) if classifies else y
    rows = rng.integers(200, size=200)
    sample = bin_sample(sort_columns(X.T), np.arange(2), np.bincount(rows, minlength=200), None)
    teacher = Teacher(
        rounds=8, depth=1, learning_rate=0.3, column_share=1.0, random_cuts=random_cuts
    )
    distilled = soft_targets(teacher, sample, np.eye(2)[y] if classifies else y, "ab").targets[rows]
    link = (lambda margin: 1 / (1 + np.exp(-margin))) if classifies else None
    places = [np.random.RandomState(crc32(name)).rand(8, 2)[:, 1] for name in (b"a", b"b")]
    expected = plain_booster(X[rows], y[rows], 8, 0.3, link, places if random_cuts else None)
    assert (distilled[:, 1] if classifies else distilled) == pytest.approx(expected, abs=1e-5)


def test_a_fully_platt_scaled_teacher_is_a_logistic_regression_on_its_own_margin():
    X, y = table(6)
    sample = bin_sample(sort_columns(X.to_numpy().T), np.arange(4), np.ones(len(y), int), None)
    teachers = (TEACHER.model_copy(update={"stretch": share}) for share in (0.0, 1.0))
    plain, scaled = (soft_targets(t, sample, np.eye(2)[y], "abcd").targets[:, 1] for t in teachers)
    margin = np.log(plain / (1 - plain))[:, None]
    expected = LogisticRegression(C=1e9).fit(margin, y).predict_proba(margin)[:, 1]
    assert scaled == pytest.approx(expected, abs=1e-3)


def test_random_cuts_go_with_their_columns():
    X, y = table(7)
    teacher = TEACHER.model_copy(update={"random_cuts": True})
    one, other = (made(own, y, teacher=teacher).predict_proba(own) for own in (X, X[[*"dcba"]]))
    assert one == pytest.approx(other)


@pytest.mark.parametrize("random_cuts", [False, True])
def test_a_distilled_tree_counts_real_rows_and_ignores_their_order(random_cuts):
    teacher = TEACHER.model_copy(update={"random_cuts": random_cuts})
    X, y = table(2)
    y = y + (X["d"] > 1).to_numpy()
    tree, order = made(X, y, teacher=teacher), np.random.default_rng(0).permutation(len(y))
    assert tree.tree_.n_node_samples.tolist() == tree.decision_path(X).sum(axis=0).tolist()[0]
    assert tree.predict_proba(X).sum(axis=1) == pytest.approx(1)
    again = made(X.iloc[order], y[order], teacher=teacher)
    assert np.array_equal(again.predict_proba(X), tree.predict_proba(X))


def test_of_two_substitutes_the_first_is_kept():
    X, y = table(3)
    X["d"] = X["a"] * 3 + np.random.default_rng(0).normal(0, 0.2, len(y))
    assert "d" in used(made(X, y, teacher=TEACHER, max_leaves=16))
    assert used(made(X, y, teacher=TEACHER, max_leaves=16, drop_substitutes=True)) == {*"abc"}
    assert used(made(X, y, teacher=TEACHER, drop_substitutes=True, max_columns=2)) == {*"ab"}


def test_a_forbidden_column_reaches_neither_tree_nor_teacher():
    X, y = table(4)
    trees = [made(own, y, teacher=TEACHER, forbidden_features=["A"]) for own in (X, X.assign(a=y))]
    assert "a" not in used(trees[0])
    assert np.array_equal(*(tree.predict_proba(X) for tree in trees))
    assert used(made(X, y, allowed_features=["b", "c"])) == {*"bc"}


def test_weights_that_leave_no_row_are_refused():
    with pytest.raises(ValueError, match="any weight"):
        made(*table(5), class_weight=[0.0, 0.0])


def test_the_record_counts_only_for_the_tree_that_it_was_made_for():
    X, y = table(5)
    tree = made(X, y, teacher=TEACHER)
    assert template_of(Live(tree)).recipe == Recipe(max_leaves=8, teacher=TEACHER)
    assert template_of(Live(tree.fit(X, y))).recipe is None


@pytest.mark.parametrize(
    "change",
    [
        {"version": 2},
        {"max_leaves": 10**9},
        {"min_leaf_share": float("nan")},
        {"teacher": TEACHER.model_dump() | {"rounds": 10**9}},
        {"teacher": "sklearn.svm.SVC"},
        {"unheard_of": 1},
    ],
)
def test_a_wrong_record_is_refused_by_its_place(change):
    tree = made(*table(5))
    tree.treeaudit_recipe_ |= change
    with pytest.raises(CannotRefit, match=f"recipe in its file is wrong at .{next(iter(change))}"):
        template_of(Live(tree))
