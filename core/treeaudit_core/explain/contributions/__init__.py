"""How much each raw column adds to a model's score for a row: path-dependent TreeSHAP."""

from . import wrappers as wrappers  # registers their scores
from .explainer import Contributions, Explainer
from .scores import Unexplained
from .sources import Source, credited_columns

__all__ = ["Contributions", "Explainer", "Source", "Unexplained", "credited_columns"]
