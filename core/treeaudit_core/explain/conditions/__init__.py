"""A path's tests in the words and units of the raw table."""

from .merging import Conditions, listed_categories, rules_that_fit

__all__ = ["Conditions", "listed_categories", "rules_that_fit"]
