"""A policy's checks on an audit report, and the verdict that they give."""

from .document import Policy, read_policy
from .verdict import apart, judge

__all__ = ["Policy", "apart", "judge", "read_policy"]
