"""The explanations report."""

from .common import Documented, Label, Note, Outcome


class Bounds(Documented):
    """lower < value <= upper, exactly as the model rounds. Null is unbounded."""

    lower: float | None
    upper: float | None


class Condition(Documented):
    feature: str
    """The raw column."""
    bounds: list[Bounds] | None
    """The numbers that pass. Null for a category."""
    categories: list[Label] | None
    """The known categories that pass. Null for a number."""
    unknown: bool
    """Whether a category that the model has not seen passes."""
    missing: bool
    """Whether a missing value passes."""
    text: str


class TreePath(Documented):
    leaf: int
    """The library's own id."""
    path: list[str]
    conditions: list[Condition]


class RowExplanation(Documented):
    prediction: Outcome | None
    probabilities: list[float] | list[list[float]] | None
    """In the order of `classes`."""
    trees: list[TreePath]
    """Empty if the model would refuse the row."""


class ExplanationsReport(Documented):
    name: str
    classes: list[Label] | list[list[Label]] | None
    n_rows: int
    """In the whole table, whatever `offset` and `limit`."""
    offset: int
    rows: list[RowExplanation]
    notes: list[Note]
