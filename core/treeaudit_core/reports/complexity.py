"""The complexity report."""

from .common import Documented, Failure, Note, Task


class _Averages(Documented):
    weighted_average_depth: float | None
    """Tests that the average training row passes through."""
    weighted_average_explanation_size: float | None
    """The same, counting each (feature, side) once."""
    weighted_gini: float | None
    """Gini impurity of the leaves. Null unless the trees classify."""
    depth_variance: float
    """Population variance of the leaf depths."""


class Complexity(_Averages):
    """The mean over a model's trees."""

    number_of_features: float
    number_of_rules: float


class TreeReport(_Averages):
    number_of_features: int
    number_of_rules: int
    split_features: dict[str, int]
    """Splits per feature, down to `max_depth`."""


class Totals(Documented):
    number_of_features: int
    """Features that any tree tests."""
    number_of_rules: int
    """Leaves of all trees."""


class ModelReport(Documented):
    name: str
    sha256: str | None
    """Of the file. Null for an estimator passed in Python."""
    fingerprint: str
    """Of the fitted content, so it survives saving the model again."""
    estimator: str
    task: Task
    written_by: dict[str, str]
    """Library versions, as the file states them."""
    n_trees: int
    feature_names: list[str]
    """The columns that the final estimator receives."""
    complexity: Complexity
    totals: Totals
    trees: list[TreeReport]


class ComplexityReport(Documented):
    max_depth: int
    models: list[ModelReport]
    errors: list[Failure]
    """The files left out under `on_error=skip`."""
    notes: list[Note]
