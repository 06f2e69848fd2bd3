"""The audit's section on a champion."""

from .common import Documented, Label
from .complexity import ModelReport


class Change(Documented):
    champion: float | None
    challenger: float | None
    change: float | None


class ComplexityChange(Documented):
    weighted_average_depth: Change
    weighted_average_explanation_size: Change
    weighted_gini: Change
    depth_variance: Change
    number_of_features: Change
    number_of_rules: Change


class MovedCut(Change):
    feature: str
    depth: int


class RootChange(Documented):
    champion: str | None
    challenger: str | None
    changed: bool


class Transition(Documented):
    champion: Label
    challenger: Label
    rows: int


class RowChanges(Documented):
    n_rows: int
    decision_changed: float | None
    """Share of rows with another label or value."""
    mean_absolute_change: float | None
    """Of a regressor's values."""
    reason_changed: float | None
    """Share of rows with another feature sequence. Null unless both are single trees."""
    transitions: list[Transition]
    decision_changed_rows: list[int]
    """The first 10,000, counted from 0. /v1/explanations gives their reasons."""
    reason_changed_rows: list[int]


class Comparison(Documented):
    champion: ModelReport
    complexity: ComplexityChange
    jaccard_distance: float
    features_gained: list[str]
    features_lost: list[str]
    root: RootChange
    moved_cut_points: list[MovedCut] | None
    """Splits in the same place on the same feature. Null unless both are single trees."""
    rows: RowChanges | None
