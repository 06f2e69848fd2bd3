"""The grower against scikit-learn, on drawn tables that are full of ties."""

import os

import numpy as np
import pytest
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from treeaudit_core.refit.growing import (
    TreeSettings,
    grow,
    grower,
    sort_columns,
    sums_are_exact,
    tree_seed,
)

DRAWS = int(os.environ.get("TREEAUDIT_TEST_DRAWS", 250))


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def drawn_table(rng, size, with_missing):
    makers = [
        lambda: rng.integers(0, 2, size),
        lambda: rng.random(size) < 0.1,
        lambda: rng.integers(-2, 3, size) * (rng.random(size) < 0.4),
        lambda: rng.integers(0, 12, size),
        lambda: rng.normal(size=size),
        lambda: rng.integers(-3, 6, size) * 6e-8,  # closer than scikit-learn cuts
        lambda: 1 + rng.integers(0, 5, size) * 2.0**-23,  # neighbours in float32
        lambda: np.full(size, 3),
    ]
    columns = [pick(rng, *makers)().astype(float) for _ in range(rng.integers(1, 8))]
    columns += [pick(rng, 1 - column, column) for column in columns if rng.random() < 0.2]
    X = np.column_stack(columns)
    if with_missing:
        X[rng.random(X.shape) < rng.choice([0, 0.1, 0.6, 1], X.shape[1])] = np.nan
    return X


def drawn_settings(rng, n_classes, width):
    options = {
        "max_depth": (1, 3, 6),
        "min_samples_split": (5, 20, 0.1),
        "min_samples_leaf": (2, 7, 0.05),
        "min_weight_fraction_leaf": (0.02, 0.125),
        "max_features": (1, 2, 0.5, "sqrt", "log2"),
        "max_leaf_nodes": (2, 5, 12, 1000),
        "min_impurity_decrease": (0.001, 0.01),
        "ccp_alpha": (0.002, 0.02),
    }
    if n_classes <= 2:
        options["monotonic_cst"] = (rng.integers(-1, 2, width).tolist(),)
    settings = {name: pick(rng, *values) for name, values in options.items() if rng.random() < 0.3}
    return settings | {"criterion": pick(rng, "gini", "entropy") if n_classes else "squared_error"}


def both_trees(seed, real_sums):
    """Our tree, the library's, and whether the sums are exact."""
    rng = np.random.default_rng(seed)
    size, n_classes, with_missing = pick(rng, 12, 60, 300), pick(rng, 0, 2, 2, 3, 5), seed % 3 == 0
    X = drawn_table(rng, size, with_missing)
    signal = np.nan_to_num(X[:, 0]) + rng.normal(size=size)
    y = np.rint(signal).astype(int) % n_classes if n_classes else np.rint(signal * 2) / 2
    weights = pick(rng, None, rng.integers(0, 4, size) / 2)
    if real_sums:
        by_class = rng.uniform(0.3, 3, 5)[y] if n_classes else None
        y, weights = y if n_classes else signal + 10, pick(rng, by_class, rng.random(size))
    rows = np.concatenate([rng.integers(0, size, size), np.unique(y, return_index=True)[1][:5]])
    if n_classes:
        classes, y = np.unique(y, return_inverse=True)
        n_classes = len(classes)
    settings = drawn_settings(rng, n_classes, X.shape[1])
    if n_classes == 1:
        settings.pop("monotonic_cst", None)
    kind = DecisionTreeClassifier if n_classes else DecisionTreeRegressor
    inputs = sparse.csr_array(X[rows]) if seed % 3 == 1 else X[rows]
    theirs = kind(**settings, random_state=seed)
    theirs.fit(inputs, y[rows], None if weights is None else weights[rows])
    targets = np.eye(n_classes)[y] if n_classes else y
    counts = np.bincount(rows, minlength=size)
    table, settings = sort_columns(X.T), TreeSettings(**settings)
    ours = grow(table, targets, counts, settings, weights=weights, seed=tree_seed(seed))
    return ours, theirs.tree_, sums_are_exact(targets, weights, len(rows))


def assert_same(ours, theirs, tolerance=0.0, message=""):
    nodes, splits = ours.nodes, theirs.children_left >= 0
    assert nodes.left.tolist() == theirs.children_left.tolist(), message
    assert nodes.right.tolist() == theirs.children_right.tolist(), message
    assert (nodes.feature == theirs.feature)[splits].all(), message
    assert (nodes.threshold == theirs.threshold)[splits].all(), message
    assert (nodes.missing_left == theirs.missing_go_to_left)[splits].all(), message
    assert (nodes.samples == theirs.n_node_samples).all(), message
    for mine, other in [
        (nodes.weight, theirs.weighted_n_node_samples),
        (nodes.values, theirs.value),
        (ours.impurity, theirs.impurity),
    ]:
        assert np.abs(mine - other).max() <= tolerance, message


def test_with_exact_sums_the_tree_is_the_librarys_to_the_last_bit():
    for seed in range(2 * DRAWS):
        ours, theirs, is_exact = both_trees(seed, real_sums=False)
        assert is_exact == grower._SAME_ARITHMETIC
        if is_exact or not ours.has_close_call:
            assert_same(ours, theirs, 0.0 if is_exact else 1e-9, f"seed {seed}")


def test_with_rounded_sums_the_tree_is_the_librarys_unless_it_reports_a_close_call():
    clear = 0
    for seed in range(2 * DRAWS):
        ours, theirs, is_exact = both_trees(seed, real_sums=True)
        assert not is_exact
        if not ours.has_close_call:
            clear += 1
            assert_same(ours, theirs, 1e-9, f"seed {seed}")
    assert clear > DRAWS / 2


@pytest.fixture
def plain():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 5))
    return X, 1 / (1 + np.exp(-X[:, 1] - X[:, 3] * X[:, 4])), np.ones(400, int)


def test_soft_labels_are_each_row_once_for_each_class(plain):
    X, p, counts = plain
    ours = grow(sort_columns(X.T), np.c_[1 - p, p], counts, TreeSettings(max_leaf_nodes=6)).nodes
    theirs = DecisionTreeClassifier(max_leaf_nodes=6)
    theirs.fit(np.r_[X, X], np.repeat([0, 1], 400), np.r_[1 - p, p])
    assert ours.values == pytest.approx(theirs.tree_.value)
    assert (2 * ours.samples == theirs.tree_.n_node_samples).all()


def test_chosen_columns_keep_their_numbers(plain):
    X, p, counts = plain
    chosen, settings = np.array([1, 3, 4]), TreeSettings("squared_error", max_depth=3)
    ours = grow(sort_columns(X.T), p, counts, settings, columns=chosen).nodes
    theirs = DecisionTreeRegressor(max_depth=3).fit(X[:, chosen], p).tree_
    splits = theirs.feature >= 0
    assert ours.feature[splits].tolist() == chosen[theirs.feature[splits]].tolist()


def test_a_tree_that_outgrows_its_first_room_is_grown_again(plain, monkeypatch):
    X, p, counts = plain
    monkeypatch.setattr(grower, "_FIRST_SPANS", 1)
    y = np.rint(p * 8)
    ours = grow(sort_columns(X.T), y, counts, TreeSettings("squared_error"), seed=tree_seed(0))
    if grower._SAME_ARITHMETIC:
        assert_same(ours, DecisionTreeRegressor(random_state=0).fit(X, y).tree_)
    assert not ours.impurity[ours.nodes.left < 0].any()
