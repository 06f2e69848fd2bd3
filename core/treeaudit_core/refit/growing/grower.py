"""One tree from sorted columns and the number of times that each row was drawn."""

import math
import platform
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Floats, Ints
from ...model.trees import LEAF, Nodes
from ..generator import seeded_generator
from . import loops
from .loops import COUNT, EPSILON, FIRST, SECOND, WEIGHT
from .pruning import prune
from .sorted_columns import SortedColumns

CRITERIA = {
    "gini": loops.GINI,
    "entropy": loops.ENTROPY,
    "log_loss": loops.ENTROPY,
    "squared_error": loops.SQUARED_ERROR,
}
# Elsewhere scikit-learn's compiler may fuse a multiplication with an addition, and its C++
# library may order equal nodes of a heap in another way.
_SAME_ARITHMETIC = sys.platform == "linux" and platform.machine() == "x86_64"
_FIRST_SPANS = 2**20  # room for this many, unless the tree turns out to need more


@dataclass(frozen=True)
class TreeSettings:
    """scikit-learn's parameters, with its meanings. They are taken to be valid."""

    criterion: str = "gini"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: Sequence[int] | None = None  # for every column, chosen or not


class GrownTree(NamedTuple):
    nodes: Nodes  # numbered as scikit-learn numbers them
    impurity: Floats
    has_close_call: bool  # whether sums in another order could have given another tree


def tree_seed(random_state: int) -> int:
    """What a scikit-learn tree with this ``random_state`` starts its own generator from."""
    return int(seeded_generator(random_state).randint(0, 2**31 - 1))


