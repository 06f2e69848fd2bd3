"""Steps that fill in or flag missing values."""

import math
from typing import Any, cast

import numpy as np

from ..features import Feature
from ..operations import REQUIRE_PRESENT, Indicate, Replace
from ..reports import Label
from ..state import State
from .frame import Frame
from .registry import reads_step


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
def read_simple_imputer(state: State, frame: Frame) -> Frame:
    marker = _marker(state)
    inputs = _accepted(frame.inputs_of(state), marker)
    fills = state.labels("statistics_")
    dtype = state.get("_fill_dtype")
    outputs = [
        feature.then(Replace(marker, _cast(fill, dtype)))
        for feature, fill in zip(inputs, fills, strict=True)
        if fill == fill  # a column that had no values is dropped
    ]
    if state["add_indicator"]:
        outputs += _indicators(state["indicator_"], inputs, marker)
    return frame.holding(outputs)


def _cast(fill: Label, dtype: Any) -> Label:
    """Recent versions cast the fill to the type that the training data had."""
    return fill if dtype is None or isinstance(fill, str) else np.array(fill).astype(dtype).item()


@reads_step("MissingIndicator")
def read_missing_indicator(state: State, frame: Frame) -> Frame:
    marker = _marker(state)
    inputs = _accepted(frame.inputs_of(state), marker)
    return frame.holding(
        _indicators(state, inputs, marker), frame.sparse or state["sparse"] is True
    )
