"""Single trees made by a recipe: taught by a booster, on chosen columns, under constraints."""

from .estimators import FittedSteps, fit_by_recipe
from .growth import Growth
from .recipe import MOST_LEAVES, Recipe, Teacher, recorded_recipe

__all__ = [
    "MOST_LEAVES",
    "FittedSteps",
    "Growth",
    "Recipe",
    "Teacher",
    "fit_by_recipe",
    "recorded_recipe",
]
