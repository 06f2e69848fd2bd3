"""Bootstrap refits of a whole procedure, by the libraries themselves."""

from .resamples import Progress, refit
from .templates import CannotRefit, EstimatorTemplate, template_of

__all__ = ["CannotRefit", "EstimatorTemplate", "Progress", "refit", "template_of"]
