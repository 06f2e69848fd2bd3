"""A policy's checks on an audit report, and the verdict that they give."""

from .document import Policy, read_policy
from .verdict import judge

__all__ = ["Policy", "judge", "read_policy"]
