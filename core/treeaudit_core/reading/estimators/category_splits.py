"""scikit-learn's splits on categories, as the sets of codes that they send left."""

import numpy as np

from ...arrays import Array, Ints, kernel
from ...limits import Budget
from ...model.trees import CategorySets

NUMERIC, BITSET, HASH = 0, 1, 2  # the values of a node's split_kind


def bit_positions(words: Array) -> Ints:
    return np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"))


def bitset_splits(splits: Ints, bitsets: Array) -> CategorySets:
    """``bitsets`` has a row of 32-bit words for each of ``splits``."""
    rows, codes = np.divmod(bit_positions(bitsets.ravel()), 32 * bitsets.shape[1])
    return CategorySets(splits, splits[rows] << 32 | codes)


def hash_splits(splits: Ints, nodes: Array, n_categories: Ints, budget: Budget) -> CategorySets:
    """Extra trees store a seed, and send a code left if its hash is odd.

    Only the codes that can reach a split are listed. Each earlier split on the feature halves them,
    which keeps the sets small even for a column of thousands of categories.
    """
    sizes = np.zeros(len(nodes), np.int64)
    sizes[splits] = n_categories[nodes["feature"][splits]]
    fields = [nodes[name].astype(np.int64) for name in ("left_child", "right_child", "feature")]
    seeds = nodes["left_cat_bitset"][:, 0].astype(np.int64)
    room = int(sizes.max()) + 16 * len(splits)
    while True:
        budget.spend("max_inflated_bytes", 8 * room)
        keys = np.empty(room, np.int64)
        used = _hash_codes(fields[0], fields[1], fields[2], seeds, sizes, keys)
        if used >= 0:
            return CategorySets(splits, keys[:used][keys[:used] >= 0])
        room *= 2


@kernel()
def _hash_codes(
    left: Ints, right: Ints, feature: Ints, seeds: Ints, sizes: Ints, keys: Ints
) -> int:
    """Write ``node << 32 | code`` for each code that reaches a split, inverted if it goes right.

    Return how many were written, or -1 if ``keys`` is too short. The tree is not yet validated.
    """
    parent = np.full(len(left), -1)
    starts = np.zeros(len(left) + 1, np.int64)
    used = 0
    for node in range(len(left)):
        for child in (left[node], right[node]):
            if node < child < len(left):
                parent[child] = node
        if sizes[node] > 0:
            below, above = node, parent[node]
            while above >= 0 and not (sizes[above] > 0 and feature[above] == feature[node]):
                below, above = above, parent[above]
            first, last = (0, sizes[node]) if above < 0 else (starts[above], starts[above + 1])
            for at in range(first, last):
                code = at
                if above >= 0:
                    if (keys[at] >= 0) != (left[above] == below):
                        continue
                    code = max(keys[at], ~keys[at]) & 0xFFFFFFFF
                if used == len(keys):
                    return -1
                key = node << 32 | code
                keys[used] = key if _mixed(seeds[node] ^ code) & 1 else ~key
                used += 1
        starts[node + 1] = used
    return used


@kernel()
def _mixed(word: int) -> int:
    """Chris Wellons's 32-bit hash lowbias32, which scikit-learn routes by."""
    word = (word ^ word >> 16) * 0x7FEB352D & 0xFFFFFFFF
    word = (word ^ word >> 15) * 0x846CA68B & 0xFFFFFFFF
    return word ^ word >> 16
