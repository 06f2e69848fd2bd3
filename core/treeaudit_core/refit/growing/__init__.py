"""Grow scikit-learn's decision tree from columns that are sorted once, and counts of rows."""

from .grower import CRITERIA, GrownTree, TreeSettings, grow, sums_are_exact, tree_seed
from .sorted_columns import SortedColumns, sort_columns

__all__ = [
    "CRITERIA",
    "GrownTree",
    "SortedColumns",
    "TreeSettings",
    "grow",
    "sort_columns",
    "sums_are_exact",
    "tree_seed",
]
