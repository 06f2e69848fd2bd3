"""Fitted pipeline steps, read as operations on columns. Each module registers its own steps."""

from . import containers, encoders, imputers, scalers, selectors
from .frame import MALFORMED, Context, Frame
from .registry import read_step

__all__ = [
    "MALFORMED", "Context", "Frame", "containers", "encoders", "imputers", "read_step", "scalers",
    "selectors",
]  # fmt: skip
