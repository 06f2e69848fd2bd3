"""Bootstrap refits of a whole procedure, by the libraries themselves."""

from .resamples import refit
from .templates import CannotRefit, EstimatorTemplate, template_of

__all__ = ["CannotRefit", "EstimatorTemplate", "refit", "template_of"]
