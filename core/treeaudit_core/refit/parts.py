"""The objects of which an unfitted estimator is made."""

from collections.abc import Iterator
from typing import Any


def parts_of(value: Any) -> Iterator[Any]:
    """An estimator, and every step, member and splitter inside it."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from parts_of(item)
    elif not isinstance(value, type | str) and (
        hasattr(value, "get_params") or hasattr(value, "get_n_splits")
    ):
        yield value
        yield from parts_of([item for name, item in vars(value).items() if name[0] != "_"])


def is_sampler(step: Any) -> bool:
    return hasattr(step, "fit_resample") and not hasattr(step, "steps")
