"""A policy's checks on a report, and the verdict that they give."""

from .batches import check_size, summarise
from .document import Policy, read_policy
from .verdict import apart, judge, judge_model

__all__ = ["Policy", "apart", "check_size", "judge", "judge_model", "read_policy", "summarise"]