def grow(
    table: SortedColumns,
    targets: Floats,
    counts: Ints,
    settings: TreeSettings,
    *,
    weights: Floats | None = None,
    columns: Ints | None = None,
    seed: int = 1,
) -> GrownTree:
    """The tree that scikit-learn fits on these ``columns``, with each row ``counts`` times.

    ``targets`` has a number for each row or, to classify, each row's probability of each class.
    Some drawn row must have a positive weight. ``seed`` breaks ties: see ``tree_seed``.

    If ``sums_are_exact``, the tree is the library's to the last bit. Otherwise its values may
    differ by rounding, and its splits are the library's unless it ``has_close_call``.
    """
    chosen = np.arange(len(table.rest)) if columns is None else np.asarray(columns, np.int64)
    drawn = np.flatnonzero(counts if weights is None else counts * weights)
    sums = _row_sums(targets, counts, weights, drawn)
    rules = _rules(settings, int(counts.sum()), float(sums[:, WEIGHT].sum()), len(chosen))
    monotone = np.zeros(len(chosen), np.int64)
    if settings.monotonic_cst is not None:  # the loops bound the first class, and not the second
        monotone += np.asarray(settings.monotonic_cst, np.int64)[chosen]
        monotone *= 1 if targets.ndim == 1 else -1

    most_leaves = min(len(drawn), 2 ** min(rules.max_depth, 40), rules.max_leaves or len(drawn))
    most_leaves = min(most_leaves, int(counts.sum()) // rules.min_leaf + 1)
    most_slots = 1 + (most_leaves if rules.max_leaves else min(most_leaves, rules.max_depth))
    numbers = np.full(len(counts), -1, np.int32)
    numbers[drawn] = np.arange(len(drawn), dtype=np.int32)
    size, slots = 0, min(most_slots, _FIRST_SPANS // len(chosen) + 2)
    while not size:
        nodes, totals = (
            np.zeros(2 * most_leaves, loops.NODE),
            np.empty((2 * most_leaves, sums.shape[1])),
        )
        work = _workspace(table, chosen, numbers, sums.copy(), monotone, slots, seed)
        size = loops.grow_nodes(work, rules, nodes, totals, np.zeros((4, len(nodes)), np.int64))
        slots = min(4 * slots, most_slots)

    tree = _finished(nodes[:size], totals[:size], targets, chosen, settings)
    # A side's weight is found by subtraction, in which a very light row can be lost.
    is_lost = sums[:, WEIGHT].min() < 16 * EPSILON * totals[0, COUNT] * totals[0, WEIGHT]
    return tree._replace(has_close_call=bool(tree.has_close_call or is_lost or monotone.any()))


def sums_are_exact(targets: Floats, weights: Floats | None, n_drawn: int) -> bool:
    """Whether no sum over a sample is rounded, so that the order of adding cannot matter.

    That holds for whole numbers, halves, quarters and so on, unless they are very large.
    """
    span = _span(targets) ** (2 if targets.ndim == 1 else 1)
    span *= 1.0 if weights is None else _span(weights)
    return _SAME_ARITHMETIC and span * n_drawn < 2**53


def _span(values: Floats) -> float:
    """The largest value, in units of a power of two that divides them all."""
    largest = max(float(np.abs(values).max()), 1.0)
    for unit in (1.0, 2.0**-4, 2.0**-10):
        if largest < 2**53 and (np.rint(scaled := values / unit) == scaled).all():
            return largest / unit
    return math.inf


def _row_sums(targets: Floats, counts: Ints, weights: Floats | None, drawn: Ints) -> Floats:
    own = targets.take(drawn, axis=0)
    sums = np.zeros((len(drawn), FIRST + (2 if own.ndim == 1 else max(own.shape[1], 2))))
    sums[:, COUNT] = weight = counts[drawn]
    sums[:, WEIGHT] = weight = weight if weights is None else weight * weights[drawn]
    if own.ndim == 1:
        sums[:, FIRST] = weight * own
        sums[:, SECOND] = sums[:, FIRST] * own
    else:
        for k in range(own.shape[1]):
            sums[:, FIRST + k] = weight * own[:, k]
    return sums


def _rules(settings: TreeSettings, n_rows: int, weight: float, n_columns: int) -> loops.Rules:
    def in_rows(limit: float) -> int:
        return (
            min(int(limit), n_rows + 1)
            if isinstance(limit, Integral)
            else math.ceil(limit * n_rows)
        )

    share = settings.max_features
    if isinstance(share, str):
        max_features = int(np.sqrt(n_columns) if share == "sqrt" else np.log2(n_columns))
    elif share is None:
        max_features = n_columns
    else:
        max_features = int(share if isinstance(share, Integral) else share * n_columns)
    min_leaf = in_rows(settings.min_samples_leaf)
    return loops.Rules(
        criterion=CRITERIA[settings.criterion],
        max_depth=int(min(settings.max_depth or n_rows, n_rows)),
        max_leaves=int(min(settings.max_leaf_nodes or 0, n_rows + 1)),
        max_features=min(max(max_features, 1), n_columns),
        min_split=max(in_rows(settings.min_samples_split), 2 * min_leaf),
        min_leaf=min_leaf,
        min_weight=float(settings.min_weight_fraction_leaf * weight),
        min_decrease=float(settings.min_impurity_decrease),
    )


def _workspace(
    table: SortedColumns,
    chosen: Ints,
    numbers: Ints,
    sums: Floats,
    monotone: Ints,
    slots: int,
    seed: int,
) -> loops.Workspace:
    n_rows, n_columns = len(sums), len(chosen)
    room = int(np.minimum(table.starts[chosen + 1] - table.starts[chosen], n_rows).sum()) + 1
    rows, values = np.empty(room, np.int32), np.empty(room, np.float32)
    spans = np.empty((slots, n_columns, 2), np.int64)
    loops.select_rows(table, chosen, numbers, rows, values, spans[0])
    return loops.Workspace(
        rows=rows,
        values=values,
        rest=table.rest[chosen],
        monotone=monotone,
        spans=spans,
        sums=sums,
        order=np.arange(n_columns),
        constant=np.empty(n_columns, np.int64),
        generator=np.array([seed], np.int64),
        vectors=np.empty((5, sums.shape[1])),
        renumbered=np.empty(n_rows, np.int32),
        spare_rows=np.empty(n_rows + 1, np.int32),
        spare_values=np.empty(n_rows + 1, np.float32),
        spare_sums=np.empty_like(sums),
    )


def _finished(
    nodes: Array, totals: Floats, targets: Floats, chosen: Ints, settings: TreeSettings
) -> GrownTree:
    left, right, is_close = nodes["left"].copy(), nodes["right"].copy(), nodes["is_close"].any()
    if settings.ccp_alpha:
        risk = totals[:, WEIGHT] * nodes["impurity"] / totals[0, WEIGHT]
        kept, left, right, margin = prune(left, right, risk, float(settings.ccp_alpha))
        is_close |= margin <= 4 * nodes["rounding"][0] / totals[0, WEIGHT]
        nodes, totals = nodes[kept], totals[kept]
    width = 1 if targets.ndim == 1 else targets.shape[1]
    values = totals[:, FIRST : FIRST + width] / totals[:, WEIGHT, None]
    if settings.monotonic_cst is not None:
        values[:, 0] = values[:, 0].clip(nodes["lowest"], nodes["highest"])
        values[:, 1:] = 1 - values[:, :1]
    is_leaf = left == LEAF
    if width > 1:  # rounding would also choose between two classes of equal weight
        ranked = np.sort(values[is_leaf])
        is_close |= (ranked[:, -1] - ranked[:, -2]).min() <= 8 * EPSILON * totals[0, COUNT]
    grown = Nodes(
        left=left,
        right=right,
        feature=np.where(is_leaf, LEAF, chosen[nodes["feature"]]),
        threshold=np.where(is_leaf, 0.0, nodes["threshold"]),
        missing_left=(~is_leaf & (nodes["missing_left"] != 0)).view(np.uint8),
        samples=totals[:, COUNT].copy(),
        weight=totals[:, WEIGHT].copy(),
        values=values[:, None, :],
    )
    return GrownTree(grown, nodes["impurity"].copy(), bool(is_close))
