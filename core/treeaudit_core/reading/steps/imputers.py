"""Steps that fill in or flag missing values."""

import math
from typing import Any, cast

import numpy as np

from ...model.features import Feature
from ...model.operations import REQUIRE_PRESENT, Indicate, Replace, StoreZero
from ...reports.common import Label
from ..state import State
from .registry import reads_step
from .step_input import StepInput


def _marker(state: State) -> Label:
    marker = state["missing_values"]
    if marker is None or (isinstance(marker, State) and marker.kind == "NAType"):
        return math.nan
    return cast(Label, marker)  # Replace and Indicate refuse any other type


def _accepted(inputs: list[Feature], marker: Label) -> list[Feature]:
    """An imputer whose marker is not NaN, such as -999, raises an error on NaN."""
    return inputs if marker != marker else [feature.then(REQUIRE_PRESENT) for feature in inputs]


def _indicators(indicator: State, inputs: list[Feature], marker: Label) -> list[Feature]:
    flagged = [inputs[index] for index in indicator.labels("features_")]
    takes_none = indicator["missing_values"] is None
    return [
        feature.then(Indicate(marker, takes_none=takes_none)).named(
            f"missingindicator_{feature.name}"
        )
        for feature in flagged
    ]


@reads_step("SimpleImputer")
def read_simple_imputer(state: State, incoming: StepInput) -> StepInput:
    marker = _marker(state)
    inputs = _accepted(incoming.inputs_of(state), marker)
    fills = state.labels("statistics_")
    dtype = state.get("_fill_dtype")
    takes_none = state["missing_values"] is None
    takes_nan = isinstance(state["missing_values"], float) and marker != marker
    # A column with an indicator is known to have had NaN, so its empty cells are read as NaN.
    flagged = set(state["indicator_"].labels("features_")) if state["add_indicator"] else set()
    outputs = []
    for place, (feature, fill) in enumerate(zip(inputs, fills, strict=True)):
        if fill != fill:  # the column had no values, so the imputer drops it
            holds_anything = getattr(state.get("_fit_dtype"), "kind", "") == "O"
            dropped = feature.then(Indicate(marker, takes_none=takes_none))
            incoming.context.deselected.append(dropped if holds_anything else feature)
            continue
        fill = math.nan if fill is None else _cast(fill, dtype)  # None can be the most frequent
        kind = StoreZero if incoming.sparse and fill == 0 else Replace
        passes_none = takes_nan and place not in flagged
        outputs.append(
            feature.then(kind(marker, fill, takes_none=takes_none, passes_none=passes_none))
        )
    if state["add_indicator"]:
        outputs += _indicators(state["indicator_"], inputs, marker)
    keeps_dtype = state["strategy"] in ("most_frequent", "constant")
    return incoming.holding(outputs, dtype=None if keeps_dtype else incoming.float_dtype)


def _cast(fill: Label, dtype: Any) -> Label:
    """Recent versions cast the fill to the type that the training data had."""
    return fill if dtype is None or isinstance(fill, str) else np.array(fill).astype(dtype).item()


@reads_step("MissingIndicator")
def read_missing_indicator(state: State, incoming: StepInput) -> StepInput:
    marker = _marker(state)
    inputs = _accepted(incoming.inputs_of(state), marker)
    sparse = incoming.sparse if state["sparse"] == "auto" else bool(state["sparse"])
    return incoming.holding(_indicators(state, inputs, marker), sparse, "bool")
