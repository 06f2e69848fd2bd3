"""The candidates' fits. Each is a plan and a sample, for the backends of an audit's refits."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any

from ...limits import Budget, Limits
from ...model.decision import Thresholded
from ...model.model import Model
from ...options import Resources, RetrainingOptions
from ...reading.estimators.untested import RECIPE
from ...reading.state import Live
from ...refit import CannotRefit, Resampler, TrainingData
from ...refit.backends import Backend, LibraryBackend, choose_backend
from ...refit.backends.library import explaining_failure
from ...refit.backends.recipes import RecipeBackend
from ...refit.frames import was_given_frame
from ...refit.recipes import Recipe
from ...refit.recipes.champion import ChampionRecipe
from ...refit.resamples import population_of
from ...refit.samples import Sample, WholeTable, sample_seeds
from ...refit.sharing import announce_variant, as_json, share, share_variant
from ...reports.common import Note
from .candidates import Plan
from .own_templates import own_estimator
from .tree_templates import tree_data

Fitted = list[Model | CannotRefit]  # for each sample
_TREES = "trees"  # names the data of all single trees, where a plan's JSON names that of another


class Steps:
    """Progress, against a total that is only an estimate. It never runs back."""

    def __init__(self, resources: Resources) -> None:
        self._progress, self._done, self.total = resources.progress, 0, 1

    def advance(self, *_: int) -> None:
        self._done = min(self._done + 1, self.total - 1)
        if self._progress:
            self._progress(self._done, self.total)

    def finish(self) -> None:
        if self._progress:
            self._progress(self.total, self.total)


class Fitter:
    """``data`` is the submitted model's, and ``base`` what its candidates inherit."""

    def __init__(
        self,
        data: TrainingData,
        base: Recipe,
        options: RetrainingOptions,
        resources: Resources,
        champion_fingerprint: str = "",
    ) -> None:
        self.data, self.base, self.steps = data, base, Steps(resources)
        self.resources = resources.model_copy(update={"progress": self.steps.advance})
        self.whole = WholeTable(population_of(data), next(sample_seeds(options.seed)))
        self.notes: list[Note] = []
        self._options, self._fingerprint = options, champion_fingerprint
        self._limits, self._workers = resources.limits or Limits(), resources.workers
        share(data, self._variant)

    def _variant(self, name: str) -> TrainingData:
        return self._trees if name == _TREES else self.data_of(Plan.model_validate_json(name))

    def data_of(self, plan: Plan) -> TrainingData:
        return share_variant(self.data, as_json(plan), self._derived(plan))

    def _derived(self, plan: Plan) -> TrainingData:
        if plan.recipe:
            return replace(self._trees, template=replace(self._trees.template, recipe=plan.recipe))
        own, recipe = self.data.template, None
        if plan.champion_weight:
            recipe = ChampionRecipe(
                champion_weight=plan.champion_weight,
                champion_fingerprint=self._fingerprint,
                class_weight=self.base.class_weight,
            )
        with explaining_failure():
            estimator = own_estimator(own.estimator, self.data.model, self.base, plan)
        template = replace(
            own, estimator=estimator, tuned=None, recipe=None, champion_recipe=recipe
        )
        return replace(self.data, template=template)

    def resampler(self, plan: Plan | None) -> Resampler:
        """It draws the refits that an audit of this candidate, or of the submitted model, would."""
        data = self.data_of(plan) if plan else self.data
        return Resampler(data, self._options, Budget(self._limits), self.resources)

    def fit_submitted(self, samples: Sequence[Sample]) -> Fitted:
        if self._options.tuning == "repeat" and self.data.tuned:
            return self._all(LibraryBackend(self.data.tuned, self._limits, self._workers), samples)
        return self._all(choose_backend(self.data, self._limits, self._workers), samples)

    def fit(self, plans: Sequence[Plan], samples: Sequence[Sample]) -> Iterator[Fitted]:
        """For each plan in turn. Single trees are grown together, since they share most work."""
        for plan in plans:
            if not plan.recipe:
                announce_variant(self.data, as_json(plan), samples)
        for _, group in groupby(plans, lambda p: [p.recipe.class_weight] if p.recipe else p):
            batch = list(group)
            try:
                fitted = (self._grow if batch[0].recipe else self._own)(batch, samples)
            except CannotRefit as reason:
                fitted = [[reason] * len(samples) for _ in batch]
            yield from fitted

    def estimator(self, plan: Plan, model: Model) -> Any:
        """The candidate as its library's object. ``model`` is its fit on the whole table."""
        if plan.recipe:
            (tree,) = self._grower.whole_trees([plan.recipe])
            fitted = self._grower.as_estimator(plan.recipe, tree)
        else:
            data = self.data_of(plan)
            fitted = LibraryBackend(data, self._limits, 1).fit_estimator(self.whole)
            if recipe := data.template.champion_recipe:
                _at_end(fitted, lambda last: _recording(last, recipe.record(model)))
        # A wrapper would hand on no offsets, so with them `threshold` stays an option.
        if isinstance(rule := model.predictor, Thresholded) and not self._options.offset_column:
            assert model.classes
            label = model.classes[0][rule.positive]
            return _at_end(fitted, lambda last: _at_threshold(last, rule.threshold, label))
        return fitted

    @cached_property
    def _trees(self) -> TrainingData:
        with explaining_failure():
            data, notes = tree_data(self.data, self.base)
        self.notes += notes
        return share_variant(self.data, _TREES, data)

    @cached_property
    def _grower(self) -> RecipeBackend:
        return RecipeBackend(self._trees, self._limits, self._workers)

    def _grow(self, plans: list[Plan], samples: Sequence[Sample]) -> list[Fitted]:
        found: list[Fitted] = [[] for _ in plans]
        recipes = [plan.recipe for plan in plans if plan.recipe]
        with closing(self._grower.fit_each(recipes, samples)) as fits:
            for models in fits:
                for own, model in zip(found, models, strict=True):
                    own.append(model)
                    self.steps.advance()
        return found

    def _own(self, plans: list[Plan], samples: Sequence[Sample]) -> list[Fitted]:
        backends = (LibraryBackend(self.data_of(p), self._limits, self._workers) for p in plans)
        return [self._all(backend, samples) for backend in backends]

    def _all(self, backend: Backend, samples: Sequence[Sample]) -> Fitted:
        found, budget = Fitted(), Budget(self._limits)
        with closing(backend.fit(samples)) as fits:
            for sample, fitted in zip(samples, fits, strict=True):
                if isinstance(fitted, Model):
                    budget.spend("max_nodes", fitted.trees.n_nodes, "Lower `n_refits`")
                elif sample is self.whole:
                    raise fitted
                found.append(fitted)
                self.steps.advance()
        return found


def _at_end(estimator: Any, change: Callable[[Any], Any]) -> Any:
    """Replace the last step of a pipeline, or else the estimator itself."""
    if not hasattr(estimator, "steps"):
        return change(estimator)
    name, last = estimator.steps[-1]
    estimator.steps[-1] = name, _at_end(last, change)
    return estimator


def _recording(fitted: Any, record: dict[str, Any]) -> Any:
    setattr(fitted, RECIPE, record)
    return fitted


def _at_threshold(fitted: Any, threshold: float, label: object) -> Any:
    """As scikit-learn's own fit would leave it, without fitting again."""
    from sklearn.base import clone
    from sklearn.model_selection import FixedThresholdClassifier

    unfitted = fitted
    with suppress(RuntimeError):  # a step of the caller's may not allow it
        unfitted = clone(fitted)
    wrapper = FixedThresholdClassifier(
        unfitted, threshold=threshold, pos_label=label, response_method="predict_proba"
    )
    wrapper.estimator_, wrapper.n_features_in_ = fitted, fitted.n_features_in_
    if was_given_frame(Live(fitted)):
        wrapper.feature_names_in_ = fitted.feature_names_in_
    return wrapper
