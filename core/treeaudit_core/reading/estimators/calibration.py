"""CalibratedClassifierCV: one model for each fold, with its scores mapped to probabilities."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats, Ints
from ...model.model import Prediction
from ...model.trees import Trees
from ..state import State
from ..steps import StepInput
from .ensemble import Ensemble, combined, ensemble_of, from_probabilities, sigmoid
from .parsed import Classes, ParsedEstimator, classes_of, read_estimator, reads, unreproducible


@dataclass(frozen=True)
class Sigmoid:
    slope: float
    offset: float

    def fingerprint_values(self) -> tuple[object, ...]:
        return (self.slope, self.offset)

    def __call__(self, scores: Floats) -> Floats:
        return sigmoid(-(self.slope * scores + self.offset))


@dataclass(frozen=True)
class Isotonic:
    scores: Floats
    probabilities: Floats

    def fingerprint_values(self) -> tuple[object, ...]:
        return (self.scores, self.probabilities)

    def __call__(self, scores: Floats) -> Floats:
        return np.interp(scores, self.scores, self.probabilities)


@dataclass(frozen=True)
class Calibrated:
    ensemble: Ensemble
    calibrators: tuple[tuple[Sigmoid | Isotonic, ...], ...]  # per fold and class

    def fingerprint_values(self) -> tuple[object, ...]:
        return (self.ensemble, self.calibrators)

    def __call__(self, trees: Trees, leaves: Ints) -> Prediction:
        k = self.ensemble.n_classes
        total = np.zeros((leaves.shape[1], k))
        folds = zip(self.ensemble.predictions(trees, leaves), self.calibrators, strict=True)
        for (member, prediction), calibrators in folds:
            assert prediction.probabilities is not None
            scores = prediction.margins
            if scores is None:
                scores = prediction.probabilities[:, 0, int(k == 2) :]
            fold = np.zeros_like(total)
            for position, score, calibrate in zip(member.positions, scores.T, calibrators):  # noqa: B905
                fold[:, 1 if k == 2 else position] = calibrate(score)
            if k == 2:
                fold[:, 0] = 1 - fold[:, 1]
            sums = fold.sum(axis=1, keepdims=True)
            total += fold if k == 2 else np.where(sums > 0, fold / sums, 1 / k)
        return from_probabilities(total / len(self.calibrators))


def _calibrator(state: State) -> Sigmoid | Isotonic | None:
    if state.kind == "_SigmoidCalibration":
        return Sigmoid(float(state["a_"]), float(state["b_"]))
    if state.kind != "IsotonicRegression":
        return None
    size = max(len(state["X_thresholds_"]), 1)
    return Isotonic(state.floats("X_thresholds_", size), state.floats("y_thresholds_", size))


def _calibrated(
    parts: list[ParsedEstimator], folds: list[State], classes: Classes, incoming: StepInput
) -> ParsedEstimator:
    ensemble = ensemble_of(parts, classes[0])
    calibrators = [[_calibrator(one) for one in fold["calibrators"]] for fold in folds]
    known = tuple(tuple(filter(None, fold)) for fold in calibrators)
    libraries = incoming.context.versions
    if any(None in fold for fold in calibrators):
        unreproducible(incoming, "only sigmoid and isotonic calibration are reproduced")
        ensemble = None
    elif "lightgbm" in libraries:  # margins from 4.7 on, probabilities before
        unreproducible(incoming, "the file does not say which of LightGBM's scores were calibrated")
        ensemble = None
    elif "xgboost" in libraries and any(isinstance(fold[0], Isotonic) for fold in known):
        unreproducible(incoming, "isotonic steps magnify XGBoost's float32 rounding")
        ensemble = None
    whole = combined(parts, classes, Calibrated(ensemble, known) if ensemble else None)
    return replace(whole, inner=parts[0].inner)


@reads("sklearn.CalibratedClassifierCV", fitted="calibrated_classifiers_")
def read_calibrated(state: State, incoming: StepInput) -> ParsedEstimator:
    folds, incoming = state["calibrated_classifiers_"], incoming.settled_by(state)
    parts = [
        read_estimator(fold["estimator" if "estimator" in fold else "base_estimator"], incoming)
        for fold in folds
    ]
    classes = classes_of(state["classes_"])
    whole = _calibrated(parts, folds, classes, incoming)
    if len(parts) == 1:
        return replace(whole, members=parts[0].members)
    if whole.is_boosted or not incoming.context.with_members:
        return whole
    members = [
        _calibrated([p], [fold], classes, incoming) for p, fold in zip(parts, folds, strict=True)
    ]
    return replace(whole, members=members)
