"""Bootstrap refits of a model's whole procedure."""

from .observations import Observations, observe
from .resamples import Resamples, resample
from .templates import CannotRefit, EstimatorTemplate, template_of
from .training_data import TrainingData

__all__ = [
    "CannotRefit",
    "EstimatorTemplate",
    "Observations",
    "Resamples",
    "TrainingData",
    "observe",
    "resample",
    "template_of",
]
