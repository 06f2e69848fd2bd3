"""Bootstrap refits of a model's whole procedure."""

from .resamples import Resamples, resample
from .templates import CannotRefit, EstimatorTemplate, template_of
from .training_data import TrainingData

__all__ = [
    "CannotRefit",
    "EstimatorTemplate",
    "Resamples",
    "TrainingData",
    "resample",
    "template_of",
]
