"""Small single trees that are fed and read alike, put end to end as a forest's are.

A call of a compiled loop costs more than the work on one small tree, and while calls are short a
second thread spends its time waiting for the interpreter.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from ..model.decision import Thresholded
from ..model.model import Model
from ..model.trees import join_trees
from ..reading.estimators.cart import LeafMean

_SMALL_NODES = 2**10  # a stack is a copy, which larger trees would not repay
_MOST_TREES = 64


class Stack(NamedTuple):
    """One model as it is, or several single trees as the trees of ``model``."""

    places: slice  # among all the models
    model: Model

    @property
    def size(self) -> int:
        return int(self.places.stop - self.places.start)


def stacked(models: Sequence[Model], most: int = _MOST_TREES) -> Iterator[Stack]:
    """In order. The first model stays alone, since the others are often compared with it."""
    step = max(min(most, _MOST_TREES), 1)
    for _, alike in groupby(range(len(models)), lambda at: _likeness(models, at)):
        places = list(alike)
        for first in places[::step]:
            own = slice(first, min(first + step, places[-1] + 1))
            model, *others = models[own]
            if others:
                model = replace(model, trees=join_trees([one.trees for one in models[own]]))
            yield Stack(own, model)


def _likeness(models: Sequence[Model], at: int) -> object:
    """Equal for models that can share a stack."""
    model, predictor = models[at], models[at].predictor
    scorer = predictor.inner if isinstance(predictor, Thresholded) else predictor
    is_small = len(model.trees) == 1 and model.trees.n_nodes <= _SMALL_NODES
    if at and is_small and isinstance(scorer, LeafMean):
        return model.features, model.columns, model.classes, predictor
    return at
