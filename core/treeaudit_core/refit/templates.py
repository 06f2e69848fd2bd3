"""An unfitted estimator built from a file's hyperparameters, through the allow-list."""

import copy
import importlib
import inspect
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import quote
from ..reading.estimators import ubjson
from ..reading.state import Named, State
from ..reading.steps import MALFORMED
from ..reports.common import Note, note
from . import arguments, seeds
from .allowed import (
    ALLOWED,
    BOOSTER_EXTRAS,
    BOOSTERS,
    CEILINGS,
    IGNORED,
    OVERRIDDEN,
    RENAMED,
    RESPELLED,
)

_LIBRARIES = {"sklearn": "scikit-learn", "xgboost": "XGBoost", "lightgbm": "LightGBM"}
# These hand seeds of their own to the estimators inside them.
_SEEDS_ITS_MEMBERS = ("Bagging", "AdaBoost", "RUSBoost", "EasyEnsemble")


class CannotRefit(Exception):
    """Its message finishes the sentence "The model cannot be refitted, because ..."."""


@dataclass
class EstimatorTemplate:
    estimator: Any = None
    trees_per_fit: int = 1  # at most, as its settings have it
    takes_category_dtype: bool = False
    is_seeded: bool = True  # false if two fits on one table may differ
    same_versions: bool = True  # false if a library that wrote the file is not the installed one
    notes: list[Note] = field(default_factory=list)

    def note(self, code: str, message: str) -> None:
        if (entry := note(code, message)) not in self.notes:
            self.notes.append(entry)

    def fit_arguments(self, weights: Array | None, offsets: Array | None) -> dict[str, Array]:
        """The keyword arguments that take each row's weight and offset to the trees."""
        found = {}
        if weights is not None:
            found |= dict.fromkeys(arguments.weight_names(self.estimator), weights)
        if offsets is not None:
            found[arguments.offset_name(self.estimator)] = offsets
        return found

    def reseeded(self, seed: int) -> Any:
        """A copy of the estimator with every seed replaced."""
        return seeds.reseeded(self.estimator, seed)

    def fit(
        self,
        inputs: Any,
        labels: Array | None,
        weights: Array | None = None,
        offsets: Array | None = None,
        seed: int | None = None,
    ) -> Any:
        """A fitted copy of the estimator. With ``seed``, its own seeds are replaced first."""
        from sklearn import config_context

        estimator = copy.deepcopy(self.estimator) if seed is None else self.reseeded(seed)
        keywords = self.fit_arguments(weights, offsets)
        routed = weights is not None and arguments.needs_routing(estimator)
        with config_context(enable_metadata_routing=routed):
            if routed:
                arguments.request_weights(estimator)
            return estimator.fit(inputs, labels, **keywords)


def template_of(state: State) -> EstimatorTemplate:
    template = EstimatorTemplate()
    try:
        template.estimator = _estimator(state, template, 1)
    except MALFORMED as error:
        raise CannotRefit(f"its settings cannot be read ({quote(str(error))})") from None
    return template


def _written_with(state: State, built: Any) -> str | None:
    """The version of the library that fitted this part, as far as the file shows it."""
    if state.package == "sklearn":
        return str(state["_sklearn_version"]) if "_sklearn_version" in state else None
    booster = state.get("_Booster")
    if booster is None:
        return None
    if state.package == "xgboost":
        return ".".join(map(str, ubjson.parse(booster["handle"])["Model"]["version"]))
    # LightGBM stores no release, but its releases differ in the attributes that they set.
    lacks = {name for name in vars(built) if name.startswith("_")} - set(state.keys())
    return "of an earlier release" if lacks else None


def _compare_versions(state: State, built: Any, template: EstimatorTemplate) -> None:
    written = _written_with(state, built)
    if written is None:
        return
    running = importlib.import_module(state.package).__version__
    if written != running:
        template.same_versions = False
        template.note(
            "refit_other_version",
            f"The model was fitted with {_LIBRARIES[state.package]} {written[:40]} and is refitted "
            f"with {running}. Versions can break ties differently, which counts here as "
            "instability.",
        )


def _allowed(package: str, name: str) -> Any:
    module = ALLOWED.get(f"{package}.{name}")
    if module is None:
        raise CannotRefit(f"{quote(f'{package}.{name}')} is not on the allow-list for refits")
    try:
        return getattr(importlib.import_module(module), name)
    except ImportError:
        raise CannotRefit(f"{module} is not installed (add the extra `boosters`)") from None


def _estimator(state: State, template: EstimatorTemplate, copies: int) -> Any:
    if state.package == "sklearn" and state.kind.endswith("SearchCV"):
        chosen = quote(state["best_params_"])
        message = (
            f"The search's chosen parameters, {chosen}, were held fixed. The search is not "
            "repeated, so its own instability is not in these figures."
        )
        template.note("search_held_fixed", message)
        return _estimator(state["best_estimator_"], template, copies)
    factory = _allowed(state.package, state.kind)
    if not inspect.isclass(factory) or state.package in ("numpy", "builtins"):
        raise CannotRefit(f"{quote(state.kind)} is not an estimator")
    settings = _settings(state, factory, template)
    for name in ("n_estimators", "max_iter", "num_parallel_tree", "cv"):
        if isinstance(settings.get(name), int) and ALLOWED[state.key] != "sklearn.linear_model":
            copies *= max(settings[name], 1)
    template.trees_per_fit = max(template.trees_per_fit, copies)
    was_seeded = template.is_seeded
    built: Any = factory(
        **{name: _value(value, template, copies) for name, value in settings.items()}
    )
    if any(name in state.kind for name in _SEEDS_ITS_MEMBERS):
        template.is_seeded = was_seeded
    template.is_seeded &= not seeds.draws_unseeded(state)
    _compare_versions(state, built, template)
    if state.get("_sklearn_output_config", {}).get("transform", "default") != "default":
        built.set_output(transform="pandas")
    return built


