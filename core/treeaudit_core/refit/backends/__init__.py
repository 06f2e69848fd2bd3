"""The ways of fitting refits, and the choice among them."""

from ...limits import Limits
from ..training_data import TrainingData
from .backend import Backend
from .library import LibraryBackend

__all__ = ["Backend", "LibraryBackend", "choose_backend"]


def choose_backend(data: TrainingData, limits: Limits, workers: int) -> Backend:
    return LibraryBackend(data, limits, workers)
