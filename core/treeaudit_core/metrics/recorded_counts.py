"""What a model's file records of its training rows, set against a table.

Samplers, rows of zero weight and a TargetEncoder's cross-fitting all make the counts differ from
the table's. A refit on the whole table went through them too, so it shows what to expect.
"""

import numpy as np

from ..model.model import Model
from ..predict.routing import REFUSED, first_tree_leaves
from ..reading.tables import Table

_TOLERATED_SHARE = 0.01


def counted_rows(model: Model) -> int | None:
    return int(model.trees.samples[0]) if model.sees_every_row else model.training_rows


def contradictions(model: Model, table: Table, refit: Model | None) -> list[str]:
    """The signs that the model was fitted on another table, each as a clause."""
    signs, counted = [], counted_rows(model)
    if counted is not None and counted not in (table.n_rows, refit and counted_rows(refit)):
        signs.append(f"it has {table.n_rows:,} rows where the model counted {counted:,}")
    if (moved := _moved_share(model, table)) > _TOLERATED_SHARE:
        expected = _moved_share(refit, table) if refit else 0
        if moved > 3 * expected + _TOLERATED_SHARE:
            signs.append(f"{moved:.0%} of its rows would have to change leaves to match the counts")
    return signs


def _moved_share(model: Model, table: Table) -> float:
    """Between the first tree's own counts and those that the table gives it."""
    trees, size = model.trees, int(model.trees.starts[1])
    if not model.sees_every_row or not trees.samples[0]:
        return 0
    leaves = first_tree_leaves(model, table)
    counts = np.bincount(leaves[leaves != REFUSED], minlength=size)
    recorded = np.where(trees.feature[:size] < 0, trees.samples[:size], 0) / trees.samples[0]
    return float(np.abs(counts / table.n_rows - recorded).sum() / 2)


def is_weighted(model: Model) -> bool:
    """Whether the first tree counts some rows for more than others."""
    trees, size = model.trees, int(model.trees.starts[1])
    samples, weights = trees.samples[:size], trees.weight[:size]
    return not np.allclose(weights * samples[0], samples * weights[0], rtol=1e-6)


def has_other_weights(model: Model, refit: Model) -> bool:
    """Only trees that see every row show their weights, and weights can all be scaled alike."""
    if not model.sees_every_row or not refit.sees_every_row:
        return False
    if is_weighted(model) != is_weighted(refit):
        return True
    ours, theirs = model.trees, refit.trees
    is_same_total = np.isclose(ours.weight[0], theirs.weight[0], rtol=1e-6)
    return is_weighted(model) and not is_same_total and not has_same_splits(model, refit)


def has_same_splits(model: Model, refit: Model) -> bool:
    ours, theirs = model.trees, refit.trees
    return np.array_equal(ours.feature, theirs.feature) and np.allclose(
        ours.threshold, theirs.threshold, rtol=1e-6, atol=0, equal_nan=True
    )


def has_other_labels(model: Model, refit: Model) -> bool:
    """A root that sees every row holds the classes' shares or the mean, whatever the seed."""
    if model.is_boosted or not model.sees_every_row or not refit.sees_every_row:
        return False
    ours, theirs = model.trees.values, refit.trees.values
    if ours.shape[1:] != theirs.shape[1:]:
        return True
    # Loose enough for a target that was rounded when the table was saved.
    return not np.allclose(ours[0], theirs[0], rtol=0, atol=1e-4 * np.abs(ours).max())
