"""Bootstrap refits of a whole procedure, by the libraries themselves."""

from .bootstrap import Progress, refit
from .recipe import CannotRefit, Recipe, recipe_of

__all__ = ["CannotRefit", "Progress", "Recipe", "recipe_of", "refit"]
