"""What every candidate takes over from the submitted model and from the policy."""

from typing import Any, Literal

import numpy as np

from ...model.constraints import feature_signs, slope_of
from ...model.model import Model
from ...policy import Policy
from ...reading.names import plain
from ...reading.tables import Text
from ...refit import TrainingData
from ...refit.parts import is_sampler
from ...refit.recipes import Recipe
from ...refit.variations import varier_of
from ...reports.common import Note, note
from ..study.monotone import demands
from ..study.study import Study

Step = tuple[str, Any]


def inherited(study: Study, policy: Policy | None) -> Recipe:
    """The class weights, monotone constraints and lists of features."""
    data = study.fitting
    assert data is not None
    model, template = data.model, data.template
    steps, chain = unwrapped(template.estimator)
    own = template.recipe or Recipe(
        class_weight=_class_weight(model, steps, chain), monotone=_monotone(model)
    )
    if template.champion_recipe:
        own = own.model_copy(update={"class_weight": template.champion_recipe.class_weight})
    forbidden = policy.forbidden_features if policy else []
    return Recipe(
        class_weight=own.class_weight,
        monotone=own.monotone | _demanded(study, policy),
        forbidden_features=own.forbidden_features + forbidden + _dummies(data, forbidden),
        allowed_features=(policy.allowed_features if policy else None) or own.allowed_features,
    )


def unwrapped(estimator: Any) -> tuple[list[Step], list[Any]]:
    """The steps before the trees, and the models that hold one another, the outermost first."""
    steps, chain = list[Step](), []
    while estimator is not None:
        if hasattr(estimator, "steps"):
            *before, (_, estimator) = estimator.steps
            steps += [(name, step) for name, step in before if step not in (None, "passthrough")]
            continue
        chain.append(estimator)
        settings = vars(estimator)
        members = [one for _, one in settings.get("estimators") or () if not isinstance(one, str)]
        inner = [getattr(estimator, "estimator", None), settings.get("regressor"), *members]
        # A forest holds a blank tree, but the settings are its own.
        is_forest = "Forest" in type(estimator).__name__ or "Trees" in type(estimator).__name__
        estimator = None if is_forest else next((one for one in inner if one is not None), None)
    return steps, chain


def _class_weight(
    model: Model, steps: list[Step], chain: list[Any]
) -> Literal["balanced"] | list[float] | None:
    """So that the candidates' probabilities are on the scale of the submitted model's."""
    if not model.classes or any(type(one).__name__ == "CalibratedClassifierCV" for one in chain):
        return None
    settings = {k: v for one in chain for k, v in one.get_params(False).items() if v is not None}
    varier = varier_of(chain[-1])
    by_class, factor = varier.class_weights(settings)
    if _resamples(steps, chain) or isinstance(by_class, str):
        return "balanced"
    by_class = by_class if isinstance(by_class, dict) else {}
    weights = [
        float(by_class.get(key, 1)) for key in varier.class_keys(chain[-1], model.classes[0])
    ]
    if len(weights) == 2:
        weights[1] *= factor
    return weights if len(set(weights)) > 1 else None


def takes_class_weights(estimator: Any) -> bool:
    """Whether it has the setting, and no wrapper that would undo it or rename the classes."""
    _, (outermost, *inner) = unwrapped(estimator)
    return not inner and hasattr(outermost, "class_weight")


def _resamples(steps: list[Step], chain: list[Any]) -> bool:
    is_balancing = any(hasattr(one, "sampling_strategy") for one in chain)
    return is_balancing or any(is_sampler(step) for _, step in steps)


def _monotone(model: Model) -> dict[str, Literal[-1, 1]]:
    if model.classes and len(model.classes[0]) > 2:
        return {}  # no one probability is meant
    return {name: 1 if sign > 0 else -1 for name, sign in feature_signs(model).items()}


def _demanded(study: Study, policy: Policy | None) -> dict[str, Literal[-1, 1]]:
    """The policy's directions, as constraints on the features that follow their columns."""
    model, signs = study.model, dict[str, Literal[-1, 1]]()
    if policy is None or (model.classes and len(model.classes[0]) != 2):
        return signs
    for demand in demands(model, policy.monotone, study.options.positive):
        rises = (demand.direction == "up") == bool(demand.label or not model.classes)
        for feature in model.features:
            if feature.column.name == demand.column and (slope := slope_of(feature)):
                signs[feature.name] = 1 if rises == (slope > 0) else -1
    return signs


def _dummies(data: TrainingData, forbidden: list[str]) -> list[str]:
    """The columns that were one-hot encoded from a forbidden one before fitting."""
    names = {column.name: plain(column.name) for column in data.model.columns}
    prefixes = tuple(f"{name} " for name in map(plain, forbidden) if name not in names.values())
    columns = {n: data.table.columns.get(n) for n in names if names[n].startswith(prefixes)}
    return [
        name
        for name, values in columns.items()
        if values is not None and not isinstance(values, Text) and np.isin(values, (0, 1)).all()
    ]


def class_weight_notes(base: Recipe) -> list[Note]:
    message = (
        "The model weights or resamples its classes, and so do the candidates. Their probabilities "
        "are then not the rates that you will observe."
    )
    return [note("class_weights_kept", message)] if base.class_weight else []
