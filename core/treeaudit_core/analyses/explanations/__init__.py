"""The explanations analysis."""

from typing import Annotated

from pydantic import Field

from ...options import Count, Inputs, Limited, ModelInput, Resources, TableInput, TableOptions
from ...reports.explanations import ExplanationsReport
from ..analysis import Analysis


class ExplanationsInputs(Inputs):
    model: ModelInput = Field(kw_only=False)
    """A `.skops` file."""
    rows: TableInput = Field(kw_only=False)
    """The cases to explain, as CSV, TSV, JSON, JSON Lines, Parquet or xlsx."""


class ExplanationsOptions(TableOptions):
    offset: Count = 0
    """Rows to pass over."""
    limit: Annotated[Count, Field(ge=1)] | None = None
    """The most rows to explain."""
    tree: list[Count] | None = None
    """Repeatable. Give paths for these trees only; predictions still use all."""


def _run(
    inputs: ExplanationsInputs, options: ExplanationsOptions, resources: Resources
) -> ExplanationsReport:
    from .report import explanations_report

    return explanations_report(inputs, options, resources)


class _Call(Limited, ExplanationsOptions, ExplanationsInputs):
    """``model`` may also be a fitted estimator, and ``rows`` a data frame or an array."""


EXPLANATIONS = Analysis(
    "explanations",
    "Each row's prediction, leaf, path, and conditions in the words of the raw table.",
    ExplanationsInputs,
    ExplanationsOptions,
    ExplanationsReport,
    _run,
)
explanations = EXPLANATIONS.as_function(_Call)
