"""Minimal cost-complexity pruning, with scikit-learn's order of arithmetic."""

import numpy as np

from ...arrays import Floats, Ints, kernel
from ...model.trees import LEAF


def prune(left: Ints, right: Ints, risk: Floats, alpha: float) -> tuple[Ints, Ints, Ints, float]:
    """The nodes that stay, depth first; their new children; and how near a link came to ``alpha``.

    ``risk`` is each node's impurity times its share of the weight.
    """
    left, right = left.copy(), right.copy()
    parents = np.full(len(left), LEAF)
    splits = np.flatnonzero(left != LEAF)
    parents[left[splits]] = parents[right[splits]] = splits
    n_leaves, branch_risk = np.zeros(len(left), np.int64), np.zeros(len(left))
    margin = _cut_weakest_links(left, right, parents, risk, branch_risk, n_leaves, alpha)
    order, waiting = [], [0]
    while waiting:
        order.append(node := waiting.pop())
        if left[node] != LEAF:
            waiting += [right[node], left[node]]
    numbers = np.full(len(left) + 1, LEAF)  # LEAF, as an index, finds LEAF at the end
    numbers[order] = np.arange(len(order))
    return np.array(order), numbers[left[order]], numbers[right[order]], margin


@kernel()
def _cut_weakest_links(
    left: Ints,
    right: Ints,
    parents: Ints,
    risk: Floats,
    branch_risk: Floats,
    n_leaves: Ints,
    alpha: float,
) -> float:
    for leaf in range(len(left)):
        node = leaf if left[leaf] == LEAF else LEAF
        while node != LEAF:
            branch_risk[node] += risk[leaf]
            n_leaves[node] += 1
            node = parents[node]
    margin = np.inf
    while left[0] != LEAF:
        weakest, least = 0, np.inf
        for node in range(len(left)):
            if node and left[parents[node]] == LEAF:  # parents come first, so a cut spreads down
                left[node] = right[node] = LEAF
            if left[node] != LEAF:
                strength = (risk[node] - branch_risk[node]) / (n_leaves[node] - 1)
                if strength < least:
                    weakest, least = node, strength
        margin = min(margin, abs(least - alpha))
        if alpha < least:
            break
        left[weakest] = right[weakest] = LEAF
        node = parents[weakest]
        while node != LEAF:
            n_leaves[node] -= n_leaves[weakest] - 1
            branch_risk[node] += risk[weakest] - branch_risk[weakest]
            node = parents[node]
    return margin
