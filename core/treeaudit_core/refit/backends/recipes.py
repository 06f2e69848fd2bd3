"""Refits of trees that are made by a recipe."""

from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ...arrays import Floats, Ints
from ...limits import Limits
from ...model.model import Model
from ...model.trees import TreeSource, build_trees
from ..frames import with_whole_numbers
from ..growing import GrownTree
from ..inputs import take_rows
from ..preprocessing import FastSteps, NotCovered
from ..recipes import FittedSteps, Growth, Recipe
from ..samples import Population, Sample, WholeTable
from ..sharing import as_json, compiled_origin, shared
from ..training_data import TrainingData
from .ahead import fitting_ahead
from .library import explaining_failure


class RecipeBackend:
    """It also fits other recipes than the template's.

    Those that are fitted together must have the same constraints and class weights.
    """

    def __init__(self, data: TrainingData, limits: Limits, workers: int) -> None:
        assert data.template.recipe is not None
        self._data, self._limits, self._workers = data, limits, workers
        self._base = data.template.recipe

    def describe(self) -> tuple[str, str]:
        return "recipe", "Each refit followed the recipe that the model's file records."

    def fit(self, samples: Sequence[Sample]) -> Generator[Model, None, None]:
        for (model,) in self.fit_each([self._base], samples):
            yield model

    def fit_each(
        self, recipes: Sequence[Recipe], samples: Sequence[Sample]
    ) -> Generator[list[Model], None, None]:
        """For each sample, a model for each recipe."""
        texts = tuple(map(as_json, recipes)) if self._data.origin else (None,)
        origin = compiled_origin(self._data, len(recipes), kind="recipes", recipes=texts)
        return shared(origin if all(texts) else None, samples, partial(self._fit_here, recipes))

    def _fit_here(
        self, recipes: Sequence[Recipe], samples: Sequence[Sample]
    ) -> Generator[list[Model], None, None]:
        with explaining_failure():
            fast = self._fast_steps
            with fitting_ahead(
                lambda sample: self._fit(recipes, sample, fast), samples, self._data, self._workers
            ) as results:
                yield from results

    def whole_trees(self, recipes: Sequence[Recipe]) -> list[GrownTree]:
        with explaining_failure():
            return self._whole.growth(recipes[0], self._targets, self._data.weights).trees(recipes)

    def as_model(self, tree: GrownTree) -> Model:
        """Of one of ``whole_trees``."""
        return _with_tree(self._whole.model, tree)

    def as_estimator(self, recipe: Recipe, tree: GrownTree) -> Any:
        """Of one of ``whole_trees``."""
        return self._whole.with_tree(recipe, tree)

    @cached_property
    def _targets(self) -> Floats:
        classes = self._data.classes
        if classes is None:
            return np.ascontiguousarray(self._data.labels, np.float64)
        positions = np.unique(np.asarray(self._data.labels), return_inverse=True)[1]
        return np.eye(positions.max() + 1)[positions]

    @cached_property
    def _whole(self) -> FittedSteps:
        return self._library_steps(np.arange(self._data.table.n_rows))

    @cached_property
    def _fast_steps(self) -> FastSteps | None:
        fitted, whole = self._whole.estimator, WholeTable(Population(self._data.table.n_rows), 0)
        try:
            return FastSteps(self._data, fitted, whole)
        except NotCovered:
            return None

    def _library_steps(self, rows: Ints) -> FittedSteps:
        data, estimator = self._data, self._data.template.estimator
        assert data.labels is not None
        inputs = take_rows(data.inputs, rows)
        inputs = with_whole_numbers(estimator, inputs)
        return FittedSteps(estimator, inputs, data.labels[rows], self._limits)

    def _fit(
        self, recipes: Sequence[Recipe], sample: Sample, fast: FastSteps | None
    ) -> list[Model]:
        if isinstance(sample, WholeTable):
            return list(map(self.as_model, self.whole_trees(recipes)))
        features, growth = self._growth(recipes[0], sample.rows(), fast)
        blank = replace(self._whole.model, features=features)
        return [_with_tree(blank, tree) for tree in growth.trees(recipes)]

    def _growth(self, base: Recipe, rows: Ints, fast: FastSteps | None) -> tuple[Any, Growth]:
        targets, weights = self._targets, self._data.weights
        if fast:
            with suppress(NotCovered):
                counts = np.bincount(rows, minlength=len(targets))
                features, table, _ = fast.fit_rows(rows, counts)
                return features, Growth(base, features, table, targets, counts, weights)
        steps, drawn = self._library_steps(rows), None if weights is None else weights[rows]
        return steps.model.features, steps.growth(base, targets[rows], drawn)


def _with_tree(blank: Model, tree: GrownTree) -> Model:
    nodes, every = tree.nodes, np.arange(len(blank.features))
    source = TreeSource(len(nodes.left), nodes.values.shape[1:], lambda: nodes, every)
    return replace(blank, trees=build_trees([source], bool(blank.classes)))
