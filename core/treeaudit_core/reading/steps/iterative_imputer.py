"""IterativeImputer, which skops does not trust. With a linear model it is run from its numbers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints
from ..state import State
from .step_input import MALFORMED

_LINEAR = {f"sklearn.{kind}" for kind in ("BayesianRidge", "LinearRegression", "Ridge", "Lasso")}


class _Regression(NamedTuple):
    """One column's missing values, predicted from other columns."""

    column: int
    predictors: Ints
    coefficients: Floats
    intercept: float
    lowest: float
    highest: float


@dataclass(frozen=True, eq=False)
class LinearImputer:
    marker: float
    fills: Floats  # the first guess for each column; NaN for an empty one, which is dropped
    regressions: tuple[_Regression, ...]
    flagged: list[int]  # the columns that get a missing indicator

    def transform(self, inputs: Floats) -> Floats:
        inputs = inputs.astype(np.float64)
        missing = np.isnan(inputs) if np.isnan(self.marker) else inputs == self.marker
        if np.isnan(inputs[~missing]).any():
            raise ValueError(f"it takes {self.marker} for missing, and refuses an empty cell")
        kept = ~np.isnan(self.fills)
        filled, gaps = np.where(missing, self.fills, inputs)[:, kept], missing[:, kept]
        for column, predictors, coefficients, intercept, lowest, highest in self.regressions:
            rows = np.flatnonzero(gaps[:, column])
            guesses = filled[np.ix_(rows, predictors)] @ coefficients + intercept
            filled[rows, column] = np.clip(guesses, lowest, highest)
        return np.hstack([filled, missing[:, self.flagged]])


def _fills(state: State) -> Floats:
    initial: State = state["initial_imputer_"]
    return initial.floats("statistics_", state["n_features_in_"])


def _flagged(state: State) -> list[int]:
    return state["indicator_"].labels("features_") if state["add_indicator"] else []


def imputed_names(state: State, inputs: list[str]) -> list[str]:
    kept = [name for name, fill in zip(inputs, _fills(state), strict=True) if fill == fill]
    return kept + [f"missingindicator_{inputs[column]}" for column in _flagged(state)]


def linear_imputer(state: State) -> LinearImputer | None:
    """None for any other step, and for an imputer whose results cannot be reproduced exactly."""
    try:
        return _read(state) if state.key == "sklearn.IterativeImputer" else None
    except MALFORMED:
        return None


def _read(state: State) -> LinearImputer | None:
    # What keep_empty_features does to a column has changed between versions.
    keeps_empty = state.get("keep_empty_features") and state["_is_empty_feature"].any()
    if state["sample_posterior"] or keeps_empty:
        return None
    regressions = []
    for column, predictors, model in state["imputation_sequence_"]:
        if model.key not in _LINEAR:
            return None
        coefficients = model.floats("coef_", len(predictors))
        limits = float(state["_min_value"][column]), float(state["_max_value"][column])
        regressions.append(
            _Regression(column, predictors, coefficients, float(model["intercept_"]), *limits)
        )
    marker = float(state["missing_values"])
    return LinearImputer(marker, _fills(state), tuple(regressions), _flagged(state))
