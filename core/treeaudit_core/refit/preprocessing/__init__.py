"""Fit a pipeline's common steps on a sample, without scikit-learn's cost for each call."""

from .columns import NotCovered
from .steps import FastSteps, Prepared, final_estimator

__all__ = ["FastSteps", "NotCovered", "Prepared", "final_estimator"]
