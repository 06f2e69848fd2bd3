"""One numbering of the features of several models, which are matched by name."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints
from .model import Model


class FeatureIndex:
    """Models whose features are numbered alike: equal names, equal numbers."""

    def __init__(self, models: Sequence[Model], by_source: bool) -> None:
        self.models = models
        self.by_source = by_source
        labels = [[model.label(index, by_source) for index in model.used] for model in models]
        self.names = sorted({label for own in labels for label in own})
        number = {name: index for index, name in enumerate(self.names)}
        self.numbers: list[Ints] = []  # per model and feature; the extra last one is a leaf's -1
        for model, own in zip(models, labels, strict=True):
            numbers = np.full(len(model.features) + 1, -1, np.int32)
            numbers[model.used] = [number[label] for label in own]
            self.numbers.append(numbers)

    def split_counts(self, index: int, max_depth: int | None = None) -> tuple[Ints, Floats]:
        """The features of one model, ascending, and its splits on each per tree."""
        trees = self.models[index].trees
        tested = trees.feature if max_depth is None else trees.feature[trees.depth <= max_depth]
        counts = np.bincount(self.numbers[index][tested] + 1)[1:]
        present = counts.nonzero()[0]
        return present, counts[present] / len(trees)

    def roots(self) -> list[int]:
        """Each model's commonest root feature, the first by name in a tie, or -1 for a leaf."""
        return [
            int(np.bincount(numbers[model.trees.feature[model.trees.starts[:-1]]] + 1).argmax()) - 1
            for model, numbers in zip(self.models, self.numbers, strict=True)
        ]
