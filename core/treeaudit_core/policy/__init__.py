"""A policy's checks on a report, and the verdict that they give."""

from .batches import BatchJudge
from .document import Policy, read_policy
from .verdict import judge

__all__ = ["BatchJudge", "Policy", "judge", "read_policy"]
