"""The complexity analysis."""

from typing import Literal

from pydantic import Field

from ...options import DepthOptions, Inputs, Limited, ModelsInput, PolicyInput, Resources
from ...reports.complexity import ComplexityReport
from ..analysis import Analysis


class ComplexityInputs(Inputs):
    models: ModelsInput = Field(kw_only=False)
    """`.skops` files, or zips or tars of them."""
    policy: PolicyInput = None
    """Checks in YAML or JSON, which give each model a verdict."""


class ComplexityOptions(DepthOptions):
    on_error: Literal["fail", "skip"] = "fail"
    """`skip` reports the good files and lists the bad ones under `errors`."""


def _run(
    inputs: ComplexityInputs, options: ComplexityOptions, resources: Resources
) -> ComplexityReport:
    from .report import complexity_report

    return complexity_report(inputs, options, resources)


class _Call(Limited, ComplexityOptions, ComplexityInputs):
    """``models`` is a path, bytes, a File or a fitted estimator, or a list of those.

    The policy may also be a dict.
    """


COMPLEXITY = Analysis(
    "complexity",
    "How hard each model is to read: six metrics, for each tree and each model.",
    ComplexityInputs,
    ComplexityOptions,
    ComplexityReport,
    _run,
)
complexity = COMPLEXITY.as_function(_Call)
