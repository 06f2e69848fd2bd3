"""Find the rows that are alike, so that a score is worked out once for each kind of row."""

import numpy as np

from ..arrays import Array, Floats, Ints, kernel

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, as in Fibonacci hashing


def pool_rows(keys: Ints, numbers: Floats) -> tuple[Ints, Ints]:
    """Each row's pool and each pool's first row. A pool has one key and one row of ``numbers``.

    np.unique would do, but it sorts, which is the cost that pooling is meant to save.
    """
    bits = np.ascontiguousarray(numbers, np.float64).view(np.uint64)
    pools, firsts = np.empty((2, len(keys)), np.int64)
    count = _pool(keys.astype(np.uint64), bits, len(keys).bit_length() + 1, pools, firsts)
    return pools, firsts[:count]


@kernel()
def _pool(keys: Array, bits: Array, log_slots: int, pools: Ints, firsts: Ints) -> int:
    slots, count = np.full(1 << log_slots, -1, np.int32), 0  # at most half of them get a pool
    for row in range(len(keys)):
        mixed = keys[row] * _MIXER
        for column in range(bits.shape[1]):
            mixed = (mixed ^ (mixed >> np.uint64(32)) ^ bits[row, column]) * _MIXER
        slot = np.int64(mixed >> np.uint64(64 - log_slots))
        while slots[slot] >= 0:
            first = firsts[slots[slot]]
            is_same = keys[first] == keys[row]
            for column in range(bits.shape[1]):
                is_same &= bits[first, column] == bits[row, column]
            if is_same:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], firsts[count] = count, row
            count += 1
        pools[row] = slots[slot]
    return count
