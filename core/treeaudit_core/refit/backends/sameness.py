"""Whether two fits gave the same model."""

import numpy as np

from ...model.features import Feature
from ...model.model import Model

_EXACT = ("children", "feature", "threshold", "missing_left", "samples")
_ROUNDING = 1e-9


def same_models(ours: Model, theirs: Model) -> bool:
    """The same features and splits exactly, and the same weights and values up to rounding."""
    a, b = ours.trees, theirs.trees
    return (
        ours.classes == theirs.classes
        and all(np.array_equal(getattr(a, name), getattr(b, name)) for name in _EXACT)
        and all(
            np.abs(x - y).max() <= _ROUNDING * np.abs(y).max()
            for x, y in ((a.weight, b.weight), (a.values, b.values))
        )
        and _described(ours.features) == _described(theirs.features)
    )


def _described(features: tuple[Feature, ...]) -> list[object]:
    numbers: dict[object, int] = {}  # one-hot columns share their encoder, which may be large
    chains = [
        (name, column, [numbers.setdefault(one, len(numbers)) for one in operations])
        for name, column, operations in features
    ]
    return [chains, [(type(one), repr(one)) for one in numbers]]