def _value(value: Any, template: EstimatorTemplate, copies: int) -> Any:
    if isinstance(value, State):
        return np.nan if value.kind == "NAType" else _estimator(value, template, copies)
    if isinstance(value, Named):
        template.is_seeded &= not value.name.startswith("mutual_info")  # it adds noise
        return _allowed(value.package, value.name)
    if isinstance(value, list | tuple):
        return type(value)(_value(item, template, copies) for item in value)
    if isinstance(value, dict):
        return {key: _value(item, template, copies) for key, item in value.items()}
    return value


def _parameter_names(factory: type) -> list[str]:
    """XGBoost's classes pass most of theirs on to a base class."""
    owners = factory.__mro__[:-1] if factory.__module__.startswith("xgboost") else [factory]
    return [
        parameter.name
        for owner in owners
        for parameter in list(inspect.signature(owner.__init__).parameters.values())[1:]  # type: ignore[misc]
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    ]


def _stored(state: State, name: str) -> dict[str, Any]:
    """A setting under today's name and spelling. Empty if the file leaves it to the default."""
    found = {}
    for key in (name, RENAMED.get(name, name)):
        value = state.get(key, "deprecated")
        if isinstance(value, str):
            if value == "deprecated" or (value == "warn" and name != "handle_unknown"):
                continue  # stand-ins that scikit-learn uses while a default changes
            value = RESPELLED.get((name, value), value)
        found = {name: value}
        if value is not None:
            break
    return found


def _settings(state: State, factory: type, template: EstimatorTemplate) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name in _parameter_names(factory):
        if name in OVERRIDDEN:
            settings[name] = OVERRIDDEN[name]
        elif name != "verbose":
            settings |= _stored(state, name)
    if isinstance(settings.get("random_state"), State):
        settings["random_state"] = None  # a generator's state is spent; the audit's seed serves
    if state.package in BOOSTERS:
        _adapt_booster(state, settings, template)
    else:
        _adapt(state, settings)
    for name, value in settings.items():
        if name in CEILINGS and isinstance(value, int | float | list | tuple | np.ndarray):
            sizes = [len(value)] if name == "cv" and isinstance(value, list) else np.ravel(value)
            if max(sizes, default=0) > CEILINGS[name]:
                raise CannotRefit(
                    f"{state.kind} has {name}={quote(value)}, over the limit of {CEILINGS[name]:,}"
                )
    return settings


def _adapt(state: State, settings: dict[str, Any]) -> None:
    """Settings whose stored form is not the one that this scikit-learn takes."""
    if state.get("algorithm") == "SAMME.R":
        raise CannotRefit("this scikit-learn no longer has AdaBoost's SAMME.R algorithm")
    if state.get("prefit") or (isinstance(state.get("cv"), str) and state["cv"] == "prefit"):
        raise CannotRefit(f"its {state.kind} was given a model that was already fitted")
    if settings.get("importance_getter", "auto") != "auto" or settings.get("kw_args"):
        raise CannotRefit(f"its {state.kind} takes a function or arguments of its own")
    if isinstance(settings.get("max_features"), str) and settings["max_features"] == "auto":
        settings["max_features"] = "sqrt" if state.kind.endswith("Classifier") else None
    if state.kind == "KBinsDiscretizer":
        settings.setdefault("quantile_method", "linear")
    if "is_categorical_" in state:
        settings["categorical_features"] = state["is_categorical_"]
    if state.kind == "ColumnTransformer" and "transformers_" in state:
        _pin_columns(state, settings)


def _pin_columns(state: State, settings: dict[str, Any]) -> None:
    """Use the columns that were chosen in fitting, however the file says they were chosen."""
    names = state.get("feature_names_in_")
    fitted = {name: (step, columns) for name, step, columns in state["transformers_"]}
    parts = []
    for name, template, _ in state["transformers"]:
        step, selection = fitted[name]
        columns = [names[i] if names else i for i in state["_transformer_to_input_indices"][name]]
        step = template if isinstance(template, str) else step
        parts.append((name, step, columns[0] if isinstance(selection, str | int) else columns))
    settings["transformers"] = parts


def _adapt_booster(state: State, settings: dict[str, Any], template: EstimatorTemplate) -> None:
    template.takes_category_dtype = True
    extras = state.get("_other_params") or state.get("kwargs") or {}
    for name in extras.keys() - IGNORED - OVERRIDDEN.keys():
        if name not in BOOSTER_EXTRAS:
            raise CannotRefit(f"the setting {quote(name)} is not on the allow-list for refits")
        settings[name] = extras[name]
    if state.package == "lightgbm":
        settings["verbose"] = -1
        for name, value in settings.items():  # LightGBM splits its settings at spaces
            words = value if isinstance(value, list | tuple | np.ndarray) else [value]
            if name != "class_weight" and not all(
                re.fullmatch(r"[\w.,+-]*", str(w)) for w in words
            ):
                raise CannotRefit(f"its setting {name} has the unusual value {quote(value)}")
    if state.get("early_stopping_rounds") or state.get("_best_iteration"):
        raise CannotRefit("it was stopped early on a validation set, which the file does not hold")
