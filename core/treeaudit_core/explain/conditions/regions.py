"""Sets of raw values: what one side of a split, or a whole path, lets through."""

import math
from typing import NamedTuple


class Edge(NamedTuple):
    """Values up to ``exact`` lie below the edge. ``shown`` is the round number it stands for."""

    exact: float
    shown: float
    at_centre: bool = False  # beside a scaler's centre, where that is no value a table would hold


LOWEST, HIGHEST = Edge(-math.inf, -math.inf), Edge(math.inf, math.inf)


class Region(NamedTuple):
    missing: bool
    intervals: tuple[tuple[Edge, Edge], ...] = ()  # (lower, upper], ascending and apart
    categories: int = 0  # a bit for each of the column's labels
    unknown: bool = False

    def __and__(self, other: "Region") -> "Region":
        overlaps = (
            (max(low, other_low), min(high, other_high))
            for low, high in self.intervals
            for other_low, other_high in other.intervals
        )
        return Region(
            self.missing and other.missing,
            tuple((low, high) for low, high in overlaps if low.exact < high.exact),
            self.categories & other.categories,
            self.unknown and other.unknown,
        )
