"""A path's tests in the words and units of the raw table."""

from .merging import Conditions

__all__ = ["Conditions"]
