"""Give each distinct feature sequence one number, so that comparing paths is comparing integers."""

import numpy as np

from ..arrays import Array, Ints, kernel
from ..model.feature_index import FeatureIndex


def number_paths(feature_index: FeatureIndex) -> tuple[list[Ints], int]:
    """For each model, the number of the sequence that leads to each node; and their count."""
    splits = sum(model.trees.n_nodes for model in feature_index.models) // 2
    slots = 1 << (splits + splits // 2).bit_length()
    keys, numbers = np.zeros(slots, np.uint64), np.empty(slots, np.int32)
    count, paths = 1, []
    for model, names in zip(feature_index.models, feature_index.numbers, strict=True):
        trees = model.trees
        paths.append(np.zeros(trees.n_nodes, np.int32))
        count = _intern(trees.children, trees.feature, names, keys, numbers, count, paths[-1])
    return paths, count


@kernel()
def _intern(
    children: Ints, feature: Ints, names: Ints, keys: Array, numbers: Ints, count: int, paths: Ints
) -> int:
    """A trie in a hash table that is never full: from (sequence, feature) to the longer one."""
    for node in range(len(feature)):
        if feature[node] < 0:
            continue
        key = np.uint64(np.int64(paths[node]) << 32 | names[feature[node]] + 1)
        slot = np.int64(key * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(33)) & len(keys) - 1
        while keys[slot] and keys[slot] != key:
            slot = slot + 1 & len(keys) - 1
        if not keys[slot]:
            keys[slot], numbers[slot] = key, count
            count += 1
        paths[children[node, 0]] = paths[children[node, 1]] = numbers[slot]
    return count
