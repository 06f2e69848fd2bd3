"""The audit's sections on a single tree."""

from typing import Literal

from .common import Documented, Outcome
from .explanations import Condition


class Rule(Documented):
    leaf: int
    conditions: list[Condition]
    text: str
    rows: float
    """Training rows that ended here."""
    share: float | None
    outcome: Outcome | None
    purity: float | None
    """The largest class's share of the leaf. Null unless the tree classifies one output."""
    flags: list[Literal["few_rows", "same_outcome_as_sibling"]]


class RedundantSplit(Documented):
    """Every leaf on both of its sides gives the same decision."""

    node: int
    text: str
    outcome: Outcome
    leaves: int


class TreeNode(Documented):
    node: int
    depth: int
    share: float | None
    test: str | None
    """What holds on the `yes` side. Null in a leaf."""
    yes: int | None
    """Position in `nodes`. Null in a leaf, and below the levels listed."""
    no: int | None
    leaves: int
    outcome: Outcome | None
    """Null unless every leaf below decides alike."""
    kept: float | None
    """Share of refits that make this split and the ones above it, on the same columns."""


class Structure(Documented):
    thin_rules: int
    """Rules flagged `few_rows`."""
    smallest_rule_rows: float
    redundant_splits: list[RedundantSplit]
    nodes: list[TreeNode]
    """The top of the tree, breadth first."""
