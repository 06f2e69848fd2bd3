"""The submitted model's own steps and wrappers, around trees that have other settings."""

import copy
import math
from collections.abc import Callable
from typing import Any

from ...libraries import package_of
from ...model.constraints import feature_signs
from ...model.features import Column, Feature
from ...model.model import Model
from ...refit.arguments import final_models
from ...refit.parts import is_sampler, parts_of
from ...refit.recipes import Recipe
from ...refit.recipes.columns import permitted_features
from ...refit.refitter import refitter_of
from ...refit.variations import varier_of
from .candidates import Plan
from .inheritance import Step, unwrapped

_ROW_COUNTS = ("min_samples_leaf", "min_samples_split")


def own_estimator(estimator: Any, model: Model, base: Recipe, plan: Plan) -> Any:
    """An unfitted copy of ``estimator``, as ``plan`` changes it. It has no threshold of its own."""
    ruled_out = _ruled_out(model, base)
    names = [feature.name for feature in model.features]
    kept = [at for at, feature in enumerate(model.features) if feature.column not in ruled_out]

    def changed(final: Any) -> list[Step]:
        varier, settings = varier_of(final), dict(plan.settings)
        if ruled_out:
            settings |= varier.on_features(final, names, kept)
        if base.monotone and base.monotone != feature_signs(model):
            settings[varier.monotone] = tuple(base.monotone.get(names[at], 0) for at in kept)
        if plan.class_weight and model.classes:
            keys = varier.class_keys(final, model.classes[0])
            settings["class_weight"] = dict(zip(keys, plan.class_weight, strict=True))
        if plan.champion_weight and model.classes:
            settings |= _for_soft_targets(final, len(model.classes[0]), bool(base.class_weight))
        selection = [("selection", _selection(model, plan.max_features))] * bool(plan.max_features)
        return [*selection, ("model", varier.changed(final, settings) if settings else final)]

    estimator = copy.deepcopy(estimator)
    estimator = _rebuilt(estimator, final_models(estimator), changed)
    if ruled_out:
        estimator = _without(estimator, model, ruled_out)
    for part in list(parts_of(estimator)):
        if plan.champion_weight and hasattr(part, "steps"):  # the champion knows no made-up rows
            part.steps = [step for step in part.steps if not is_sampler(step[1])]
        draws = getattr(part, "shuffle", True) and not refitter_of(package_of(part))
        if draws and getattr(part, "random_state", 0) is None:
            part.random_state = 0  # so that an audit of the file can repeat it
    return estimator


def pipeline_of(steps: list[Step]) -> Any:
    from sklearn.pipeline import Pipeline

    return Pipeline(_named_apart(steps)) if len(steps) > 1 else steps[0][1]


def _named_apart(steps: list[Step]) -> list[Step]:
    named: dict[str, Any] = {}
    for name, step in steps:  # nested pipelines may use a name twice
        named[f"{name}{len(named)}" if name in named else name] = step
    return list(named.items())


def _rebuilt(estimator: Any, finals: list[Any], changed: Callable[[Any], list[Step]]) -> Any:
    def is_final(part: Any) -> bool:
        return any(part is one for one in finals)

    def rebuilt(part: Any) -> Any:
        return part if isinstance(part, str) else _rebuilt(part, finals, changed)

    if is_final(estimator):
        return pipeline_of(changed(estimator))
    if "ThresholdClassifier" in type(estimator).__name__:
        return rebuilt(estimator.estimator)
    if hasattr(estimator, "steps"):
        *steps, (name, last) = estimator.steps
        *added, (_, last) = changed(last) if is_final(last) else [(name, rebuilt(last))]
        estimator.steps = _named_apart([*steps, *added, (name, last)])
    elif hasattr(estimator, "estimators"):
        estimator.estimators = [(name, rebuilt(member)) for name, member in estimator.estimators]
    else:
        name = "regressor" if hasattr(estimator, "regressor") else "estimator"
        setattr(estimator, name, rebuilt(getattr(estimator, name)))
    return estimator


def _for_soft_targets(final: Any, n_classes: int, has_class_weights: bool) -> dict[str, Any]:
    """Each row comes once for each class, with the class weights already in its weight."""
    varier, refitter, own = (
        varier_of(final),
        refitter_of(package_of(final)),
        final.get_params(False),
    )
    counts = refitter.row_counts if refitter else _ROW_COUNTS
    settings = {name: own[name] * n_classes for name in counts if isinstance(own.get(name), int)}
    neutral = {**varier.no_row_sampling, **(varier.no_class_weights if has_class_weights else {})}
    is_given = {name for name in neutral if any(alias in own for alias in varier.aliases(name))}
    return settings | {name: value for name, value in neutral.items() if name in is_given}


def _selection(model: Model, count: int | None) -> Any:
    """A step, so that every refit chooses its own features and their instability is measured."""
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
    from sklearn.feature_selection import SelectFromModel

    kind = RandomForestClassifier if model.classes else RandomForestRegressor
    forest = kind(20, max_depth=4, max_features=0.3, random_state=0)
    return SelectFromModel(forest, threshold=-math.inf, max_features=count)


def _ruled_out(model: Model, base: Recipe) -> set[Column]:
    """The raw columns that are not permitted, or from which a forbidden feature is made."""
    raw = [Feature(column.name, column) for column in model.columns]
    kept = {model.columns[at] for at in permitted_features(base, raw)}
    named = base.model_copy(update={"allowed_features": None})
    permitted = set(permitted_features(named, model.features).tolist())
    kept -= {one.column for at, one in enumerate(model.features) if at not in permitted}
    return set(model.columns) - kept


def _without(estimator: Any, model: Model, columns: set[Column]) -> Any:
    """It takes the same table, and hands these columns to nothing."""
    from sklearn.compose import ColumnTransformer

    def keys(chosen: list[Column]) -> list[Any]:
        return [column.name if model.has_names else column.position for column in chosen]

    steps, _ = unwrapped(estimator)
    gone = keys([column for column in model.columns if column in columns])
    if steps and isinstance(first := steps[0][1], ColumnTransformer):
        parts = [
            (name, step, [key for key in own if key not in gone] if type(own) is list else own)
            for name, step, own in first.transformers
        ]
        parts = [part for part in parts if part[2] != [] and part[2] not in gone]
        first.transformers = _dropping(parts, gone)
        return estimator
    kept = [("kept", "passthrough", keys([c for c in model.columns if c not in columns]))]
    step = ColumnTransformer(kept, verbose_feature_names_out=False)
    added = "permitted", step.set_output(transform="pandas") if model.has_names else step
    if not hasattr(estimator, "steps"):
        return pipeline_of([added, ("model", estimator)])
    estimator.steps = _named_apart([added, *estimator.steps])
    return estimator


def _dropping(parts: list[Any], gone: list[Any]) -> list[Any]:
    """The parts and one that drops ``gone``, which would otherwise join the remainder."""
    name = "ruled_out"
    while any(name == part[0] for part in parts):
        name += "2"
    return [*parts, (name, "drop", gone)]
