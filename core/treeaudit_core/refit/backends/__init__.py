"""The ways of fitting refits, and the choice among them."""

from ...limits import Limits
from ..training_data import TrainingData
from .backend import Backend
from .library import LibraryBackend
from .recipes import RecipeBackend
from .single_tree import SingleTreeBackend

__all__ = ["Backend", "LibraryBackend", "choose_backend"]


def choose_backend(data: TrainingData, limits: Limits, workers: int) -> Backend:
    if data.template.recipe:
        return RecipeBackend(data, limits, workers)
    is_one_tree = len(data.model.trees) == 1
    return (SingleTreeBackend if is_one_tree else LibraryBackend)(data, limits, workers)
