"""Steps that fill in or flag missing values."""

import math
from typing import Any, cast

import numpy as np

from ...model.features import Feature
from ...model.operations import REQUIRE_PRESENT, Indicate, Replace
from ...reports.common import Label
from ..state import State
from .registry import reads_step
from .step_input import StepInput


def _marker(state: State) -> Label:
    marker = state["missing_values"]
    if marker is None or (isinstance(marker, State) and marker.kind == "NAType"):
        return math.nan
    return cast(Label, marker)  # the operations that take it check it


def _accepted(inputs: list[Feature], marker: Label) -> list[Feature]:
    """An imputer of another marker raises on NaN."""
    return inputs if marker != marker else [feature.then(REQUIRE_PRESENT) for feature in inputs]


def _indicators(indicator: State, inputs: list[Feature], marker: Label) -> list[Feature]:
    flagged = [inputs[index] for index in indicator.labels("features_")]
    return [f.then(Indicate(marker)).named(f"missingindicator_{f.name}") for f in flagged]


@reads_step("SimpleImputer")
def read_simple_imputer(state: State, incoming: StepInput) -> StepInput:
    marker = _marker(state)
    inputs = _accepted(incoming.inputs_of(state), marker)
    fills = state.labels("statistics_")
    dtype = state.get("_fill_dtype")
    outputs = [
        feature.then(Replace(marker, _cast(fill, dtype)))
        for feature, fill in zip(inputs, fills, strict=True)
        if fill == fill  # a column that had no values is dropped
    ]
    if state["add_indicator"]:
        outputs += _indicators(state["indicator_"], inputs, marker)
    return incoming.holding(outputs)


def _cast(fill: Label, dtype: Any) -> Label:
    """Recent versions cast the fill to the type that the training data had."""
    return fill if dtype is None or isinstance(fill, str) else np.array(fill).astype(dtype).item()


@reads_step("MissingIndicator")
def read_missing_indicator(state: State, incoming: StepInput) -> StepInput:
    marker = _marker(state)
    inputs = _accepted(incoming.inputs_of(state), marker)
    return incoming.holding(
        _indicators(state, inputs, marker), incoming.sparse or state["sparse"] is True
    )
