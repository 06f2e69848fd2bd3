"""The recipes that are tried. docs/stabilize.md says what else was measured, and left out."""

import math
from typing import NamedTuple

from ...refit.recipes import MOST_LEAVES, Recipe, Teacher

_SMALL = Teacher(rounds=40, depth=2, learning_rate=0.1, column_share=0.4, stretch=0.5)
_LARGE = Teacher(rounds=40, depth=3, learning_rate=0.2, column_share=0.6, stretch=0.5)
_READABLE = 64  # the most leaves, unless `max_rules` asks for more
_FEW_COLUMNS = 4
# A smaller tree is often steady on one table by luck, and then ranks new rows worse than promised.
# One is tried only beside a small model, or under `max_rules`.
_SMALLEST = 8
_LEAST_STEP = 1.25  # from one size to the next


class Plan(NamedTuple):
    family: str
    recipe: Recipe


def plans(base: Recipe, n_rules: int, max_rules: int | None) -> list[Plan]:
    """``n_rules`` is the submitted model's size. No candidate is larger."""
    largest = max(min(n_rules, max_rules or _READABLE, MOST_LEAVES), 2)
    half = min(max(min(n_rules, _READABLE) // 2, _SMALLEST), largest)
    small = _ladder(min(_SMALLEST, max(largest // 2, 2)), half, 4)
    every = sorted({*small, *_ladder(half, largest, 3)})
    families: list[tuple[str, list[int], dict[str, object]]] = [
        ("fitted to the labels", every[:5], {"min_leaf_share": 0.002}),
        (
            "fitted to the labels, with 4% of the rows or more in each",
            small[::2],
            {"min_leaf_share": 0.04},
        ),
        ("taught by a small booster", small, {"teacher": _SMALL, "drop_substitutes": True}),
        (
            f"taught by a small booster, on its {_FEW_COLUMNS} most useful columns",
            small,
            {"teacher": _SMALL, "drop_substitutes": True, "max_columns": _FEW_COLUMNS},
        ),
        (
            "taught by a larger booster",
            every[-5:],
            {"teacher": _LARGE, "drop_substitutes": True, "min_leaf_share": 0.002},
        ),
    ]
    return [
        Plan(family, base.model_copy(update=settings | {"max_leaves": size}))
        for family, sizes, settings in families
        for size in sizes
    ]


def _ladder(low: int, high: int, count: int) -> list[int]:
    """Up to ``count`` sizes, each the same multiple of the one before."""
    steps = min(count - 1, int(math.log(high / low, _LEAST_STEP)))
    return sorted({high, *(round(low * (high / low) ** (step / steps)) for step in range(steps))})
