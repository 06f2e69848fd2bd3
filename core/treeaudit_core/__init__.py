"""How hard a tree model is to read, and whether it would read the same on other data.

The names below are the whole public API. Every submodule is private.
"""

from .analyses.audit import audit
from .analyses.complexity import complexity
from .analyses.explanations import explanations
from .analyses.stability import stability
from .analyses.stabilize import stabilize
from .errors import InputError, LimitError
from .files import File
from .limits import Limits

__all__ = [
    "File",
    "InputError",
    "LimitError",
    "Limits",
    "audit",
    "complexity",
    "explanations",
    "stability",
    "stabilize",
]
