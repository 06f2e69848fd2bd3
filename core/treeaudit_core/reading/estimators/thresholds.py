"""scikit-learn's wrappers that move a classifier's decision threshold."""

import math
from dataclasses import replace
from typing import Any

from ...errors import quote
from ...model.decision import Thresholded
from ..state import Named, State
from ..steps import StepInput
from .parsed import ParsedEstimator, read_estimator, reads

# Unless they are told otherwise, these metrics take the label 1 for positive, and not the last.
_POSITIVE_IS_ONE = {
    "average_precision_score",
    "f1_score",
    "fbeta_score",
    "jaccard_score",
    "precision_score",
    "recall_score",
}


def wrapped_model(state: State) -> Any:
    """A FixedThresholdClassifier around a fitted model predicts without a fit of its own."""
    return state["estimator_" if "estimator_" in state else "estimator"]


def tuned_label(state: State) -> Any:
    """The label for which a threshold was tuned. None stands for the last class."""
    scorer = state["_curve_scorer"]
    if "pos_label" in scorer["_kwargs"]:
        return scorer["_kwargs"]["pos_label"]
    metric = scorer["_score_func"]
    return 1 if _is_builtin(metric) and metric.name in _POSITIVE_IS_ONE else None


def _is_builtin(metric: Any) -> bool:
    return isinstance(metric, Named) and metric.package == "sklearn"


def _thresholded(state: State, threshold: Any, label: Any, incoming: StepInput) -> ParsedEstimator:
    parsed = read_estimator(wrapped_model(state), incoming.settled_by(state))
    (classes,) = parsed.classes or [()]
    if parsed.task != "classification" or len(classes) != 2:
        raise ValueError("a threshold needs a classifier with two classes")
    on_margin = state["response_method"] == "decision_function"
    if threshold == "auto":
        threshold = 0.0 if on_margin else 0.5
    if math.isnan(threshold):
        raise ValueError("its threshold is not a number")
    positive = 1 if label is None else classes.index(label)
    incoming.context.note(
        "own_threshold",
        f"The {state.kind} decides {quote(classes[positive])} when its "
        f"{'margin' if on_margin else 'probability'} for that class is at least {threshold:.6g}. "
        "The option `threshold` replaces this rule.",
    )
    if parsed.predictor is None:
        return parsed
    return replace(
        parsed, predictor=Thresholded(parsed.predictor, float(threshold), positive, on_margin)
    )


@reads("sklearn.FixedThresholdClassifier", fitted="estimator")
def read_fixed_threshold(state: State, incoming: StepInput) -> ParsedEstimator:
    return _thresholded(state, state["threshold"], state["pos_label"], incoming)


@reads("sklearn.TunedThresholdClassifierCV", fitted="best_threshold_")
def read_tuned_threshold(state: State, incoming: StepInput) -> ParsedEstimator:
    parsed = _thresholded(state, state["best_threshold_"], tuned_label(state), incoming)
    scorer = state["_curve_scorer"]
    if "pos_label" not in scorer["_kwargs"] and not _is_builtin(scorer["_score_func"]):
        incoming.context.note(
            "positive_class_assumed",
            "The threshold was tuned with a function that the file only names. It is applied to "
            "the last class, as scikit-learn does unless that function has a default `pos_label`. "
            "If it has one, give `threshold` and `positive`.",
        )
    if state["refit"] or state["cv"] == "prefit":
        return parsed
    return replace(parsed, training_rows=None, sees_every_row=False)  # some were kept for tuning
