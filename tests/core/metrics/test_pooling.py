import numpy as np
import pytest

from treeaudit_core.metrics.pooling import pool_rows


@pytest.mark.parametrize("seed", range(40))
def test_rows_share_a_pool_exactly_when_they_are_alike(seed):
    random = np.random.default_rng(seed)
    size, width = random.choice([0, 1, 2, 7, 64, 500]), random.integers(4)
    keys = random.integers(random.choice([1, 3, 1000]), size=size)
    choices = [0.5, np.nextafter(0.5, 1), *random.random(random.choice([0, 300]))]
    numbers = random.choice(choices, (size, width))
    seen, firsts, pools = {}, [], []
    for row, kind in enumerate(zip(keys.tolist(), map(tuple, numbers.tolist()), strict=True)):
        firsts += [] if kind in seen else [row]
        pools.append(seen.setdefault(kind, len(seen)))
    assert [found.tolist() for found in pool_rows(keys, numbers)] == [pools, firsts]
